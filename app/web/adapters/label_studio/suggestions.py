"""Predictions in the shape in which Label Studio preselects choices."""

from contextlib import suppress
from typing import Any

from app.errors import Invalid
from app.labels.rules import check_text
from app.service import Service
from app.serving.served import ServedQuestion
from app.serving.snapshot import Predictions, Snapshot
from app.settings import LabelRules
from app.web.adapters.label_studio.project import Project
from app.web.adapters.label_studio.tags import Tag
from cl_engine import Answer


async def suggest(service: Service, project: Project, tasks: list[dict[str, Any]]) -> list[object]:
    """One for each task, or an empty list where the text is unusable or there is nothing to preselect.

    Label Studio would store a prediction without a result, and then never ask about that task again.
    """
    texts = _usable_texts(project, tasks, service.settings)
    snapshot, predictions = await service.predictor.predict(list(texts.values()))
    tags = {question.id: tag for question, tag in project.tags.items()}  # A key may have changed meanwhile.
    offers = {
        key: _Offer(tags[served.question.id], served)
        for key, served in snapshot.questions.items()
        if served.question.id in tags
    }
    found = {index: _prediction(snapshot, offers, answers) for index, answers in zip(texts, predictions, strict=True)}
    return [found.get(index) or [] for index in range(len(tasks))]


class _Offer:
    """The classes that a version has learned and a tag has a choice for."""

    def __init__(self, tag: Tag, served: ServedQuestion) -> None:
        # After a rename or a merge, several choices may mean one class. The one that bears its name wins.
        learned = sorted(served.learned(tag.choices).items(), key=lambda pair: pair[0] == pair[1])
        self._tag, self._spellings = tag, {label: name for name, label in learned}

    def preselected(self, answer: Answer) -> list[str]:
        labels = [label for label in answer.labels if label in self._spellings]
        return labels if self._tag.kind == "many" else labels[:1]

    def result(self, labels: list[str]) -> dict[str, Any]:
        value = {"choices": [self._spellings[label] for label in labels]}
        return {"from_name": self._tag.name, "to_name": self._tag.to_name, "type": "choices", "value": value}


def _prediction(snapshot: Snapshot, offers: dict[str, _Offer], answers: Predictions) -> dict[str, Any] | None:
    """Its score is that of its least sure choice. None if it has no choice, since "none" cannot be preselected."""
    applying = snapshot.applying(answers)
    chosen = {key: own for key in offers if key in applying and (own := offers[key].preselected(answers[key]))}
    if not chosen:
        return None
    return {
        "model_version": str(snapshot.version),
        "score": min(answers[key].scores[label] for key, labels in chosen.items() for label in labels),
        "result": [offers[key].result(labels) for key, labels in chosen.items()],
    }


def _usable_texts(project: Project, tasks: list[dict[str, Any]], rules: LabelRules) -> dict[int, str]:
    """By their tasks' places. One blank or overlong text must not cost the other tasks their suggestions."""
    texts = {}
    for index, text in enumerate(map(project.text, tasks)):
        with suppress(Invalid):
            check_text("text", text, rules)
            texts[index] = text
    return texts
