"""A text's predictions as /predict gives them. Plain data, since validating takes longer than predicting."""

from typing import Any

from app.serving.served import ServedAnswer, ServedQuestion
from app.serving.snapshot import Predictions, Snapshot


def answer(snapshot: Snapshot, answers: Predictions) -> dict[str, Any]:
    reply = _likeliest(snapshot.first, answers[snapshot.form.first.key]) | {"model_version": snapshot.version}
    if not snapshot.form.is_plain:
        applying = snapshot.applying(answers)
        reply["answers"] = {
            key: _of_its_kind(served, answers[key]) | {"applies": key in applying}
            for key, served in snapshot.questions.items()
        }
    return reply


def _of_its_kind(served: ServedQuestion, own: ServedAnswer) -> dict[str, Any]:
    return _likeliest(served, own) if served.kind.name == "one" else {"labels": own.labels, "scores": own.scores}


def _likeliest(served: ServedQuestion, own: ServedAnswer) -> dict[str, Any]:
    return {
        "label": own.label,
        "confidence": own.confidence,
        "scores": own.scores,
        "uncertain": served.is_uncertain(own),
    }
