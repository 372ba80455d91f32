"""The model that a log implies, worked out with the engine alone and by the rules in docs/operations.md."""

from dataclasses import dataclass, field

from sqlalchemy import select

from app.database.tables import cases, choices, classes, events, texts
from cl_engine import Example, Settings
from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, Flush, HeldOut, Updated, Withdrawal
from cl_engine.training import Training
from tests.corpus import PROBES

FLUSH = None


def read_log(database):
    """The events by their numbers. An erased case has none."""
    query = (
        select(events, classes.c.name.label("label"), texts.c.text, *cases.c["public_id", "split", "period"])
        .outerjoin_from(events, cases)
        .outerjoin(texts)
        .outerjoin(choices, choices.c.event == events.c.number)
        .outerjoin(classes, classes.c.id == choices.c.class_id)
    )
    with database.reading() as connection:
        return {row.number: row for row in connection.execute(query.order_by(events.c.number))}


def last_labels(log, numbers):
    """Of these events, each case's last if that is a label, in their order."""
    last = {log[number].case_id: number for number in numbers if number in log}
    return [number for number in numbers if number in last.values() and log[number].label]


@dataclass
class Life:
    """A model that learns these events, and then the log after `horizon`, unless that is None."""

    changes: dict
    first: list = field(default_factory=list)
    horizon: int | None = 0

    def outcome(self, log, through):
        """Its scores once it has the log up to that event, and the events that it has used."""
        followed = [] if self.horizon is None else [number for number in log if self.horizon < number <= through]
        numbers = self.first + followed
        training = Training(Classifier(Settings.of("fast", self.changes)))
        steps = Driver(training).run(_entry(log.get(number)) for number in numbers)
        used = sum(step.entries for step in steps if isinstance(step, Updated))
        return [prediction.scores for prediction in training.classifier.predict(PROBES)], numbers[:used]


def _entry(event):
    if event is None or event.kind == "flush":
        return Flush()
    if not event.label:
        return Withdrawal(event.public_id)
    if event.split == "test":
        return HeldOut()
    return Example(event.text, event.label, id=event.public_id, period=event.period)
