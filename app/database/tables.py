"""The schema. A change here needs a migration; a test compares the two."""

import json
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
    UniqueConstraint,
)


class Moment(TypeDecorator[datetime]):
    """An aware time, stored as UTC. SQLite would drop an offset without converting."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Searchable(TypeDecorator[dict[str, str]]):
    """A map of strings, stored as JSON that spells out every letter, so that a search of its text finds them."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: dict[str, str] | None, dialect: Dialect) -> str | None:
        return json.dumps(value, ensure_ascii=False) if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> dict[str, str] | None:
        return json.loads(value) if value else None


def now() -> datetime:
    return datetime.now(UTC)


def _partial_index(*columns: Column[Any], where: ColumnElement[bool]) -> None:
    Index(None, *columns, sqlite_where=where, postgresql_where=where)


def _particulars() -> list[Column[Any]]:
    """What a report says about its text. Its case takes them over."""
    return [
        Column("link", Text),
        Column("context", Text),
        Column("details", Searchable),
        Column("urgent", Boolean, nullable=False, server_default="0"),
    ]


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

# The form. A question that has left it keeps its row, since old versions may still have a head under its id.
questions = Table(
    "questions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("place", Integer),  # In the form, from 0. Null once it has left.
    Column("key", Text, nullable=False),
    Column("aliases", JSON, nullable=False),
    Column("kind", Text, nullable=False),  # one or many
    Column("title", Text),
    Column("retired", Boolean, nullable=False),
    Column("listed", JSON, nullable=False),  # Rows of class id and description. Without any, new classes may come.
    Column("conditions", JSON, nullable=False),  # Rows of an earlier question's id and a list of its classes' ids.
)

classes = Table(
    "classes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("question_id", ForeignKey("questions.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("merged_into", ForeignKey("classes.id")),
)

# Every spelling that means a class, folded: its name, former names, and the names of classes merged into it.
class_names = Table(
    "class_names",
    metadata,
    Column("question_id", ForeignKey("questions.id"), primary_key=True),
    Column("folded", Text, primary_key=True),
    Column("class_id", ForeignKey("classes.id"), nullable=False),
)

# The reported texts. Ids are never reused, so nothing cached can outlive an erasure by mistake.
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
    Column("last_event", Integer, nullable=False, index=True),  # Its choices are the case's answers.
    Column("text_id", ForeignKey("texts.id"), index=True),
    Column("split", Text),
    Column("period", Text),
    Column("occurred_at", Moment),
    Column("legal_hold", Boolean, nullable=False, server_default="0"),
    # As in `reports`, for when the desk hands the case out for an answer that it lacks, or for a second opinion.
    Column("claimed_by", Text),
    Column("claimed_until", Moment),
    Column("blind", Boolean),
    Column("suggestions", JSON(none_as_null=True)),
    Column("model_version", Integer),
    Column("weight", Double),  # The weight of its report. Null counts as 1.
    *_particulars(),
    # One for each way to filter History, so that a page is read in its order.
    Index(None, "status", "last_event"),
    Index(None, "status", "split", "last_event"),
    Index(None, "period", "last_event"),
    Index(None, "period", "occurred_at"),  # Periods are listed by their newest cases.
)
_partial_index(cases.c.claimed_by, where=cases.c.claimed_by.is_not(None))

# How many labelled cases there are of each kind. No row holds zero.
tallies = Table(
    "tallies",
    metadata,
    Column("question_id", Integer, primary_key=True),  # 0 counts the cases that answer any question.
    Column("class_id", Integer, primary_key=True),  # After merges. 0 counts the cases that answer the question.
    Column("split", Text, primary_key=True),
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
    Column("kind", Text, nullable=False),  # label, correction, copy, withdrawal or flush
    Column("created_at", Moment, nullable=False),
    Column("case_id", ForeignKey("cases.id"), index=True),
    Column("officer", Text, index=True),
    Column("suggested", Text),  # A name, not an id: a client may have shown something that is no class here.
    Column("blind", Boolean, nullable=False, server_default="0"),  # The desk held its suggestion back on purpose.
    Column("import_id", ForeignKey("imports.id")),
    Column("replaced_by", Integer),  # The case's next event.
    Column("withdrawn", Boolean, nullable=False, server_default="0"),
    Column("taken_back", JSON(none_as_null=True)),  # The ids of the questions that lost their answers by it.
    Column("suggestions", JSON(none_as_null=True)),  # The desk's, with a form: rows of question id and class ids.
    Column("model_version", Integer),  # The one that made the suggestion.
    Column("copy_of", Text),  # For the kind `copy`: the public id of the case that is learned in its place.
)
_partial_index(events.c.copy_of, where=events.c.copy_of.is_not(None))

# All the answers that a case has after a label or a correction, with a row for each chosen class.
choices = Table(
    "choices",
    metadata,
    Column("event", ForeignKey("events.number", ondelete="CASCADE"), primary_key=True),
    Column("question_id", ForeignKey("questions.id"), primary_key=True),
    Column("place", Integer, primary_key=True),  # Within the answer, from 0.
    Column("class_id", ForeignKey("classes.id")),  # As it was named, whatever merges followed. Null for "none".
    Column("newest_class", Integer, nullable=False),  # For the kind `many`, the newest class at the time. Else 0.
    Column("is_given", Boolean, nullable=False),  # By this event, and not carried over from the one before.
    Index(None, "question_id", "event"),
    Index(None, "class_id", "event"),
    sqlite_with_rowid=False,
)

notes = Table(
    "notes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("event", ForeignKey("events.number", ondelete="CASCADE"), nullable=False, index=True),  # The decision.
    Column("officer", Text),
    Column("created_at", Moment, nullable=False),
    Column("text", Text, nullable=False),
)

# How a case's latest second opinion stands.
reviews = Table(
    "reviews",
    metadata,
    Column("case_id", ForeignKey("cases.id"), primary_key=True, autoincrement=False),
    Column("state", Text, nullable=False),  # waiting, agreed, conflict or settled
    Column("origin", Text, nullable=False),  # random, requested or import
    Column("asked_by", Text),
    Column("asked_at", Moment, nullable=False),
    Column("settled_by", Text),
    Column("settled_at", Moment),
    Index(None, "state", "case_id"),
)

# What each person said about a case that several have judged. They are not learned, and so not in the log.
opinions = Table(
    "opinions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("case_id", ForeignKey("cases.id"), nullable=False, index=True),
    Column("officer", Text),
    Column("created_at", Moment, nullable=False),
    Column("answers", JSON, nullable=False),  # Rows of question id and class ids.
    Column("note", Text),
    Column("origin", Text, nullable=False),  # As in `reviews`.
    Column("import_id", ForeignKey("imports.id")),
    Column("withdrawn", Boolean, nullable=False, server_default="0"),
    sqlite_autoincrement=True,
)

# What a model that has not learned a case makes of its answer. The row goes when the answer changes.
doubts = Table(
    "doubts",
    metadata,
    Column("case_id", ForeignKey("cases.id"), primary_key=True),
    Column("question_id", ForeignKey("questions.id"), primary_key=True),
    Column("probability", Double),  # Of the case's answer. Null once a person has confirmed that.
    Column("class_ids", Text),  # The model's own answer, as in `prequential`.
    Column("confirmed_by", Text),
    Column("confirmed_at", Moment),
    Index(None, "question_id", "probability", "case_id"),
)

lineages = Table(
    "lineages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("stored_settings", JSON, nullable=False),
    Column("rebuild", Integer, nullable=False, server_default="0"),  # The newest row of `rebuilds` when it began.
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
    Column("tuning_id", Integer),  # The tuning that made its encoder. Null for the published encoder.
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
    Column("last_event", Integer, nullable=False),  # No event that it has learned has a higher number.
    Column("updates", Integer, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("labels_per_second", Double),
    Column("periods", JSON, nullable=False),  # In the order in which they end.
    Column("buffer", JSON, nullable=False),  # Rows of class id, period and the number of such examples in it.
    Column("buffer_sizes", JSON, nullable=False, server_default="[]"),  # Rows of question id and its examples in it.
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

tunings = Table(
    "tunings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("reason", Text),  # Why it failed or was revoked.
    Column("requested_at", Moment, nullable=False),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    Column("promoted_at", Moment),
    Column("encoder", Text, nullable=False),  # The setting that names the published encoder.
    Column("labels", Integer, nullable=False),  # The training labels that there were when it began.
    Column("last_event", Integer, nullable=False),  # The log's head when it began.
    Column("share", Double, nullable=False),  # The share of the buffer's cases that it takes.
    Column("rival_id", Integer),  # The tuning whose encoder it has to beat. Null for the published one.
    Column("cases", Integer),
    Column("device", Text),
    Column("step", Integer, nullable=False, server_default="0"),
    Column("steps", Integer),
    Column("saved_step", Integer, nullable=False, server_default="0"),  # Which of its chunks are whole.
    Column("progress", Double, nullable=False, server_default="0"),
    Column("seconds_remaining", Double),
    Column("crashes", Integer, nullable=False, server_default="0"),  # Since it last saved.
    Column("held_since", Integer),  # While a tuner has it: the newest rebuild's id when the tuner read its cases.
    Column("published", Text),  # The published encoder's version, as in `vectors`.
    Column("embedding", Text),  # The tuned encoder's version. Null until its chunks hold the finished one.
    Column("figures", JSON(none_as_null=True)),  # Of its trial.
    Column("is_cleared", Boolean, nullable=False, server_default="0"),  # Its cases, weights and vectors are deleted.
    sqlite_autoincrement=True,
)

# The cases that a tuning sees.
tuning_cases = Table(
    "tuning_cases",
    metadata,
    Column("case_id", ForeignKey("cases.id"), primary_key=True),
    Column("tuning_id", ForeignKey("tunings.id"), primary_key=True),
    Column("event", Integer, nullable=False),  # The tuning learns this event's answers, despite later corrections.
)

tuning_chunks = Table(
    "tuning_chunks",
    metadata,
    Column("id", Integer, primary_key=True),  # Gives their order.
    Column("tuning_id", ForeignKey("tunings.id"), nullable=False),
    Column("step", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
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
    Column("first_event", Integer),  # The case's first event. Set for as long as `case_id` is.
    Column("rebuild", Integer),  # The request that it caused.
    sqlite_autoincrement=True,
)

# What a version answers for held-out cases: little-endian int32 pairs of case id and class id. An answer has a
# pair for each of its classes, or one with the class 0 if it has none.
answers = Table(
    "answers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", ForeignKey("versions.version", ondelete="CASCADE"), nullable=False, index=True),
    Column("question_id", ForeignKey("questions.id"), nullable=False),
    Column("pairs", LargeBinary, nullable=False),
)

# What a lineage answered for a case just before it first learned it.
prequential = Table(
    "prequential",
    metadata,
    Column("lineage_id", ForeignKey("lineages.id"), primary_key=True),
    Column("case_id", ForeignKey("cases.id"), primary_key=True),
    Column("question_id", ForeignKey("questions.id"), primary_key=True),
    Column("class_ids", Text, nullable=False),  # With commas between them, or 0 for none.
    Column("place", Integer, nullable=False),  # Where in the lineage it learned the case.
    Column("confidence", Double),  # Release 1.0 did not store it.
)

# The officers and imports whose labels are being compared with the predictions in `prequential`.
sources = Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("officer", Text),
    Column("import_id", ForeignKey("imports.id")),
    Column("baseline_version", Integer),  # The last good one. Kept from pruning.
    Column("next_baseline_version", Integer),  # Takes its place if the labels since are sound. Kept too.
    Column("evidence", JSON, nullable=False),
    Column("raised_at", Moment),  # Set while its alert stands.
    sqlite_autoincrement=True,
)

# The candidate's newest comparison with the active lineage.
comparisons = Table(
    "comparisons",
    metadata,
    Column("lineage_id", ForeignKey("lineages.id"), primary_key=True),
    Column("question_id", ForeignKey("questions.id"), primary_key=True),
    Column("version", Integer, nullable=False),
    Column("active_version", Integer, nullable=False),
    Column("figures", JSON, nullable=False),
)

# The newest evaluation. All rows have the same version.
evaluations = Table(
    "evaluations",
    metadata,
    Column("question_id", ForeignKey("questions.id"), primary_key=True),
    Column("version", Integer, nullable=False),
    Column("baseline_version", Integer),  # The recent best, which a fall is measured from. Kept from pruning.
    Column("figures", JSON, nullable=False),
)

# The scores of periods as they stood before retention erased their cases.
past_scores = Table(
    "past_scores",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("question_id", ForeignKey("questions.id"), nullable=False),
    Column("period", Text, nullable=False),
    Column("figures", JSON, nullable=False),
    UniqueConstraint("question_id", "period"),
)

reports = Table(
    "reports",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("public_id", Text, nullable=False, unique=True),
    Column("text_id", ForeignKey("texts.id"), index=True),  # Null once erased; the id stays refused.
    *_particulars(),
    Column("occurred_at", Moment),
    Column("received_at", Moment, nullable=False, index=True),  # By the office. A file may give an earlier date.
    Column("arrived_at", Moment, index=True),  # In this service. Null once erased.
    Column("decided_at", Moment, index=True),  # When it left the inbox, or passed it by.
    Column("case_id", ForeignKey("cases.id"), index=True),  # Null until a person first decides it. An undo keeps it.
    Column("decided", Boolean, nullable=False, server_default="0"),  # Without a case, it was decided automatically.
    Column("claimed_by", Text),  # The seat that was last handed it. That one may decide it, and then undo.
    Column("claimed_until", Moment),  # From then on, another seat may be handed it.
    Column("suggested", Text),  # The model's answer when it was last handed out, whether shown or not.
    Column("blind", Boolean),  # Drawn once, when there first is a suggestion to hold back.
    Column("legal_hold", Boolean, nullable=False, server_default="0"),
    Column("suggestions", JSON(none_as_null=True)),  # Like `suggested`, for every question, as in `events`.
    Column("model_version", Integer),  # The one that made the suggestion.
    Column("sent_by", Text),  # The name of the key.
    # How many reports it stands for in estimates: 1 / the audit share for an audit, 0 for an appeal, and else null.
    Column("weight", Double),
)
# The inbox. Without `decided` as a column, SQLite would rather walk the index of `text_id`.
_partial_index(reports.c.decided, reports.c.id, where=~reports.c.decided & reports.c.text_id.is_not(None))
_partial_index(reports.c.weight, reports.c.id, where=~reports.c.decided & reports.c.weight.is_not(None))
_partial_index(reports.c.text_id, reports.c.id, where=~reports.c.decided)  # For waves.
_partial_index(reports.c.urgent, reports.c.id, where=~reports.c.decided & reports.c.urgent)

# The reports that passed their class's threshold: those that were decided automatically, and the audits.
automatic_decisions = Table(
    "automatic_decisions",
    metadata,
    Column("report_id", ForeignKey("reports.id"), primary_key=True),
    Column("class_id", ForeignKey("classes.id"), nullable=False),
    Column("confidence", Double, nullable=False),
    Column("version", Integer, nullable=False),
    Column("made_at", Moment, nullable=False, index=True),
    Column("period", Text, nullable=False),
    Column("is_audit", Boolean, nullable=False),  # Then it went to the inbox, and the decision took no effect.
    Column("appealed_at", Moment),
)
_partial_index(automatic_decisions.c.report_id, where=automatic_decisions.c.is_audit)

# Counts of the automatic decisions and audits that retention has erased.
past_decisions = Table(
    "past_decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("period", Text, nullable=False),
    Column("class_id", ForeignKey("classes.id"), nullable=False),
    Column("weight", Double),  # As in `reports`.
    Column("answer", Text),  # A person's, as class ids with commas between them. Null if nobody gave one.
    Column("reports", Integer, nullable=False),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("url", Text, nullable=False),
    Column("secret", Text, nullable=False),  # Signing needs it whole, so it cannot be stored as a hash.
    Column("created_at", Moment, nullable=False),
    Column("last_event", Integer, nullable=False),  # The outcomes of the log's events up to here are in `deliveries`.
    Column("disabled_at", Moment),
    Column("failing_since", Moment),  # No attempt has succeeded since.
    Column("paused_until", Moment),
    sqlite_autoincrement=True,
)

# The outbox, and what became of its recent messages.
deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("webhook_id", ForeignKey("webhooks.id", ondelete="CASCADE"), nullable=False),
    Column("message_id", Text, nullable=False),  # The same in every attempt.
    Column("report_id", ForeignKey("reports.id"), index=True),  # Null if it is about no report.
    Column("payload", JSON, nullable=False),
    Column("created_at", Moment, nullable=False, index=True),  # Sending it again renews this.
    Column("due_at", Moment),  # Of the next attempt. Null once it has arrived or was given up.
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("attempted_at", Moment),
    Column("status", Integer),  # The receiver's HTTP status in the last attempt.
    Column("failure", Text),  # Why the last attempt got no status.
    sqlite_autoincrement=True,
)
Index(None, deliveries.c.webhook_id, deliveries.c.due_at)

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
