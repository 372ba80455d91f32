"""What another tool has said about a text, as a label."""

from collections.abc import Mapping
from typing import Any

from app.labels.form import Form
from app.labels.schemas import Label


def as_label(form: Form, answers: Mapping[str, Any], **fields: Any) -> Label:
    """Without a form it has `label` and no `answers`, so that no refusal speaks of questions."""
    return Label(label=answers[form.first.key], **fields) if form.is_plain else Label(answers=dict(answers), **fields)
