"""A file's opinions into the database, each once, with the reviews that say whether they agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from app.database.batches import rows_in
from app.database.tables import cases, events, imports
from app.files.answers import as_answers
from app.files.faults import FileFaults
from app.files.majority import Vote
from app.files.rows import NamesByKey, Row, RowOpinion
from app.labels.answering import Answering
from app.labels.choices import Choices
from app.labels.conflicts import reconsider_reviews
from app.labels.form import Form
from app.labels.notes import check_note, tidied
from app.labels.opinions import Opinion, Review, ReviewState, add_opinions, read_opinions, read_reviews, write_reviews
from app.labels.rules import check_date, check_name
from app.labels.schemas import Label
from app.settings import LabelRules
from app.wording.message import Place

_LATEST = (
    select(*cases.c["id", "public_id"], events.c.import_id)
    .join_from(cases, events, events.c.number == cases.c.last_event)
    .where(cases.c.status == "labelled")
)


@dataclass
class _Case:
    """A stored case that has a label."""

    id: int
    import_id: int | None  # Of its latest label.
    review: Review | None
    heard: list[RowOpinion]  # Its stored opinions, which a file does not add again.
    imported: list[RowOpinion]  # Those of them that came from files and are not withdrawn.

    @property
    def is_settled(self) -> bool:
        return bool(self.review and (self.review.state == "settled" or self.review.settled_at))


class OpinionIntake:
    """Each batch of an import is `recounted`, then its labels are submitted, and then `take` stores its opinions."""

    def __init__(
        self, connection: Connection, import_id: int, started: datetime, rules: LabelRules, faults: FileFaults
    ) -> None:
        self._connection, self._import_id, self._started = connection, import_id, started
        self._rules, self._faults = rules, faults
        self._choices: dict[object, Choices] = {}
        self.added, self.reviews = 0, Counter[ReviewState]()

    def recounted(self, batch: Sequence[Row]) -> tuple[list[Row], dict[str, NamesByKey]]:
        """Where a case has opinions from files already, its row's new ones are counted together with those.

        Also returns, by id, the majority's answers that such a case takes, even if it has had them before.
        They are empty if no opinion is new, or if a person has since corrected or settled the case.
        """
        if not (voting := [row.id for row in batch if row.voted]):
            return list(batch), {}
        form, majorities = Form(self._connection), dict[str, NamesByKey]()
        stored, vote, rows = self._cases(form, voting), Vote(form.questions), []
        for row in batch:
            if row.voted and (case := stored.get(row.id)) and (case.heard or case.is_settled):
                if new := vote.unheard(row.opinions, case.heard):
                    row = vote.recounted(row, [*case.imported, *new])
                follows = new and case.import_id and not case.is_settled
                majorities[row.id] = {key: row.answers[key] for key in row.voted} if follows else {}
            rows.append(row)
        return rows, majorities

    def take(self, batch: Sequence[Row]) -> list[tuple[Place, NamesByKey]]:
        """Returns the new opinions' answers. Only a case that has a label gets any, so an erased one does not."""
        rows = [row for row in batch if row.opinions or row.review]
        taken = self._add(rows) if rows else []
        self._reconsider([row.id for row in batch if not row.voted])
        return taken

    def _reconsider(self, ids: Sequence[str]) -> None:
        """The file may have corrected these cases to answers that go against their opinions."""
        is_corrected = events.c.import_id == self._import_id, events.c.number > cases.c.id
        if found := [row.id for row in rows_in(self._connection, _LATEST.where(*is_corrected), cases.c.public_id, ids)]:
            reconsider_reviews(self._connection, Form(self._connection), found)

    def _add(self, rows: Sequence[Row]) -> list[tuple[Place, NamesByKey]]:
        form = Form(self._connection)
        stored, vote = self._cases(form, [row.id for row in rows]), Vote(form.questions)
        answering = Answering(self._connection, form, self._rules, takes_retired=True, dropped=Counter())
        opinions, reviews = list[Opinion](), dict[int, Review]()
        taken: list[tuple[Place, NamesByKey]] = []
        for row in rows:
            if case := stored.get(row.id):
                with self._faults.at(row.place):
                    unheard = vote.unheard(row.opinions, case.heard)
                    new = [opinion for each in unheard if (opinion := self._checked(answering, case.id, each)).choices]
                    opinions += new
                    case.heard += unheard
                    taken += [(row.place, each.answers) for each in unheard]
                    if row.review and self._changes_review(case, row.review, has_new=bool(new)):
                        origin = (
                            row.opinions[-1].origin if row.opinions and row.review != "waiting" else row.review_origin
                        )
                        case.review = reviews[case.id] = Review(row.review, origin or "requested", self._started)
        add_opinions(self._connection, opinions)
        write_reviews(self._connection, reviews)
        self.added += len(opinions)
        self.reviews.update(review.state for review in reviews.values())
        return taken

    def _changes_review(self, case: _Case, state: ReviewState, *, has_new: bool) -> bool:
        """What the office has asked for or settled stays, and so does a conflict between its own officers."""
        if case.review is None:
            return has_new or case.import_id == self._import_id
        is_imported = case.review.origin == "import"
        if case.is_settled or state == case.review.state:
            return False
        if is_imported and (case.review.state, state) == ("conflict", "settled"):
            return True
        return has_new and (is_imported or case.review.state == "agreed")

    def _checked(self, answering: Answering, case_id: int, opinion: RowOpinion) -> Opinion:
        check_name("officer", opinion.officer, self._rules)
        check_note(opinion.note)
        check_date("decided_at", opinion.given_at)
        given_at, choices = opinion.given_at or self._started, self._as_choices(answering, opinion.answers)
        return Opinion(
            case_id, opinion.officer, given_at, choices, opinion.origin, tidied(opinion.note), self._import_id
        )

    def _as_choices(self, answering: Answering, answers: NamesByKey) -> Choices:
        """By the rules for a label, so a class that only a minority chose is added or refused like any other."""
        if (same := tuple(answers.items())) not in self._choices:
            form = answering.form
            sent = {"label": answers[form.first.key][0]} if form.is_plain else {"answers": as_answers(form, answers)}
            self._choices[same] = answering.revise({}, Label(text="", **sent)).choices
        return self._choices[same]

    def _cases(self, form: Form, ids: Sequence[str]) -> dict[str, _Case]:
        connection = self._connection
        rows = {row.id: row for row in rows_in(connection, _LATEST, cases.c.public_id, ids)}
        opinions, reviews = read_opinions(connection, rows), read_reviews(connection, rows)
        returning = self._returning([each for own in opinions.values() for each in own if each.withdrawn])
        found = {}
        for id, row in rows.items():
            heard = [
                (each, RowOpinion(each.officer, _names_of(form, each.choices)))
                for each in opinions[id]
                if each.id not in returning
            ]
            imported = [named for each, named in heard if each.origin == "import" and not each.withdrawn]
            found[row.public_id] = _Case(id, row.import_id, reviews.get(id), [named for _, named in heard], imported)
        return found

    def _returning(self, withdrawn: Sequence[Opinion]) -> set[int]:
        """The ids of opinions that a file may add again: those withdrawn with their import or their case's label."""
        sources = {each.import_id for each in withdrawn if each.import_id}
        files = {row.id: row for row in rows_in(self._connection, select(imports), imports.c.id, sources)}
        emptied = select(events.c.case_id, func.max(events.c.created_at)).where(events.c.kind == "withdrawal")
        case_ids = {each.case_id for each in withdrawn}
        emptied_at = dict(rows_in(self._connection, emptied.group_by(events.c.case_id), events.c.case_id, case_ids))

        def may_return(opinion: Opinion) -> bool:
            file = files.get(opinion.import_id)
            came_at = (file or opinion).created_at
            return bool(file and file.withdrawn) or came_at < emptied_at.get(opinion.case_id, came_at)

        return {each.id for each in withdrawn if may_return(each)}


def _names_of(form: Form, choices: Choices) -> NamesByKey:
    return {
        form.by_id[id].key: tuple(map(form.by_id[id].classes.name, choice.class_ids))
        for id, choice in form.merged(choices).items()
    }
