"""The schema. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class Moment(TypeDecorator[datetime]):
    """An aware time, stored as UTC. SQLite would drop an offset without converting."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def _partial_index(*columns: Column[Any], where: ColumnElement[bool]) -> None:
    Index(None, *columns, sqlite_where=where, postgresql_where=where)


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# One row. Writers lock it first, which puts their writes in one order.
log_head = Table(
    "log_head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("last_event", Integer, nullable=False),
)

serving = Table(
    "serving",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pinned_version", Integer),  # Served instead of the latest, after a rollback.
    Column("resuming", Boolean, nullable=False),  # The rollback ends as soon as withdrawn labels are unlearned.
)

learning = Table(
    "learning",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("paused", Boolean, nullable=False),
    Column("notice", Text),  # The last thing that the trainer recovered from.
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),  # The duty that only its holder may do.
    Column("holder", Text, nullable=False),
    Column("until", Double, nullable=False),  # Seconds on the database's clock.
    Column("seconds", Double, nullable=False),  # How long a renewal lasts.
)

stored_settings = Table(
    "stored_settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

classes = Table(
    "classes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("merged_into", ForeignKey("classes.id")),
)

# Every spelling that means a class, folded: its name, former names, and the names of classes merged into it.
class_names = Table(
    "class_names",
    metadata,
    Column("folded", Text, primary_key=True),
    Column("class_id", ForeignKey("classes.id"), nullable=False),
)

# The only place that holds reported text. Ids are never reused, so nothing cached can outlive an erasure by mistake.
texts = Table(
    "texts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("text", Text, nullable=False),
    sqlite_autoincrement=True,
)

vectors = Table(
    "vectors",
    metadata,
    Column("text_id", ForeignKey("texts.id", ondelete="CASCADE"), primary_key=True),
    Column("embedding", Text, primary_key=True),  # The version of the function that made it.
    Column("vector", LargeBinary, nullable=False),  # Little-endian float32.
)

# An erased case keeps only its ids, so that they stay refused.
cases = Table(
    "cases",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # The number of its first event.
    Column("public_id", Text, nullable=False, unique=True),
    Column("status", Text, nullable=False),  # labelled, withdrawn or erased
    Column("last_event", Integer, nullable=False, index=True),
    Column("text_id", ForeignKey("texts.id"), index=True),
    Column("class_id", ForeignKey("classes.id")),
    Column("split", Text),
    Column("period", Text),
    Column("occurred_at", Moment),
    Column("legal_hold", Boolean, nullable=False, server_default="0"),
    # One for each way to filter History, so that a page is read in its order.
    Index(None, "status", "last_event"),
    Index(None, "status", "split", "last_event"),
    Index(None, "class_id", "last_event"),
    Index(None, "period", "last_event"),
    Index(None, "period", "class_id", "last_event"),
    Index(None, "period", "occurred_at"),  # Periods are listed by their newest cases.
)

# How many labelled cases there are of each kind. No row holds zero.
tallies = Table(
    "tallies",
    metadata,
    Column("split", Text, primary_key=True),
    Column("class_id", ForeignKey("classes.id"), primary_key=True),
    Column("period", Text, primary_key=True),
    Column("cases", Integer, nullable=False),
    sqlite_with_rowid=False,
)

imports = Table(
    "imports",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("file", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("labels", Integer, nullable=False, server_default="0"),
    Column("withdrawn", Boolean, nullable=False, server_default="0"),
)

events = Table(
    "events",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),  # label, correction, withdrawal or flush
    Column("created_at", Moment, nullable=False),
    Column("case_id", ForeignKey("cases.id"), index=True),
    Column("class_id", ForeignKey("classes.id")),  # Set for labels and corrections, and only for them.
    Column("officer", Text, index=True),
    Column("suggested", Text),  # A name, not an id: a client may have shown something that is no class here.
    Column("blind", Boolean, nullable=False, server_default="0"),  # The desk held its suggestion back on purpose.
    Column("import_id", ForeignKey("imports.id")),
    Column("replaced_by", Integer),  # The case's next event.
    Column("withdrawn", Boolean, nullable=False, server_default="0"),
)
_partial_index(events.c.class_id, where=~events.c.withdrawn)

lineages = Table(
    "lineages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("stored_settings", JSON, nullable=False),
    Column("rebuild", Integer, nullable=False, server_default="0"),  # The newest request for one when it began.
    Column("dated_through", Integer, nullable=False, server_default="0"),  # Events up to here are planned by date.
    Column("horizon", Integer, nullable=False, server_default="0"),  # After its plan, it follows the log from here.
    Column("head_version", Integer, nullable=False, server_default="0"),  # Where learning goes on from.
    Column("replaces_version", Integer),  # The rolled-back version that it relearns.
    Column("plan_length", Integer),  # Null until the trainer has made its plan.
    Column("held_from", Integer),  # If it was planned during a pause: the place from which its plan has to wait.
    Column("skips_from", Integer),  # The place from which it has passed over withdrawn labels, awaiting its rebuild.
    Column("caught_up_version", Integer),  # Null until it has caught up with the log.
    Column("embedding", Text),  # Which of the cached vectors it uses.
    Column("error", Text),  # Why its last attempt to learn failed.
    sqlite_autoincrement=True,
)

plans = Table(
    "plans",
    metadata,
    Column("lineage_id", ForeignKey("lineages.id", ondelete="CASCADE"), primary_key=True),
    Column("events", LargeBinary, nullable=False),  # Their numbers, as little-endian int32.
)

versions = Table(
    "versions",
    metadata,
    Column("version", Integer, primary_key=True),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False),
    Column("place", Integer, nullable=False),  # It has learned its lineage's events before this one.
    Column("last_event", Integer, nullable=False),  # None of them has a higher number.
    Column("updates", Integer, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("labels_per_second", Double),
    Column("periods", JSON, nullable=False),  # In the order in which they end.
    Column("buffer", JSON, nullable=False),  # Rows of class id, period and the number of such examples in it.
    sqlite_autoincrement=True,
)

chunks = Table(
    "chunks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The chunks that make a version's weights, in order. A version that has none is kept for its answers.
links = Table(
    "links",
    metadata,
    Column("version", ForeignKey("versions.version", ondelete="CASCADE"), primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("chunk_id", ForeignKey("chunks.id"), nullable=False, index=True),
    Column("is_base", Boolean, nullable=False),
)

period_ends = Table(
    "period_ends",
    metadata,
    Column("lineage_id", ForeignKey("lineages.id"), primary_key=True),
    Column("place", Integer, primary_key=True),  # Among the lineage's periods.
    Column("version", ForeignKey("versions.version", ondelete="CASCADE"), nullable=False),
    Column("period", Text, nullable=False),
    Column("keeps_weights", Boolean, nullable=False, server_default="1"),
)

rebuilds = Table(
    "rebuilds",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("settings", JSON(none_as_null=True)),
    Column("by_date", Boolean, nullable=False),
    Column("requested_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("error", Text),
    Column("last_event", Integer, nullable=False),  # The log's head at the request.
)

# A row stands until the model is rebuilt and the files are scrubbed.
erasures = Table(
    "erasures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("case_id", ForeignKey("cases.id")),  # Set for as long as a version may still know the case.
    Column("first_event", Integer),  # The case's, for as long.
    Column("rebuild", Integer),  # The request that it caused.
    sqlite_autoincrement=True,
)

# What a version answers for held-out cases: little-endian int32 pairs of case id and class id.
answers = Table(
    "answers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", ForeignKey("versions.version", ondelete="CASCADE"), nullable=False, index=True),
    Column("pairs", LargeBinary, nullable=False),
)

# What a lineage answered for a case just before it first learned it.
prequential = Table(
    "prequential",
    metadata,
    Column("lineage_id", ForeignKey("lineages.id"), primary_key=True),
    Column("case_id", ForeignKey("cases.id"), primary_key=True),
    Column("class_id", ForeignKey("classes.id"), nullable=False),
    Column("place", Integer, nullable=False),  # Where in the lineage it learned the case.
    Column("confidence", Double),  # Release 1.0 did not store it.
)

# The candidate's newest comparison with the active lineage.
comparisons = Table(
    "comparisons",
    metadata,
    Column("lineage_id", ForeignKey("lineages.id"), primary_key=True),
    Column("version", Integer, nullable=False),
    Column("active_version", Integer, nullable=False),
    Column("figures", JSON, nullable=False),
)

# At most one row: the newest evaluation.
evaluations = Table(
    "evaluations",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("baseline_version", Integer),  # The recent best, which a fall is measured from. Kept from pruning.
    Column("figures", JSON, nullable=False),
)

# The scores of periods as they stood before retention erased their cases.
past_scores = Table(
    "past_scores",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("period", Text, nullable=False, unique=True),
    Column("figures", JSON, nullable=False),
)

reports = Table(
    "reports",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("public_id", Text, nullable=False, unique=True),
    Column("text_id", ForeignKey("texts.id"), index=True),  # Null once erased; the id stays refused.
    Column("link", Text),
    Column("received_at", Moment, nullable=False),
    Column("case_id", ForeignKey("cases.id"), index=True),  # Null until it is first decided. An undo keeps it.
    Column("decided", Boolean, nullable=False, server_default="0"),
    Column("claimed_by", Text),  # The seat that was last handed it. That one may decide it, and then undo.
    Column("claimed_until", Moment),  # From then on, another seat may be handed it.
    Column("suggested", Text),  # The model's answer when it was last handed out, whether shown or not.
    Column("blind", Boolean),  # Drawn once, when there first is a suggestion to hold back.
    Column("legal_hold", Boolean, nullable=False, server_default="0"),
)
# The inbox. Without `decided` as a column, SQLite would rather walk the index of `text_id`.
_partial_index(reports.c.decided, reports.c.id, where=~reports.c.decided & reports.c.text_id.is_not(None))

keys = Table(
    "keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("key_id", ForeignKey("keys.id"), nullable=False),
    Column("expires_at", Moment, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text),
)
