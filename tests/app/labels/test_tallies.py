"""What is read from the tallies and the indexes equals what a walk through all cases finds."""

import gzip
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from app.access.roles import COMMAND_LINE
from app.database.opening import FILE_NAME, locate, open_database
from app.database.tables import cases, choices, classes, events, tallies
from app.erasure.erasing import Erasure, Targets
from app.errors import ServiceError
from app.labels.class_changes import merge_classes, summarise_classes
from app.labels.dates import NewDate, change_date_of
from app.labels.form import Form
from app.labels.history import Search, list_officers, list_periods, search_cases
from app.labels.intake import submit
from app.labels.schemas import Label
from app.labels.tallies import count_labelled
from app.labels.withdrawal import Withdrawal, withdraw_case, withdraw_labels
from app.settings import LabelRules

RULES = LabelRules()
CASES = (
    select(cases, func.coalesce(classes.c.merged_into, classes.c.id).label("class_id"))
    .outerjoin_from(cases, choices, choices.c.event == cases.c.last_event)
    .outerjoin(classes, classes.c.id == choices.c.class_id)
)

ids, names, officers = (st.sampled_from(each) for each in ("abcdef", "xyz", ["ann", "Ann", "bo"]))
dates = st.builds(datetime, st.just(2024), st.integers(1, 3), st.integers(1, 28), tzinfo=st.just(UTC))
periods = st.sampled_from([None, None, "pilot"])
labels = st.builds(
    lambda id, **fields: Label(id=id, text=f"text {id}", **fields),
    id=ids,
    label=names,
    officer=officers,
    occurred_at=dates,
    period=periods,
    split=st.sampled_from(["train", "test"]),
)


def step(change, *arguments):
    return st.tuples(st.just(change), st.tuples(*arguments))


def erase(connection, caller, ids):
    Erasure(connection, Targets(cases=ids)).carry_out(caller)


sending = step(submit, st.lists(labels, min_size=1, max_size=6), st.just(RULES))
changes = st.one_of(
    sending,
    step(withdraw_case, ids),
    step(withdraw_labels, st.builds(Withdrawal, officer=officers)),
    step(erase, st.lists(ids, min_size=1, max_size=2)),
    step(merge_classes, names, names),
    step(change_date_of, ids, st.builds(NewDate, dates, periods), st.just(RULES)),
)


def assert_tallies_equal_a_recount(connection):
    labelled = connection.execute(CASES.where(cases.c.status == "labelled")).all()
    stored = {tuple(key): count for *key, count in connection.execute(select(tallies))}
    keys = ((*kind, case.split, case.period) for case in labelled for kind in [(0, 0), (1, 0), (1, case.class_id)])
    assert stored == dict(Counter(keys))


def assert_history_equals_a_walk(connection):
    everything = connection.execute(CASES.order_by(cases.c.last_event)).all()
    given_labels = connection.execute(select(events, choices.c.class_id).join_from(events, choices)).all()
    known = Form(connection).first.classes
    for label, period, split in product([None, "x"], [None, "2024-01"], [None, "test"]):
        found = search_cases(connection, Search(label=label, period=period, split=split))
        expected = [
            case.public_id
            for case in everything
            if case.class_id and (not label or case.class_id == known.find(label))
            if period in {None, case.period} and split in {None, case.split}
        ]
        assert ([case.id for case in found.items], found.total) == (expected, len(expected))
    anns = {event.case_id for event in given_labels if event.officer.lower() == "ann"}
    assert search_cases(connection, Search(officer="ANN")).total == sum(
        case.id in anns for case in everything if case.class_id
    )
    assert sorted(list_officers(connection)) == sorted({event.officer for event in given_labels})
    newest = dict(sorted((case.period, case.occurred_at) for case in everything if case.period))
    listed = list_periods(connection)
    assert sorted(listed) == list(newest)
    assert [newest[period] for period in listed] == sorted(newest.values(), reverse=True)
    standing = {known.name(event.class_id): 0 for event in given_labels if not event.withdrawn}
    counts = Counter(known.name(case.class_id) for case in everything if case.class_id)
    assert {each.name: each.cases for each in summarise_classes(connection, RULES).items} == standing | counts


def test_counts_and_choices_follow_every_change(database_url):
    database = open_database(locate(Path(), database_url))

    @settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])
    @given(sending, st.lists(changes, min_size=4, max_size=12))
    def check(first, others):
        with database.writing() as connection:
            for change, arguments in first, *others:
                with suppress(ServiceError), connection.begin_nested():
                    change(connection, COMMAND_LINE, *arguments)
                assert_tallies_equal_a_recount(connection)
            assert_history_equals_a_walk(connection)
            connection.rollback()

    check()
    database.close()


def test_an_upgrade_counts_the_cases_that_are_there(tmp_path):
    packed = Path(__file__).parents[2] / "releases" / "1.0" / f"{FILE_NAME}.gz"
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(packed.read_bytes()))
    with open_database(locate(tmp_path, None)).reading() as connection:
        assert count_labelled(connection)
        assert_tallies_equal_a_recount(connection)
