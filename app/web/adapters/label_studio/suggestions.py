"""Predictions in the shape in which Label Studio preselects a choice."""

from contextlib import suppress
from typing import Any

from app.errors import Invalid
from app.labels.rules import check_text
from app.service import Service
from app.settings import LabelRules
from app.web.adapters.label_studio.question import Question


async def suggest(service: Service, question: Question, tasks: list[dict[str, Any]]) -> list[object]:
    """One for each task, or an empty list where the text is unusable or the model's answer is not among the choices.

    Label Studio would store a prediction without a result, and then never ask about that task again.
    """
    texts = _usable_texts(question, tasks, service.settings)
    snapshot, answers = await service.predictor.predict(list(texts.values()))
    predictions = [each[snapshot.form.first.key] for each in answers]
    learned = snapshot.first.learned(question.choices)
    # After a rename or a merge, several choices may mean one class. The one that bears its name wins.
    choices = {label: choice for choice, label in sorted(learned.items(), key=lambda pair: pair[0] == pair[1])}
    found = {
        index: {
            "model_version": str(snapshot.version),
            "score": prediction.confidence,
            "result": [_result(question, choices[prediction.label])],
        }
        for index, prediction in zip(texts, predictions, strict=True)
        if prediction.label in choices
    }
    return [found.get(index, []) for index in range(len(tasks))]


def _usable_texts(question: Question, tasks: list[dict[str, Any]], rules: LabelRules) -> dict[int, str]:
    """By their tasks' places. One blank or overlong text must not cost the other tasks their suggestions."""
    texts = {}
    for index, text in enumerate(map(question.text, tasks)):
        with suppress(Invalid):
            check_text("text", text, rules)
            texts[index] = text
    return texts


def _result(question: Question, choice: str) -> dict[str, Any]:
    return {"from_name": question.name, "to_name": question.to_name, "type": "choices", "value": {"choices": [choice]}}
