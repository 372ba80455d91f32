"""The audit log in a page's language. Entries are stored in English and never rewritten, so they are parsed here."""

import json
import re

from app.access.audit import ERASURE, RECEIVER, RETENTION, TRAINER
from app.wording.message import Message, Plural, translatable
from app.wording.page import PageReader

_OWN_ACTORS = {ERASURE, RETENTION, RECEIVER, TRAINER, translatable("command line"), translatable("local user")}
_ON_BEHALF = translatable("{officer} (through {key})")


def word_entry(reader: PageReader, actor: str, action: str, subject: str | None) -> tuple[str, str, str | None]:
    def named(name: str) -> str:
        return reader.translate(name) if name in _OWN_ACTORS else name

    if names := re.fullmatch(r"(?P<officer>.+) \(through (?P<key>.+)\)", actor):
        actor = reader.translate(_ON_BEHALF).format(officer=names["officer"], key=named(names["key"]))
    phrase = _phrase(action, subject or "")
    return named(actor), reader.translate(action), reader.word(phrase) if phrase else subject


def _phrase(action: str, subject: str) -> Message | None:
    """None for a subject that is an id or a name."""
    match action, [int(word) if word.isdecimal() else word for word in subject.split(" ")]:
        case "set retention", ["none"]:
            return Message("no_retention", "No limit")
        case "set retention", [int(count), "days"]:
            return Plural("days", "{count} day", "{count} days", count=count)
        case "exported", [int(count), "labels"]:
            return Plural("labels", "{count} label", "{count} labels", count=count)
        case "imported", [int(count), "labels", "as", "import", int(id)]:
            return Plural(
                "labels_imported",
                "{count} label as import {id}",
                "{count} labels as import {id}",
                count=count,
                id=str(id),
            )
        case "withdrew", [int(count), "labels:", *_]:
            conditions = subject.partition(": ")[2]
            return Plural(
                "labels_withdrawn",
                "{count} label: {conditions}",
                "{count} labels: {conditions}",
                count=count,
                conditions=conditions,
            )
        case "erased", [int(cases), "cases", "and", int(reports), "reports", "by", "age"]:
            return Message("erased_by_age", "By age. Cases: {cases}, reports: {reports}", cases=cases, reports=reports)
        case "completed erasures", [int(done), "complete,", int(pending), "pending"]:
            return Message("erasures_completed", "Complete: {done}, pending: {pending}", done=done, pending=pending)
        case "set automatic decisions", _:
            return _automation(**json.loads(subject))
    return None


def _automation(precision: dict[str, float], audit_share: float, audit_days: float, max_waiting_audits: int) -> Message:
    wanted = [
        Message("wanted_precision", "{name} ({percent}%)", name=name, percent=100 * each)
        for name, each in precision.items()
    ]
    return Message(
        "automation_chosen",
        "{classes}. Audits: {percent}%. Most days of waiting: {days}. Most waiting audits: {audits}.",
        classes=wanted,
        percent=100 * audit_share,
        days=audit_days,
        audits=max_waiting_audits,
    )
