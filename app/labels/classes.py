"""One question's classes and their names. Everything else refers to a class by its id."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, exists, select

from app.database.tables import choices, class_names, classes
from app.errors import Invalid, NotFound
from app.labels.choices import STANDS
from app.labels.tallies import count_by_class
from app.settings import LabelRules
from app.text import fold, name_key
from app.wording.message import Field


class Classes:
    """As one transaction sees them."""

    def __init__(self, question_id: int, rows: Sequence[Row[Any]], spellings: Mapping[str, int]) -> None:
        self._question_id = question_id
        self.names: dict[int, str] = {row.id: row.name for row in rows if row.merged_into is None}
        self.own_names: dict[int, str] = {row.id: row.name for row in rows}  # Of merged classes too.
        self.current: dict[int, int] = {row.id: row.merged_into or row.id for row in rows}  # After merges.
        self.spellings = dict(spellings)
        self._admitted: set[int] = set()
        self._labelled: set[int] = set()  # Read only once the limit on classes is near.

    def find(self, name: str) -> int | None:
        """A stored spelling wins, since an older database may have two classes that `name_key` takes for one."""
        if class_id := self.spellings.get(fold(name)):
            return class_id
        key = name_key(name)
        return min((id for spelling, id in self.spellings.items() if name_key(spelling) == key), default=None)

    def name(self, class_id: int) -> str:
        return self.names[self.current[class_id]]

    def merged(self, class_ids: Iterable[int]) -> tuple[int, ...]:
        """The classes that these now belong to, each once and in their order."""
        return tuple(dict.fromkeys(self.current[id] for id in class_ids))

    def with_merged(self, class_ids: Collection[int]) -> list[int]:
        """These classes and all that were merged into them: every id under which the log may hold them."""
        return [id for id, current in self.current.items() if current in class_ids]

    def get(self, field: str, name: str) -> int:
        if (class_id := self.find(name)) is None:
            raise NotFound(
                "unknown_class",
                "{field} {name!r} is not a class. The classes are: {classes}.",
                field=Field(field),
                name=name,
                classes=list(self.names.values()),
            )
        return class_id

    def in_use(self, connection: Connection) -> set[int]:
        """Those that are in some case's answer."""
        return set(count_by_class(connection, self._question_id))

    def with_labels(self, connection: Connection) -> set[int]:
        """Those with a label that was neither withdrawn nor erased. The others keep their names, but do not count."""
        used = self.in_use(connection)
        unused = [id for id, current in self.current.items() if current not in used]
        stands = exists().where(choices.c.class_id == classes.c.id, STANDS)
        earlier = select(classes.c.id).where(classes.c.id.in_(unused), stands)
        return used | {self.current[id] for id in (connection.scalars(earlier) if unused else ())}

    def admit(self, connection: Connection, field: str, name: str, rules: LabelRules) -> int:
        """The class of that name, added if it is new and there is room."""
        class_id = self.find(name)
        if class_id in self._admitted:
            return class_id
        if len(self.names) + (class_id is None) > rules.max_classes:
            self._check_room(connection, field, name, class_id, rules.max_classes)
        if class_id is None:
            added = classes.insert().values(question_id=self._question_id, name=name.strip()).returning(classes.c.id)
            class_id = int(connection.execute(added).scalar_one())
            self.names[class_id] = self.own_names[class_id] = name.strip()
            self.current[class_id] = class_id
            self.add_spelling(connection, class_id, name)
        self._admitted.add(class_id)
        return class_id

    def add_spelling(self, connection: Connection, class_id: int, name: str) -> None:
        if (folded := fold(name)) not in self.spellings:
            row = {"question_id": self._question_id, "folded": folded, "class_id": class_id}
            connection.execute(class_names.insert().values(row))
            self.spellings[folded] = class_id

    def _check_room(self, connection: Connection, field: str, name: str, class_id: int | None, limit: int) -> None:
        self._labelled = self._labelled or self.with_labels(connection)
        counted = self._labelled | self._admitted
        if class_id not in counted and len(counted) >= limit:
            raise Invalid(
                "too_many_classes",
                "{field} {name!r} would be one class more than the {limit} that are allowed. Use an existing class.",
                hint="The setting max_classes raises that limit.",
                field=Field(field),
                name=name,
                limit=limit,
            )
