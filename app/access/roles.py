"""Roles and what each may do."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from app.errors import Forbidden


class Role(StrEnum):
    CLIENT = "client"
    OFFICER = "officer"
    SYSTEM = "system"
    MONITOR = "monitor"
    AUDITOR = "auditor"
    ADMIN = "admin"


class Right(Enum):
    PREDICT = auto()  # And send reports.
    LABEL = auto()
    READ = auto()  # Read cases.
    MONITOR = auto()
    AUDIT = auto()  # Read the audit log, the imports and the undecided reports.
    ADMINISTER = auto()


RIGHTS = {
    Role.CLIENT: {Right.PREDICT},
    Role.OFFICER: {Right.PREDICT, Right.LABEL, Right.READ, Right.MONITOR},
    Role.SYSTEM: {Right.PREDICT, Right.LABEL, Right.READ, Right.MONITOR},
    Role.MONITOR: {Right.MONITOR},
    Role.AUDITOR: {Right.READ, Right.MONITOR, Right.AUDIT},
    Role.ADMIN: set(Right),
}


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    has_key: bool = True

    def may(self, right: Right) -> bool:
        return right in RIGHTS[self.role]

    def require(self, *any_of: Right) -> None:
        if not any(map(self.may, any_of)):
            raise Forbidden(
                "wrong_role",
                "A key with the role {role} may not do this. Use one with any of the roles {roles}.",
                role=self.role.value,
                roles=[role.value for role, rights in RIGHTS.items() if rights.intersection(any_of)],
            )

    def officer(self, named: str | None) -> str | None:
        """Whose label this is. Only a case system, or anyone while there are no keys, speaks for others."""
        if not self.has_key:
            return named
        return named if named and self.role == Role.SYSTEM else self.name


LOCAL_USER = Caller("local user", Role.ADMIN, has_key=False)
COMMAND_LINE = Caller("command line", Role.ADMIN, has_key=False)
