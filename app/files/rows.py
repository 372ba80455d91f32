"""What reading a file gives."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Generic, NamedTuple, Self, TypeVar

from app.files.faults import FileFaults
from app.files.ids import Ids
from app.files.options import Split
from app.labels.opinions import Origin, ReviewState
from app.wording.message import Message, Place

NamesByKey = Mapping[str, tuple[str, ...]]
"""By the question's key, the names of the chosen classes. An unanswered question is left out."""


class RowOpinion(NamedTuple):
    """What one annotator says about a row's text. Only an export tells more than who and what."""

    officer: str | None
    answers: NamesByKey
    note: str | None = None
    given_at: datetime | None = None
    origin: Origin = "import"


@dataclass(frozen=True, slots=True)
class Row:
    place: Place
    id: str
    text: str
    answers: NamesByKey
    occurred_at: datetime | None = None
    period: str | None = None
    split: Split | None = None
    officer: str | None = None
    suggested: str | None = None
    decided_at: datetime | None = None
    legal_hold: bool = False
    review_weight: float | None = None
    link: str | None = None
    context: str | None = None
    details: dict[str, str] | None = None
    urgent: bool = False
    note: str | None = None
    model_version: int | None = None
    copy_of: str | None = None
    opinions: tuple[RowOpinion, ...] = ()
    voted: frozenset[str] = frozenset()  # The keys of those `answers` that are the opinions' majority.
    review: ReviewState | None = None
    review_origin: Origin | None = None  # Of a waiting review. Any other takes its last opinion's origin.
    own_answers: NamesByKey = field(default_factory=dict)  # As the file spells them, before any renaming.
    own_label: str = ""  # The first question's own answer as one string. No other answer goes into a made id.
    own_id: str | None = None  # As the file gives it. None if `id` is made from the row's content.

    @property
    def label(self) -> str | None:
        """The first class of its first answer."""
        return next((name for names in self.answers.values() for name in names[:1]), None)

    @property
    def unvoted(self) -> NamesByKey:
        """The answers that the row gives itself."""
        return {key: names for key, names in self.answers.items() if key not in self.voted}

    def made_id(self, ids: Ids, date: datetime | None) -> str:
        return ids.of_label(self.text, self.own_label, date)


@dataclass(frozen=True, slots=True)
class ReportRow:
    place: Place
    id: str
    text: str
    link: str | None = None
    occurred_at: datetime | None = None
    own_id: str | None = None
    context: str | None = None
    details: dict[str, str] | None = None
    urgent: bool = False

    def made_id(self, ids: Ids, date: datetime | None) -> str:
        return ids.of_report(self.text, self.link, date)


AnyRow = TypeVar("AnyRow", Row, ReportRow)


@dataclass(frozen=True)
class File(Generic[AnyRow]):
    name: str
    rows: list[AnyRow]
    faults: FileFaults  # Those of reading, to which later checks add theirs.
    notes: list[Message]
    encoding: str | None  # None for a format that is not text.
    prefix: str  # Of every id.
    other_readings: list[list[AnyRow]] = field(default_factory=list)  # The same rows, with a column that was ignored.
    dropped: Counter[str] = field(default_factory=Counter)  # By key, the answers to questions that do not apply.

    def changed(self, changes: Mapping[int, AnyRow]) -> Self:
        """With other rows at these indexes."""
        return replace(self, rows=[changes.get(index, row) for index, row in enumerate(self.rows)])

    def with_ids(self, ids: Mapping[int, str]) -> Self:
        return self.changed({index: replace(self.rows[index], id=id) for index, id in ids.items()})
