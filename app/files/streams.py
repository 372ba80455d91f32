"""A file's rows as an experiment's stream, with the order, periods and splits that importing it would give them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from app.files.options import Split
from app.files.rows import Row
from app.labels.rules import ALWAYS_TRAINED, is_held_out, period_of
from app.settings import LabelRules
from app.text import name_key
from cl_engine import Example
from cl_engine.experiment.stream import Stream


def as_stream(rows: Iterable[Row], rules: LabelRules) -> Stream:
    """A case that was corrected stands at its first place, with its last label."""
    now = datetime.now(UTC)
    ordered = sorted(rows, key=lambda row: row.occurred_at or now)
    spellings: dict[str, str] = {}
    labels = {row.id: spellings.setdefault(name_key(row.label), row.label) for row in ordered}
    splits: dict[str, Split] = {}
    cases: dict[str, Example] = {}
    for row in ordered:
        if row.id not in cases:
            held_out = len(cases) >= ALWAYS_TRAINED and is_held_out(row.text, rules.holdout)
            splits.setdefault(row.text, row.split or ("test" if held_out else "train"))
            period = row.period or period_of(row.occurred_at or now, rules.period)
            cases[row.id] = Example(row.text, labels[row.id], id=row.id, period=period)
    return Stream(*([case for case in cases.values() if splits[case.text] == split] for split in ("train", "test")))
