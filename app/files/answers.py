"""A row's answers to all the questions that its file has columns for."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from app.errors import Invalid
from app.files.lists import Names
from app.files.options import ReadOptions
from app.files.renaming import Renaming
from app.files.rows import NamesByKey
from app.files.sources import Given, MarkColumns, source_for
from app.files.table import Record, Table, Verdict
from app.labels.form import Answer, Form, Question
from app.text import clean
from app.wording.message import Message, Option


def as_answers(form: Form, answers: NamesByKey) -> dict[str, Answer]:
    """In the API's shape: a list for a question of the kind `many`, and else one name."""
    return {key: list(names) if form.get(key).kind == "many" else names[0] for key, names in answers.items()}


class AnswerReader:
    def __init__(
        self,
        table: Table,
        questions: Sequence[Question],
        columns: Mapping[str, list[int]],
        options: ReadOptions,
        renaming: Renaming | None = None,
    ) -> None:
        self.first = questions[0]
        self.renaming = renaming or Renaming(options.mapping, questions if options.questions else ())
        self.sources = {
            each.key: source_for(table, each, columns[each.key], options, self.renaming)
            for each in questions
            if columns.get(each.key)
        }
        self.dropped: Counter[str] = Counter()  # By key, the answers to questions that do not apply.
        self._implied, self._unmarked = Counter[str](), Counter[str]()  # By key: blanks read as "none", and as open.
        self._table, self._rejected_class = table, clean(options.rejected_class or "").strip()
        self._absent = [
            each.key for each in questions if each.kind == "many" and not (each.retired or each.key in columns)
        ]
        self._by_id = {each.id: each for each in questions}
        self._find = cache(lambda id, name: self._by_id[id].classes.find(name))
        judged = (each for each in self.sources.values() if set(each.columns) & set(table.judged_columns))
        self._judged = next((source.question for source in judged), None)
        self._shared: dict[object, NamesByKey] = {}

    def given(self, record: Record) -> dict[str, Given]:
        """The row's answers by key, as the file spells them. Raises with all the cells that cannot be read."""
        found, faults = {}, list[Message]()
        for key, source in self.sources.items():
            try:
                if given := source.read(record):
                    found[key] = given
            except Invalid as error:
                faults += error.messages
        if faults:
            raise Invalid.of(*faults)
        if self._table.is_label_studio or not all(given.is_implied for given in found.values()):
            return found
        # Only blanks are left. They mean "none" if every question without a condition reads them so; else the row
        # is unlabelled.
        return found if all(key in found or source.question.when for key, source in self.sources.items()) else {}

    def verdict(self, record: Record) -> Verdict | None:
        if self._judged and record.verdict == "no class":
            return None if self._judged.kind == "many" else "rejected"
        return record.verdict if self._judged else None

    def answers(
        self, given: Mapping[str, Given], verdict: Verdict | None, majority: NamesByKey | None = None
    ) -> NamesByKey:
        """The given answers after --map, less those that other answers rule out. `majority` fills the gaps."""
        if verdict and not (verdict == "rejected" and self._rejected_class):
            return {}
        kept: dict[str, Names] = {}
        ruled_out: set[int] = set()
        for key, question in ((each.key, each) for each in self._by_id.values()):
            if not self._may_apply(question, kept, ruled_out):
                ruled_out.add(question.id)
                if key in given and not given[key].is_implied:
                    self.dropped[key] += 1
            elif verdict and question is self._judged:
                kept[key] = (self._rejected_class,)
            elif key in given and not given[key].is_implied:
                kept[key] = tuple(dict.fromkeys(self.renaming.renamed(key, name) for name in given[key].names))
            elif majority and key in majority:
                kept[key] = majority[key]
            elif self._lacks_condition(question, kept):
                continue
            elif key in given:
                kept[key] = ()
                self._implied[key] += 1
            elif given and question.kind == "many" and isinstance(self.sources.get(key), MarkColumns):
                self._unmarked[key] += 1
        return self.shared(kept)

    def shared(self, answers: NamesByKey) -> NamesByKey:
        """One object for all rows with the same answers, to save memory."""
        return self._shared.setdefault(tuple(answers.items()), answers)

    def notes(self) -> Iterator[Message]:
        for source in self.sources.values():
            yield from source.notes()
        for key, count in self._implied.items():
            yield Message(
                "blank_as_none",
                "Rows with nothing marked for {key!r}, which is read as the answer “none”: {count}.",
                key=key,
                count=count,
            )
        for key, count in self._unmarked.items():
            yield Message(
                "blank_as_unanswered",
                "Rows that leave {key!r} unanswered, since their cells are blank while other rows say no: {count}. "
                "If a blank means “none”, choose {option}.",
                key=key,
                count=count,
                option=Option("blank_is_none"),
            )
        if self._table.is_label_studio and self._absent:
            yield Message(
                "never_ticked",
                "Nothing is ticked for {keys!r} in the whole export. Label Studio does not tell “none” from a question "
                "that was not asked, so no answer is stored.",
                keys=self._absent,
            )

    def _may_apply(self, question: Question, kept: NamesByKey, ruled_out: set[int]) -> bool:
        """False if the row rules the question out. Where it leaves a condition open, the stored case decides later."""
        for id, class_ids in question.when.items():
            names = kept.get(self._by_id[id].key)
            if id in ruled_out or (names is not None and all(self._find(id, name) not in class_ids for name in names)):
                return False
        return True

    def _lacks_condition(self, question: Question, kept: NamesByKey) -> bool:
        return any((key := self._by_id[id].key) in self.sources and key not in kept for id in question.when)
