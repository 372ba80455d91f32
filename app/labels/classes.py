"""Classes and their names. Everything else refers to a class by its id."""

import pydantic
from sqlalchemy import Connection, exists, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import cases, class_names, classes, events
from app.errors import Conflict, Invalid, NotFound
from app.labels.rebuilds import Reason, request_rebuild
from app.labels.rules import check_name
from app.labels.tallies import count_labelled_by, tallying
from app.settings import LabelRules
from app.text import fold, name_key
from app.wording.message import Field, translatable


class Classes:
    """The classes as one transaction sees them."""

    def __init__(self, connection: Connection) -> None:
        rows = connection.execute(select(classes).order_by(classes.c.id)).all()
        self.names: dict[int, str] = {row.id: row.name for row in rows if row.merged_into is None}
        self.own_names: dict[int, str] = {row.id: row.name for row in rows}  # Of merged classes too.
        self.current: dict[int, int] = {row.id: row.merged_into or row.id for row in rows}  # After merges.
        self.spellings: dict[str, int] = {row.folded: row.class_id for row in connection.execute(select(class_names))}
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

    @staticmethod
    def in_use(connection: Connection) -> set[int]:
        """Those that are some case's label."""
        return set(connection.scalars(select(classes.c.id).where(exists().where(cases.c.class_id == classes.c.id))))

    def with_labels(self, connection: Connection) -> set[int]:
        """Those with a label that was neither withdrawn nor erased. The others keep their names, but do not count."""
        used = self.in_use(connection)
        unused = [id for id, current in self.current.items() if current not in used]
        stands = exists().where(events.c.class_id == classes.c.id, ~events.c.withdrawn)
        earlier = select(classes.c.id).where(classes.c.id.in_(unused), stands)
        return used | {self.current[id] for id in (connection.scalars(earlier) if unused else ())}

    def admit(self, connection: Connection, field: str, name: str, rules: LabelRules) -> int:
        """The class of that name, added if it is new and the rules allow it."""
        class_id = self.find(name)
        if class_id in self._admitted:
            return class_id
        self._check_allowed(field, name, class_id, rules)
        if len(self.names) + (class_id is None) > rules.max_classes:
            self._check_room(connection, field, name, class_id, rules.max_classes)
        if class_id is None:
            added = classes.insert().values(name=name.strip()).returning(classes.c.id)
            class_id = int(connection.execute(added).scalar_one())
            connection.execute(class_names.insert().values(folded=fold(name), class_id=class_id))
            self.names[class_id], self.current[class_id], self.spellings[fold(name)] = name.strip(), class_id, class_id
        self._admitted.add(class_id)
        return class_id

    def _check_allowed(self, field: str, name: str, class_id: int | None, rules: LabelRules) -> None:
        if rules.classes and not any(
            name_key(allowed) == name_key(name) or (class_id and self.find(allowed) == class_id)
            for allowed in rules.classes
        ):
            raise Invalid(
                "class_not_allowed",
                "{field} {name!r} is not allowed. Use: {classes}.",
                hint="The setting classes fixes them.",
                field=Field(field),
                name=name,
                classes=rules.classes,
            )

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


class ClassSummary(pydantic.BaseModel):
    name: str
    spellings: list[str] = pydantic.Field(description="Every name that means this class, in folded form.")
    cases: int


class ClassList(pydantic.BaseModel):
    items: list[ClassSummary]


def summarise_classes(connection: Connection, rules: LabelRules) -> ClassList:
    known = Classes(connection)
    listed = known.with_labels(connection) | set(map(known.find, rules.classes))
    counts = count_labelled_by(connection, "class_id")

    def summary(class_id: int) -> ClassSummary:
        spellings = sorted(spelling for spelling, owner in known.spellings.items() if owner == class_id)
        return ClassSummary(name=known.names[class_id], spellings=spellings, cases=counts[class_id])

    return ClassList(items=[summary(class_id) for class_id in known.names if class_id in listed])


def rename_class(connection: Connection, caller: Caller, name: str, to: str, rules: LabelRules) -> None:
    """The old name stays as an alias."""
    check_name("to", to, rules)
    known = Classes(connection)
    class_id, owner = known.get("name", name), known.find(to)
    if owner and owner != class_id:
        raise Conflict(
            "name_taken",
            "{field} {name!r} already means the class {other!r}. Merge the two, or pick another name.",
            field=Field("to"),
            name=to,
            other=known.name(owner),
        )
    if fold(to) not in known.spellings:
        connection.execute(class_names.insert().values(folded=fold(to), class_id=class_id))
    connection.execute(classes.update().where(classes.c.id == class_id).values(name=to.strip()))
    audit.record(connection, caller.name, translatable("renamed class"), f"{known.name(class_id)} → {to.strip()}")


def merge_classes(connection: Connection, caller: Caller, name: str, into: str) -> None:
    """The cases move and the model is rebuilt. The log keeps the class that each label named."""
    known = Classes(connection)
    source, target = known.get("name", name), known.get("into", into)
    if source == target:
        raise Conflict("same_class", "{name!r} and {other!r} are already the same class.", name=name, other=into)
    merged = (classes.c.id == source) | (classes.c.merged_into == source)
    connection.execute(classes.update().where(merged).values(merged_into=target))
    with tallying(connection, cases.c.class_id.in_([source, target])):
        for table in class_names, cases:
            connection.execute(table.update().where(table.c.class_id == source).values(class_id=target))
    audit.record(connection, caller.name, translatable("merged class"), f"{known.name(source)} → {known.name(target)}")
    request_rebuild(connection, Reason.MERGE)
