"""The questions about a whole text that a project's labelling configuration asks: its <Choices> tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from app.errors import Invalid
from app.text import clean
from cl_engine.kinds import KindName

MAX_LENGTH = 1_000_000


@dataclass(frozen=True)
class Tag:
    name: str  # Its own, which results give as from_name.
    to_name: str  # Of the tag that shows the text.
    field: str  # Where a task's data holds the text.
    choices: tuple[str, ...]  # As results spell them.
    kind: KindName = "one"


def read_tag(configuration: str, name: str) -> Tag:
    """The tag that a service without a form answers."""
    return pick(read_tags(configuration), name, "one")


def read_tags(configuration: str) -> list[Tag]:
    """The <Choices> tags about a whole text. A configuration without one is refused."""
    root = _parse(configuration)
    fields = {
        tag.get("name"): match[1]
        for tag in root.iter()
        if tag.tag in {"Text", "HyperText"}
        and tag.get("valueType") != "url"
        and (match := re.fullmatch(r"\$([^$]+)", tag.get("value", "").strip()))
    }
    tags = [tag for tag in root.iter("Choices") if tag.get("toName") in fields and tag.get("perRegion") != "true"]
    if not tags:
        raise Invalid(
            "no_question",
            'The labelling configuration needs a <Choices> tag whose toName is a <Text value="$FIELD"> tag. Add one.',
        )
    return [_tag(tag, fields[tag.get("toName")]) for tag in tags]


def pick(tags: Sequence[Tag], name: str, kind: KindName) -> Tag:
    """The tag of that name or, without a name, the only one of that kind, or else the only one."""
    if name:
        fitting = [each for each in tags if each.name == name]
    else:
        fitting = [each for each in tags if each.kind == kind] or list(tags)
    if len(fitting) != 1:
        raise Invalid(
            "unclear_question",
            "The labelling configuration asks {names!r}.",
            hint="Name one with --set label_studio_question=NAME.",
            names=[each.name for each in tags],
        )
    return fitting[0]


def _tag(tag: Element, field: str) -> Tag:
    choices = (choice.get("alias") or choice.get("value") for choice in tag.iter("Choice"))
    kind: KindName = "many" if tag.get("choice") == "multiple" else "one"
    return Tag(tag.get("name", ""), tag.get("toName", ""), field, tuple(filter(None, choices)), kind)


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
