"""An attribute's score: the summed probability of its classes. Where that would mislead, it is an error."""

from collections.abc import Iterable
from typing import Any

from app.errors import Conflict, Invalid
from app.service import Service
from app.settings import ServiceSettings
from app.web.adapters.perspective.schemas import AnalyzeCommentRequest


def classes_of(attributes: Iterable[str], settings: ServiceSettings) -> dict[str, tuple[str, ...]]:
    classes = {attribute: settings.perspective.get(attribute.upper(), ()) for attribute in attributes}
    for attribute, names in classes.items():
        if not names:
            raise Invalid(
                "attribute_not_mapped",
                "The attribute {attribute!r} is not mapped to classes.",
                hint="Start the service with --set perspective.ATTRIBUTE=CLASS,CLASS (mapped: {mapped}).",
                attribute=attribute,
                mapped=[name for name, classes in settings.perspective.items() if classes] or "none",
            )
    return classes


async def attribute_scores(service: Service, request: AnalyzeCommentRequest) -> dict[str, Any]:
    wanted, text = request.requested_attributes, request.comment.text
    supported = [attribute for attribute in wanted if service.settings.perspective.get(attribute.upper())]
    classes = classes_of(supported if supported and request.drop_unsupported_attributes else wanted, service.settings)
    snapshot, [prediction] = await service.predictor.predict([text])
    if not snapshot.first.labels:
        raise Conflict(
            "nothing_learned", "The model has learned nothing yet, so it has no score. Give it labels first."
        )
    learned = snapshot.first.learned(name for names in classes.values() for name in names)
    values = {
        attribute: _sum(attribute, names, learned, prediction[snapshot.form.first.key].scores)
        for attribute, names in classes.items()
    }
    return {
        attribute: _entry(value, text)
        for attribute, value in values.items()
        if value >= wanted[attribute].score_threshold
    }


def _sum(attribute: str, names: tuple[str, ...], learned: dict[str, str], scores: dict[str, float]) -> float:
    for name in names:
        if name not in learned:
            raise Conflict(
                "class_not_learned",
                "The model has not learned the class {name!r}, so {attribute} would read too low.",
                hint="Give it labels of that class, or correct the setting perspective.{attribute}.",
                name=name,
                attribute=attribute.upper(),
            )
    labels = {learned[name] for name in names}  # Two names may mean one class.
    if len(labels) == len(scores):
        raise Conflict(
            "no_harmless_class",
            "The model has learned no class outside {attribute}, so every comment would score 1. "
            "Give it labels of harmless comments.",
            attribute=attribute,
        )
    return min(1.0, sum(score for label, score in scores.items() if label in labels))


def _entry(value: float, text: str) -> dict[str, Any]:
    score = {"value": value, "type": "PROBABILITY"}
    end = len(text.encode("utf-16-le")) // 2  # As JavaScript counts.
    return {"summaryScore": score, "spanScores": [{"begin": 0, "end": end, "score": score}]}
