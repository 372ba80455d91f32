"""A file's rows into the log: all of them or none, and none twice."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import imports, now, opinions
from app.files.answers import as_answers
from app.files.copies import without_lost_originals
from app.files.garbled import garbled_labels
from app.files.notes import on_dropped
from app.files.opinions import OpinionIntake
from app.files.rows import File, NamesByKey, Row
from app.files.stored import StoredText, stored_cases
from app.files.twins import find_twins
from app.labels.dates import NewDate, change_dates
from app.labels.form import Form
from app.labels.history import choices_of
from app.labels.intake import submit
from app.labels.rules import check_date, check_name
from app.labels.schemas import Decided
from app.settings import LabelRules
from app.text import clean, name_key
from app.wording.audiences import Audience
from app.wording.message import Message, Option, Place, translatable

_COPIED = tuple(name for name in Decided.model_fields if name not in ("label", "answers"))  # From a row to its label.


@dataclass(frozen=True)
class ImportOptions:
    """Each field is the flag of the same name."""

    new_classes: bool = False
    mend_dates: bool = False
    dry_run: bool = False


class Imported(BaseModel):
    import_id: int | None = Field(description="Names these labels and opinions in a withdrawal. Null if none came.")
    rows: int
    queued: int
    corrected: int
    known: int = Field(description="Rows skipped because their case has or had that label, or those answers.")
    erased: int = Field(description="Rows skipped because their case was erased, or may have been.")
    dates_mended: int = Field(description="Stored cases that took the file's date, with `mend_dates`.")
    opinions: int = Field(description="Annotators' opinions that were added.")
    conflicts: int = Field(description="Cases that now wait for an administrator to settle them.")
    new_classes: list[str]
    encoding: str | None = Field(description="What the file was read as. Null if it is not a text file.")
    notes: list[str]


def import_labels(
    database: Database,
    caller: Caller,
    file: File[Row],
    rules: LabelRules,
    options: ImportOptions,
    audience: Audience,
    advance: Callable[[int], object] = int,
) -> Imported:
    """Queue the rows, dated ones oldest first. `advance` is told how many more rows are done."""
    with database.writing() as connection:
        job = _Importer(connection, caller, file, rules, options)
        rows = job.under_stored_ids(file)
        for batch in batches(sorted(rows, key=lambda row: row.occurred_at or job.started)):
            job.take(batch)
            advance(len(batch))
        advance(len(job.maybe_erased))
        job.refuse_faults()
        added = job.outcomes["queued"] + job.outcomes["corrected"]
        mended = job.mend_dates()
        new_classes = job.added_classes()
        if is_new := bool(added or job.opinions.added or job.opinions.reviews):
            connection.execute(imports.update().where(imports.c.id == job.id).values(labels=added))
            counts = f"{added} labels" + (f" and {job.opinions.added} opinions" if job.opinions.added else "")
            audit.record(connection, caller.name, translatable("imported"), f"{counts} as import {job.id}")
        else:
            connection.execute(imports.delete().where(imports.c.id == job.id))
        if options.dry_run or not (is_new or mended):
            connection.rollback()
    return Imported(
        import_id=job.id if is_new and not options.dry_run else None,
        rows=len(file.rows),
        queued=job.outcomes["queued"],
        corrected=job.outcomes["corrected"],
        known=job.outcomes["known"] + job.outcomes["duplicate"],
        erased=job.outcomes["erased"] + len(job.maybe_erased),
        dates_mended=mended,
        opinions=job.opinions.added,
        conflicts=job.opinions.reviews["conflict"],
        new_classes=new_classes,
        encoding=file.encoding,
        notes=[audience.word(note) for note in (*file.notes, *job.notes())],
    )


class Import(BaseModel):
    id: int
    file: str
    created_at: datetime
    labels: int
    opinions: int
    withdrawn: bool


def list_imports(connection: Connection) -> list[Import]:
    counted = connection.execute(select(opinions.c.import_id, func.count()).group_by(opinions.c.import_id))
    counts = dict(counted.all())
    rows = connection.execute(select(imports).order_by(imports.c.id.desc()))
    return [Import(**row._mapping, opinions=counts.get(row.id, 0)) for row in rows]


class _Importer:
    def __init__(
        self, connection: Connection, caller: Caller, file: File[Row], rules: LabelRules, options: ImportOptions
    ) -> None:
        self._connection, self._caller, self._faults = connection, caller, file.faults
        self._rules, self._options = rules, options
        self.started, self.outcomes = now(), Counter[str]()
        self.maybe_erased: list[Place] = []
        self._form, self._dropped = Form(connection), file.dropped.copy()
        # The questions in which a new class is more likely a misspelling. A fixed list refuses it in any case.
        self._guarded = {
            each.id
            for each in self._form.questions
            if not (options.new_classes or each.listed or (each.is_first and rules.classes))
            and each.classes.in_use(connection)
        }
        self._new_classes: dict[tuple[str, str], tuple[str, Place]] = {}  # By question, with the first row of each.
        self._seen: set[str] = set()
        self._other_dates: dict[str, Row] = {}
        added = imports.insert().values(file=clean(file.name), created_at=self.started).returning(imports.c.id)
        self.id: int = connection.execute(added).scalar_one()
        self.opinions = OpinionIntake(connection, self.id, self.started, rules, file.faults)

    def under_stored_ids(self, file: File[Row]) -> list[Row]:
        """The rows, each as the case that an earlier import of the file made of it, less those that may be erased."""
        garbled = garbled_labels(self._connection, file, self._rules.max_text_length)
        file = file.changed(garbled)
        twins = find_twins(self._connection, file, any_date=self._options.mend_dates)
        self.outcomes.update(garbled=len(garbled), twins=len(twins.ids | twins.erased), repeats=twins.repeats)
        self.outcomes.update(by_text=len(twins.by_text))
        self.maybe_erased = [file.rows[index].place for index in sorted(twins.maybe_erased)]
        rows = file.with_ids(twins.ids | twins.erased | twins.by_text).rows
        kept = [row for index, row in enumerate(rows) if index not in twins.maybe_erased]
        kept, self.outcomes["lost_originals"] = without_lost_originals(self._connection, kept)
        return kept

    def take(self, batch: Sequence[Row]) -> None:
        batch, majorities = self.opinions.recounted(batch)
        fresh = list(self._unseen(batch, majorities))
        for row in fresh if self._guarded else ():
            self._note_new_classes(row.answers, row.place)
        receipts = submit(
            self._connection,
            self._caller,
            list(map(self._as_label, fresh)),
            self._rules,
            places=[row.place for row in fresh],
            import_id=self.id,
            faults=self._faults,
            dropped=self._dropped,
        )
        self.outcomes.update(receipt.status for receipt in receipts)
        for place, answers in self.opinions.take(batch):
            self._note_new_classes(answers, place)

    def added_classes(self) -> list[str]:
        return [
            name if self._form.is_plain else f"{question.key}: {name}"
            for question in Form(self._connection).questions
            for id, name in question.classes.names.items()
            if id not in self._form.by_id[question.id].classes.names
        ]

    def refuse_faults(self) -> None:
        for (key, _), (name, place) in self._new_classes.items():
            new = Message(
                "new_class",
                "{label!r} would be a new class beside {classes!r}. Match it with {map}, or add it with {option}.",
                label=name,
                classes=list(self._form.get(key).classes.names.values()),
                map=Option("map"),
                option=Option("new_classes"),
            )
            if not self._form.is_plain:
                new = Message("new_class_in_question", "{name!r}: {cause}", name=key, cause=new, label=name)
            self._faults.note(new, place)
        for row in self._other_dates.values() if self._options.mend_dates else ():
            with self._faults.at(row.place):
                check_date("occurred_at", row.occurred_at)
                check_name("period", row.period, self._rules)
        self._faults.refuse()

    def mend_dates(self) -> int:
        if not (self._options.mend_dates and self._other_dates):
            return 0
        dates = {id: NewDate(row.occurred_at, row.period) for id, row in self._other_dates.items() if row.occurred_at}
        count = change_dates(self._connection, dates, self._rules)
        audit.record(self._connection, self._caller.name, translatable("changed the date of"), f"{count} cases")
        return count

    def notes(self) -> Iterator[Message]:
        yield from on_dropped(self._dropped)
        if count := self.outcomes["by_text"]:
            yield Message(
                "matched_by_text",
                "Rows whose answers go to the one stored case with their text: {count}. "
                "If they are other cases, set them apart with {option}.",
                count=count,
                option=Option("source"),
            )
        if count := self.outcomes["garbled"]:
            yield Message(
                "stored_garbled",
                "Rows that were imported earlier in a wrong encoding, and stay as they are stored: {count}.",
                hint="To replace them, withdraw that import and import the file again.",
                count=count,
            )
        if count := self.outcomes["twins"]:
            yield Message(
                "stored_under_other_ids",
                "Rows that were imported earlier with other ids or dates, and are not added again: {count}. "
                "If they are other cases after all, set them apart with {option}.",
                count=count,
                option=Option("source"),
            )
        if self.maybe_erased:
            yield Message(
                "maybe_erased",
                "Rows skipped because they may be cases that were erased since the file last came in: {count} "
                "({places}). If they are new, import them in a file of their own, or set them apart with {option}.",
                count=len(self.maybe_erased),
                places=self.maybe_erased,
                option=Option("source"),
            )
        if count := self.outcomes["repeats"]:
            yield Message(
                "texts_repeated",
                "New rows whose text is already stored as another case: {count}. If these are the same cases, they "
                "count twice: check {id} and {time}, or correct stored dates with {mend}.",
                count=count,
                id=Option("id_column"),
                time=Option("time_column"),
                mend=Option("mend_dates"),
            )
        if count := self.outcomes["lost_originals"]:
            yield Message(
                "originals_missing",
                "Copies that become cases of their own, since the case that they copy is not there: {count}.",
                count=count,
            )
        if self._other_dates and not self._options.mend_dates:
            yield Message(
                "dates_differ",
                "Stored cases that keep another date than the file has: {count}. {option} gives them the file's.",
                count=len(self._other_dates),
                option=Option("mend_dates"),
            )

    def _as_label(self, row: Row) -> Decided:
        fields = {name: getattr(row, name) for name in _COPIED}
        if self._form.is_plain:
            return Decided(**fields, label=row.label)
        return Decided(**fields, answers={**as_answers(self._form, row.answers)})

    def _note_new_classes(self, answers: NamesByKey, place: Place) -> None:
        for key, names in answers.items():
            question = self._form.get(key)
            for name in names if question.id in self._guarded else ():
                if not question.classes.find(name):
                    first = self._new_classes.setdefault((key, name_key(name)), (name, place))
                    if place.number < first[1].number:
                        self._new_classes[key, name_key(name)] = name, place

    def _unseen(self, batch: Sequence[Row], majorities: Mapping[str, NamesByKey]) -> Iterator[Row]:
        """Without erased cases and the answers that a case has had, so that an old file undoes nothing."""
        stored, form = stored_cases(self._connection, (row.id for row in batch)), Form(self._connection)
        changed = set[str]()
        for row in batch:
            case = stored.get(row.id)
            first = row.id not in self._seen  # A case has its first row's date. A later row is a correction.
            self._seen.add(row.id)
            if case is None:
                yield row
            elif case.text is None:
                self.outcomes["erased"] += 1
            elif not case.has_text(row.text):
                yield row  # Its id belongs to another text, which `submit` refuses.
            else:
                if first and case.answers and row.occurred_at not in (None, case.occurred_at):
                    self._other_dates[row.id] = row
                given = replace(row, answers=row.unvoted) if row.id in majorities else row
                own = self._new_answers(form, given, case, is_changing=row.id in changed)
                if new := {**majorities.get(row.id, {}), **own}:
                    changed.add(row.id)
                    yield replace(row, text=case.text, answers=new)
                else:
                    self.outcomes["known"] += 1

    def _new_answers(self, form: Form, row: Row, case: StoredText, *, is_changing: bool) -> NamesByKey:
        """The row's answers that the case never had, and those to questions that are conditional on them.

        A conditional answer that the case has had comes again only if the case lacks one now, or may soon lack one:
        `is_changing` says that an earlier row of the batch changes the case, and is not stored yet.
        """
        new: dict[str, tuple[str, ...]] = {}
        for key, names in row.answers.items():
            question = form.get(key)
            follows = any(form.by_id[id].key in new for id in question.when)
            if not case.has_had(question, names) or (
                follows and (is_changing or question.id not in choices_of(self._connection, form, row.id))
            ):
                new[key] = names
        return new
