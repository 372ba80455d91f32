"""An attribute's score: the probability of any of its classes. Where that would mislead, it is an error."""

from typing import Any

from app.errors import Conflict
from app.service import Service
from app.serving.snapshot import Predictions, Snapshot
from app.web.adapters.perspective.attributes import Class, classes_named, conditions, involved, names_of
from app.web.adapters.perspective.probability import chance_of_any
from app.web.adapters.perspective.schemas import AnalyzeCommentRequest


async def attribute_scores(service: Service, request: AnalyzeCommentRequest) -> dict[str, Any]:
    wanted, text = request.requested_attributes, request.comment.text
    supported = [attribute for attribute in wanted if service.settings.perspective.get(attribute.upper())]
    mapped = names_of(supported if supported and request.drop_unsupported_attributes else wanted, service.settings)
    snapshot, [answers] = await service.predictor.predict([text])
    if not snapshot.has_learned:
        raise Conflict(
            "nothing_learned", "The model has learned nothing yet, so it has no score. Give it labels first."
        )
    values = {
        attribute: _score(attribute, classes_named(snapshot.form, names), snapshot, answers)
        for attribute, names in mapped.items()
    }
    return {
        attribute: _entry(value, text)
        for attribute, value in values.items()
        if value >= wanted[attribute].score_threshold
    }


def _score(attribute: str, classes: list[Class], snapshot: Snapshot, answers: Predictions) -> float:
    questions = involved(snapshot.form, classes)
    scores = {
        question.id: {
            class_id: answers[question.key].scores[label]
            for label, class_id in snapshot.questions[question.key].class_ids.items()
        }
        for question in questions
    }
    named = {each.question: [own for own in classes if own.question is each.question] for each in classes}
    required = [condition for question in named for condition in conditions(snapshot.form, question)]
    for alternatives in [[each] for each in classes] + required:
        _check_learned(attribute, alternatives, scores)
    chance = chance_of_any(questions, scores, {each.id for each in classes})
    if chance.is_certain:
        raise Conflict(
            "no_harmless_class",
            "The model has learned no class outside {attribute}, so every comment would score 1. "
            "Give it labels of harmless comments.",
            attribute=attribute,
        )
    for alternatives in [*named.values(), *required]:
        _check_contrast(attribute, alternatives, scores)
    return chance.probability


def _check_learned(attribute: str, alternatives: list[Class], scores: dict[int, dict[int, float]]) -> None:
    if not any(each.id in scores[each.question.id] for each in alternatives):
        question = alternatives[0].question
        name = alternatives[0].name if question.is_first else f"{question.key}:{alternatives[0].name}"
        raise Conflict(
            "class_not_learned",
            "The model has not learned the class {name!r}, so {attribute} would read too low.",
            hint="Give it labels of that class, or correct the setting perspective.{attribute}.",
            name=name,
            attribute=attribute.upper(),
        )


def _check_contrast(attribute: str, alternatives: list[Class], scores: dict[int, dict[int, float]]) -> None:
    """The learned classes of a `one` question share all the probability, also while other answers are yet to come."""
    question, own = alternatives[0].question, {each.id for each in alternatives}
    learned = scores[question.id].keys()
    if question.kind == "one" and learned <= own and (len(learned) == 1 or question.listed.keys() - own):
        raise Conflict(
            "no_other_class",
            "For the question {key!r} the model has learned only {names!r}, so {attribute} would read too high. "
            "Give it labels with other answers.",
            key=question.key,
            names=[each.name for each in alternatives if each.id in learned],
            attribute=attribute.upper(),
        )


def _entry(value: float, text: str) -> dict[str, Any]:
    score = {"value": value, "type": "PROBABILITY"}
    end = len(text.encode("utf-16-le")) // 2  # As JavaScript counts.
    return {"summaryScore": score, "spanScores": [{"begin": 0, "end": end, "score": score}]}
