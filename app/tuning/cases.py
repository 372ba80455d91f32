"""The cases that a tuning learns from, and those that it is tried on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, literal, select

from app.database.batches import batches, rows_in
from app.database.connection import Database
from app.database.tables import cases, events, texts, tuning_cases
from app.erasure.retention import expires_soon
from app.labels.choices import IS_LABEL, read_choices
from app.labels.form import Form
from app.training.feed import taught_by
from app.versions.lineages import active_lineage
from app.versions.loading import Loader
from app.versions.naming import id_of, name_for
from app.versions.tunings import Tuning
from app.versions.vectors import vectors_for
from cl_engine import Example, layout
from cl_engine.features.base import Featurizer
from cl_engine.settings import LEAST_TO_TUNE
from cl_engine.tuning.trial import check_enough, is_kept_out

_LABELLED = (
    select(*cases.c["id", "text_id"], cases.c.last_event.label("event"), texts.c.text)
    .join(texts)
    .join(events, events.c.number == cases.c.last_event)
    .where(IS_LABEL)
)


class Case(NamedTuple):
    id: int
    text_id: int
    event: int  # The one whose answers count.
    text: str


def buffered(database: Database, loader: Loader, *, lasting: bool = False) -> list[Case]:
    """The labelled cases in the active lineage's buffers. `lasting` leaves out those that retention erases soon."""
    with database.reading() as connection:
        head = active_lineage(connection).head_version
    parts = layout.parts_of(loader.read_state(head)) if head else ()
    ids = sorted({id_of(name) for _, _, part in parts for name in part["items"]["ids"]})
    with database.reading() as connection:
        query = _LABELLED.where(~expires_soon(connection)) if lasting else _LABELLED
        return [Case(*row) for row in rows_in(connection, query.order_by(cases.c.id), cases.c.id, ids)]


def choose(tuning: Tuning, available: Sequence[Case]) -> list[Case]:
    """The tuning's share of those that are not kept out for its trial."""
    check_enough([case.text for case in available])
    eligible = [case for case in available if not is_kept_out(case.text)]
    count = max(LEAST_TO_TUNE, round(tuning.share * len(eligible)))
    return [eligible[at] for at in np.random.default_rng(tuning.id).permutation(len(eligible))[:count]]


def record_seen(connection: Connection, tuning: Tuning, chosen: Sequence[Case]) -> int:
    """List the cases as the tuning's, but for those changed meanwhile, and count them. Needs the log's lock."""
    recorded = 0
    for batch in batches(chosen):
        unchanged = select(cases.c.id, literal(tuning.id), cases.c.last_event)
        unchanged = unchanged.where(cases.c.last_event.in_([case.event for case in batch]))
        insert = tuning_cases.insert().from_select(["case_id", "tuning_id", "event"], unchanged)
        recorded += len(connection.execute(insert.returning(tuning_cases.c.case_id)).all())
    return recorded


def seen(connection: Connection, tuning: Tuning) -> list[Case]:
    query = select(*cases.c["id", "text_id"], tuning_cases.c.event, texts.c.text).select_from(tuning_cases)
    return _read(connection, query.join(cases).join(texts), tuning_cases.c.tuning_id == tuning.id)


def labelled_after(connection: Connection, case_id: int, count: int) -> list[Case]:
    """The next labelled cases by id, held-out ones included."""
    return _read(connection, _LABELLED.limit(count), cases.c.id > case_id)


def as_examples(connection: Connection, found: Sequence[Case]) -> list[Example]:
    form, stored = Form(connection), read_choices(connection, (case.event for case in found))
    return [Example(case.text, answers=taught_by(form, stored[case.event]), id=name_for(case.id)) for case in found]


def with_vectors(
    database: Database, featurizer: Featurizer, found: Sequence[Case], examples: Iterable[Example]
) -> list[Example]:
    known = vectors_for(database, featurizer, {case.text_id: case.text for case in found})
    return [replace(example, vector=known[case.text_id]) for case, example in zip(found, examples, strict=True)]


def _read(connection: Connection, query: "Select[*tuple[Any, ...]]", which: ColumnElement[bool]) -> list[Case]:
    return [Case(*row) for row in connection.execute(query.where(which).order_by(cases.c.id))]
