"""The one question that this service answers, as a project's labelling configuration asks it."""

import re
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from app.errors import Invalid
from app.text import clean

MAX_LENGTH = 1_000_000


@dataclass(frozen=True)
class Question:
    name: str  # Of its Choices tag.
    to_name: str  # Of the tag that shows the text.
    field: str  # Where a task's data holds the text.
    choices: tuple[str, ...]  # As results spell them.

    def text(self, task: Any) -> str:
        """Blank if the task has none. A number is a text too: an uploaded table's cells are typed by their look."""
        data = task.get("data") if isinstance(task, dict) else None
        value = data.get(self.field) if isinstance(data, dict) else None
        return clean(str(value)) if type(value) in {str, int, float} else ""


def read_question(configuration: str, name: str) -> Question:
    """The question of that name or, without one, the only one."""
    root = _parse(configuration)
    fields = {
        tag.get("name"): match[1]
        for tag in root.iter()
        if tag.tag in {"Text", "HyperText"}
        and tag.get("valueType") != "url"
        and (match := re.fullmatch(r"\$([^$]+)", tag.get("value", "").strip()))
    }
    tags = [tag for tag in root.iter("Choices") if tag.get("toName") in fields and tag.get("perRegion") != "true"]
    tag = _chosen(tags, name)
    choices = (choice.get("alias") or choice.get("value") for choice in tag.iter("Choice"))
    return Question(tag.get("name", ""), tag.attrib["toName"], fields[tag.get("toName")], tuple(filter(None, choices)))


def _parse(configuration: str) -> Element:
    if len(configuration) > MAX_LENGTH:
        raise Invalid(
            "configuration_too_long",
            "The labelling configuration has more than {limit} characters. Shorten it.",
            limit=MAX_LENGTH,
        )
    try:
        return ElementTree.fromstring(clean(configuration).strip(), forbid_dtd=True)
    except ElementTree.ParseError as error:
        raise Invalid(
            "configuration_not_xml",
            "The labelling configuration is not XML ({cause}). Correct it in Label Studio.",
            cause=str(error),
        ) from None
    except ValueError:
        raise Invalid(
            "configuration_has_dtd", "The labelling configuration has a document type declaration. Remove it."
        ) from None


def _chosen(tags: list[Element], name: str) -> Element:
    if not tags:
        raise Invalid(
            "no_question",
            'The labelling configuration needs a <Choices> tag whose toName is a <Text value="$FIELD"> tag. Add one.',
        )
    if name:
        fitting = [tag for tag in tags if tag.get("name") == name]
    else:
        fitting = [tag for tag in tags if tag.get("choice") != "multiple"] or tags
    if len(fitting) != 1:
        raise Invalid(
            "unclear_question",
            "The labelling configuration asks {names!r}.",
            hint="Name one with --set label_studio_question=NAME.",
            names=[tag.get("name", "") for tag in tags],
        )
    return fitting[0]
