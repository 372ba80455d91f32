"""A version as a file for the library's `Learner`, under today's names of its questions and classes."""

from collections.abc import Sequence

from sqlalchemy import select

from app.database.batches import rows_in
from app.database.connection import Database
from app.database.tables import cases
from app.errors import CommandError
from app.labels.form import Form
from app.serving.snapshot import Snapshot
from app.versions.erased import knows_erased_case
from app.versions.loading import Loader
from app.versions.naming import head_for, id_of
from app.versions.vectors import case_examples
from cl_engine import Example, layout
from cl_engine.checkpoint import State
from cl_engine.classifier import Classifier
from cl_engine.features.base import Featurizer
from cl_engine.offer import Offer
from cl_engine.saved import to_file
from cl_engine.settings import LOCAL
from cl_engine.training import Training


def saved_model(database: Database, loader: Loader, snapshot: Snapshot, *, with_buffer: bool) -> bytes:
    """The file's bytes. A learner that is loaded from them gives the snapshot's scores."""
    with database.reading() as connection:
        if knows_erased_case(connection, snapshot.version):
            raise CommandError(
                "knows_erased_case",
                "Version {version} still knows a case that was erased, and a file would keep that for good. "
                "Save once a running server has completed the erasure.",
                version=str(snapshot.version),
            )
    state, served = loader.read_state(snapshot.version), snapshot.classifier
    local = {name: getattr(served.settings, name) for name in LOCAL} | {"device": "cpu"}
    if with_buffer:
        case_ids = _rename_cases(database, [part["items"] for _, _, part in layout.parts_of(state)])

        def lookup(featurizer: Featurizer, names: Sequence[str]) -> list[Example]:
            return case_examples(database, featurizer, [case_ids[name] for name in names])

        training = Training.from_state(state, local, lookup, served.encoder)
    else:
        training = Training(Classifier.from_state(state, local, served.encoder))
    _keep_asked(training, snapshot.form)
    barred = {
        key: [name for name in head.classes if name not in snapshot.questions[key].labels]
        for key, head in training.classifier.heads.items()
    }
    return to_file(training, Offer(barred))


def _rename_cases(database: Database, buffers: Sequence[State]) -> dict[str, int]:
    """Give the items their cases' public ids, under which the library can correct them. Returns the ids they had."""
    query = select(cases.c.id, cases.c.public_id)
    wanted = {id_of(name) for buffer in buffers for name in buffer["ids"]}
    with database.reading() as connection:
        public = {row.id: row.public_id for row in rows_in(connection, query, cases.c.id, wanted)}
    for buffer in buffers:
        buffer["ids"] = [public[id_of(name)] for name in buffer["ids"]]
    return {name: id for id, name in public.items()}


def _keep_asked(training: Training, form: Form) -> None:
    """Leave the questions that are still asked, in the form's order and with real names."""
    learned, training.heads = training.heads, {}
    for question in form.questions:
        if not question.retired and (own := learned.get(head_for(question.id))):
            own.head.classes = [question.classes.name(id_of(name)) for name in own.head.classes]
            training.heads[question.key] = own
    if not training.heads:
        raise CommandError("nothing_to_save", "This version has learned none of the questions that the form asks now.")
    training.classifier.heads = {key: own.head for key, own in training.heads.items()}
