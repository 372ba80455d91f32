"""When opinions are in conflict with a label, and keeping that true as labels, opinions and classes change."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select

from app.database.batches import batches, rows_in
from app.database.tables import cases, reviews
from app.labels.answering import same_answer
from app.labels.choices import Choices, read_choices
from app.labels.form import Form
from app.labels.opinions import Review, ReviewState, read_opinions, read_reviews, write_reviews

_JUDGED = "agreed", "conflict"


def differ(first: Choices, second: Choices) -> bool:
    """On a question that both answer."""
    return not all(same_answer(first[id], second[id]) for id in first.keys() & second.keys())


def reconsider_reviews(connection: Connection, form: Form, case_ids: Iterable[int]) -> None:
    """After these cases' labels or opinions have changed. What waits or is settled stays so."""
    found = {id: review for id, review in read_reviews(connection, case_ids).items() if review.state in _JUDGED}
    stored = read_opinions(connection, found)
    last_events = dict(rows_in(connection, select(*cases.c["id", "last_event"]), cases.c.id, found))
    labels, changed, ended = read_choices(connection, last_events.values()), {}, []
    for id, review in found.items():
        standing = [form.merged(each.choices) for each in stored[id] if not each.withdrawn]
        if (state := _state(review, form.merged(labels[last_events[id]]), standing)) is None:
            ended.append(id)
        elif state != review.state:
            changed[id] = review._replace(state=state)
    write_reviews(connection, changed)
    for batch in batches(ended):
        connection.execute(reviews.delete().where(reviews.c.case_id.in_(batch)))


def reconsider_conflicts(connection: Connection) -> None:
    """After a merge of classes, which can only end some."""
    in_conflict = connection.scalars(select(reviews.c.case_id).where(reviews.c.state == "conflict")).all()
    reconsider_reviews(connection, Form(connection), in_conflict)


def _state(review: Review, label: Choices, opinions: Sequence[Choices]) -> ReviewState | None:
    """A conflict lasts while any opinion is against the label, and begins once another answer has as many."""
    against = [each for each in opinions if differ(label, each)]
    rival = max((sum(not differ(each, other) for other in against) for each in against), default=0)
    if against and (review.state == "conflict" or rival >= len(opinions) - len(against)):
        return "conflict"
    if len(opinions) > 1:
        return "agreed"
    if review.origin != "import":
        return "waiting"
    return None if opinions else "conflict"  # The label is the majority of annotators who are all withdrawn.
