"""Classes and their names. Everything else refers to a class by its id."""

from sqlalchemy import Connection, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import cases, class_names, classes
from app.errors import Conflict, Invalid, NotFound
from app.labels.rules import check_name
from app.settings import LabelRules
from app.text import fold
from app.training.requests import request_rebuild


class Classes:
    """The classes as one transaction sees them."""

    def __init__(self, connection: Connection) -> None:
        rows = connection.execute(select(classes).order_by(classes.c.id)).all()
        self.names: dict[int, str] = {row.id: row.name for row in rows if row.merged_into is None}
        self.own_names: dict[int, str] = {row.id: row.name for row in rows}  # Of merged classes too.
        self.current: dict[int, int] = {row.id: row.merged_into or row.id for row in rows}  # After merges.
        self.spellings: dict[str, int] = {row.folded: row.class_id for row in connection.execute(select(class_names))}

    def find(self, name: str) -> int | None:
        return self.spellings.get(fold(name))

    def name(self, class_id: int) -> str:
        return self.names[self.current[class_id]]

    def get(self, field: str, name: str) -> int:
        if (class_id := self.find(name)) is None:
            raise NotFound(f"{field} {name!r} is not a class. The classes are: {', '.join(self.names.values())}.")
        return class_id

    def admit(self, connection: Connection, field: str, name: str, rules: LabelRules) -> int:
        """The class of that name, added if it is new and the rules allow it."""
        class_id = self.find(name)
        if rules.classes and not any(
            fold(allowed) == fold(name) or (class_id and self.find(allowed) == class_id) for allowed in rules.classes
        ):
            raise Invalid(f"{field} {name!r} is not allowed by the setting classes. Use: {', '.join(rules.classes)}.")
        if class_id is not None:
            return class_id
        if len(self.names) >= rules.max_classes:
            raise Invalid(
                f"{field} {name!r} would be class number {len(self.names) + 1}. "
                "Use an existing class, or raise the setting max_classes."
            )
        new_id: int = connection.execute(
            classes.insert().values(name=name.strip()).returning(classes.c.id)
        ).scalar_one()
        connection.execute(class_names.insert().values(folded=fold(name), class_id=new_id))
        self.names[new_id], self.current[new_id], self.spellings[fold(name)] = name.strip(), new_id, new_id
        return new_id


def rename_class(connection: Connection, caller: Caller, name: str, to: str, rules: LabelRules) -> None:
    """The old name stays as an alias."""
    check_name("to", to, rules)
    known = Classes(connection)
    class_id, owner = known.get("name", name), known.find(to)
    if owner is None:
        connection.execute(class_names.insert().values(folded=fold(to), class_id=class_id))
    elif owner != class_id:
        raise Conflict(f"to {to!r} already means the class {known.name(owner)!r}. Merge the two, or pick another name.")
    connection.execute(classes.update().where(classes.c.id == class_id).values(name=to.strip()))
    audit.record(connection, caller.name, "renamed class", f"{known.name(class_id)} → {to.strip()}")


def merge_classes(connection: Connection, caller: Caller, name: str, into: str) -> None:
    """The cases move and the model is rebuilt. The log keeps the class that each label named."""
    known = Classes(connection)
    source, target = known.get("name", name), known.get("into", into)
    if source == target:
        raise Conflict(f"name {name!r} and into {into!r} are already the same class.")
    merged = (classes.c.id == source) | (classes.c.merged_into == source)
    connection.execute(classes.update().where(merged).values(merged_into=target))
    for table in class_names, cases:
        connection.execute(table.update().where(table.c.class_id == source).values(class_id=target))
    audit.record(connection, caller.name, "merged class", f"{known.name(source)} → {known.name(target)}")
    request_rebuild(connection, "classes were merged")
