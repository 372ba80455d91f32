"""The trainer and the search are driven by hand, on a clock of the test's own."""

import gc
import threading

import pytest
from sqlalchemy import event, select

from app.database.lease import Lease
from app.database.tables import cases, doubts, questions
from app.training import doubt_search as scheduling
from app.training import judging
from app.training.doubt_search import DoubtSearch
from app.training.trainer import Trainer
from app.versions.settings import adopt_rules
from cl_engine.evaluation.folds import Folds
from cl_engine.features.encoder import Encoder
from tests.corpus import FORM, answered, labels

OTHER = {"garden": "kitchen", "kitchen": "garden"}
LONG_AFTER = 10_000


class Office:
    def __init__(self, service, monkeypatch):
        self.service, self.database, loader = service, service.database, service.service.loader
        self.lease = Lease(self.database, 600)
        self.lease.renew()
        self.trainer = Trainer(self.database, self.lease, loader, adopt_rules(self.database, service.service.settings))
        self.search, self.now = DoubtSearch(self.database, self.lease, loader), 0.0
        monkeypatch.setattr(scheduling, "time", self)

    def monotonic(self):
        """Each look takes a while, so that a slice is one step."""
        self.now += scheduling.SLICE_SECONDS * 1.01
        return self.now

    def learn(self, rows=()):
        self.service.label(list(rows))
        self.trainer.learn()
        self.trainer.build()

    def works_after(self, seconds):
        self.search.work()
        self.now += seconds
        return self.search.work()

    def finish(self):
        while self.search.work():
            pass

    def search_all(self):
        self.works_after(LONG_AFTER)
        self.finish()
        return self.probabilities()

    def search_until_it_stores(self):
        assert self.works_after(LONG_AFTER)
        while not self.probabilities():
            assert self.search.work()

    def probabilities(self, key="label"):
        """By the cases' ids, the most doubtful first."""
        query = select(cases.c.public_id, doubts.c.probability).join_from(doubts, cases).join(questions)
        with self.database.reading() as connection:
            return dict(connection.execute(query.where(questions.c.key == key).order_by(doubts.c.probability)).all())

    def statements_of_a_call(self):
        seen = []

        def note(connection, cursor, statement, *_):
            if threading.current_thread() is threading.main_thread() and not statement.startswith("BEGIN"):
                seen.append(statement)

        event.listen(self.database.engine, "before_cursor_execute", note)
        assert not self.search.work()
        event.remove(self.database.engine, "before_cursor_execute", note)
        return len(seen)


@pytest.fixture
def open_office(start, monkeypatch):
    return lambda *arguments: Office(start(*arguments, trainer=False), monkeypatch)


@pytest.fixture
def office(open_office):
    """It has learned 120 labels."""
    office = open_office()
    office.learn(labels(120, split="train"))
    return office


def flipped(rows):
    return [row | {"label": OTHER[row["label"]]} for row in rows]


def ids(rows):
    return {row["id"] for row in rows}


def passes_in_memory():
    gc.collect()
    return sum(type(each) is Folds for each in gc.get_objects())


def test_wrong_labels_are_listed_first_with_the_models_answer(open_office, database_url):
    office = open_office(database_url)
    wrong = flipped(labels(2, seed=1, split="train") + labels(2, seed=2, split="test"))
    office.learn(labels(150) + wrong)
    office.search_all()
    listed = office.service.get("/labels", params={"order": "doubtful", "limit": 4}).raise_for_status().json()
    assert (listed["total"], listed["unjudged"]) == (154, 0)
    assert {each["id"]: each["doubt"]["answer"] for each in listed["items"]} == {
        row["id"]: OTHER[row["label"]] for row in wrong
    }


def test_each_question_of_a_form_is_judged(open_office):
    office, rows = open_office(), answered(240)
    office.service.put("/form", json=FORM).raise_for_status()
    forgetful = next(row for row in rows[100:] if len(row["answers"]["days"]) == 2)
    forgetful["answers"]["days"] = []
    office.learn(rows)
    office.search_all()
    for key in "topic", "days", "mood":
        assert office.probabilities(key).keys() == ids(row for row in rows if key in row["answers"])
    assert next(iter(office.probabilities("days"))) == forgetful["id"]


def test_it_reads_the_embeddings_that_the_trainer_has_cached(open_office, tiny_encoder, monkeypatch):
    office, plain, encoded = open_office(None, "balanced", {"encoder": tiny_encoder}), open_office(), []
    for each in office, plain:
        each.learn(labels(120))
    without_embeddings, encode = plain.search_all(), Encoder.__call__
    monkeypatch.setattr(scheduling, "time", office)
    monkeypatch.setattr(Encoder, "__call__", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    found = office.search_all()
    assert (len(found), encoded) == (120, [])
    assert found != without_embeddings


def test_nothing_is_judged_below_a_hundred_labels(open_office):
    office, rows = open_office(), labels(100)
    office.learn(rows[:99])
    assert office.search_all() == {}
    office.learn(rows[99:])
    assert len(office.search_all()) == 100


def test_a_confirmation_stays_and_what_changes_meanwhile_is_left_out(open_office, database_url):
    office, rows = open_office(database_url), labels(120)
    office.learn(rows)
    office.search_until_it_stores()
    confirmed, corrected = [row for row in rows if row["id"] not in office.probabilities()][:2]
    office.service.post(f"/labels/{confirmed['id']}/confirm").raise_for_status()
    office.service.label(flipped([corrected]))
    office.finish()
    assert office.probabilities().keys() == ids(rows) - {corrected["id"]}
    found = office.search_all()
    assert found.pop(confirmed["id"]) is None
    assert min(found, key=found.get) == corrected["id"]


def test_a_label_is_judged_again_when_its_confirmation_is_taken_back(office):
    before = office.search_all()
    office.service.post("/labels/0-7/confirm").raise_for_status()
    office.service.post("/labels/0-7/confirm", json={"confirmed": False}).raise_for_status()
    assert "0-7" not in office.probabilities()
    assert office.search_all() == before


def test_it_waits_for_quiet_but_not_for_ever(office):
    assert not office.works_after(scheduling.QUIET_SECONDS / 2)
    started = office.now
    for seed in range(1, 100):
        office.learn(labels(1, seed=seed))
        if office.works_after(scheduling.QUIET_SECONDS / 2):
            break
    assert office.now - started == pytest.approx(scheduling.LONGEST_WAIT_SECONDS, abs=5)
    seed = 100
    while office.search.work():
        office.learn(labels(1, seed=(seed := seed + 1)))
    assert office.probabilities().keys() >= ids(labels(120))


def test_it_stands_aside_while_the_trainer_has_work(office):
    assert office.works_after(LONG_AFTER)
    office.service.label(labels(9, seed=1))
    assert office.search.work()
    office.service.label(labels(1, seed=2))
    assert not office.works_after(LONG_AFTER)
    office.learn()
    assert office.search.work()
    for order in {}, {"candidate": True}:
        office.service.post("/rebuild", json=order).raise_for_status()
        assert not office.works_after(LONG_AFTER)
        office.learn()
        assert office.works_after(LONG_AFTER)


def test_labels_that_wait_in_a_pause_are_judged(office):
    office.service.post("/learning/pause").raise_for_status()
    office.learn(labels(30, seed=1))
    assert len(office.search_all()) == 150


def test_it_rests_after_a_search_unless_many_labels_come(office):
    office.search_all()
    office.learn(labels(1, seed=1))
    assert not office.works_after(2 * scheduling.QUIET_SECONDS)
    assert len(office.search_all()) == 121
    office.learn(labels(scheduling.MANY_EVENTS, seed=2, split="test"))
    assert office.works_after(2 * scheduling.QUIET_SECONDS)


def test_with_nothing_to_do_it_asks_one_query_and_holds_nothing(office):
    office.learn(labels(1, ["music"], seed=1))  # Alone in its class, it can never be judged.
    office.search_until_it_stores()
    assert passes_in_memory() == 1
    office.finish()
    office.now += LONG_AFTER
    assert (len(office.probabilities()), office.statements_of_a_call(), passes_in_memory()) == (120, 1, 0)


def test_an_answer_that_cannot_be_judged_causes_no_pass_until_labels_change(office):
    office.learn(labels(1, ["music"], seed=1))
    office.search_all()
    office.service.post("/labels/0-7/confirm").raise_for_status()
    office.service.post("/labels/0-7/confirm", json={"confirmed": False}).raise_for_status()
    assert "0-7" in office.search_all()
    office.service.get("/export").raise_for_status()
    office.service.post("/labels/0-8/confirm").raise_for_status()
    assert not office.works_after(LONG_AFTER)
    office.learn(labels(1, seed=2))
    assert office.works_after(LONG_AFTER)


@pytest.mark.parametrize("searches", [True, False])
def test_a_setting_turns_it_off(start, searches):
    before = set(threading.enumerate())
    start(settings={"search_doubtful": searches})
    assert ("DoubtSearch.work" in {each.name for each in set(threading.enumerate()) - before}) == searches


def test_passes_are_bounded_and_get_past_cases_that_cannot_be_judged(open_office, database_url, monkeypatch):
    monkeypatch.setattr(judging, "MOST_CASES", 200)
    monkeypatch.setattr(judging, "ENOUGH_UNJUDGED", 50)
    monkeypatch.setattr(judging, "SCANNED_AT_ONCE", 20)
    office, sizes, judge = open_office(database_url), [], Folds.judge
    monkeypatch.setattr(Folds, "judge", lambda self: sizes.append(len(self._members)) or judge(self))
    rows = labels(160, split="train") + labels(110, seed=1, split="test")
    office.learn(rows + labels(60, ["music"], seed=2, split="test"))
    assert len(office.search_all()) < len(rows) and sizes == [200]
    assert not office.works_after(2 * scheduling.QUIET_SECONDS)  # It rests between passes.
    for _ in range(6):
        office.search_all()
    assert office.probabilities().keys() == ids(rows)
    assert set(sizes) == {200} and 1 < len(sizes) < 7


def test_an_erasure_drops_the_pass(office):
    office.search_until_it_stores()
    stored = office.probabilities()
    erased = next(iter(stored))
    office.service.delete(f"/labels/{erased}").raise_for_status()
    assert not office.search.work()
    assert (passes_in_memory(), office.probabilities().keys()) == (0, stored.keys() - {erased})
    office.learn()
    assert office.search_all().keys() == ids(labels(120)) - {erased}


def test_a_merge_within_a_slice_stores_nothing_more(office):
    steps = judging.Judging(office.database, office.lease, office.service.service.loader, rebuild=0).steps(anew=False)
    office.service.post("/classes/merge", json={"name": "kitchen", "into": "garden"}).raise_for_status()
    with pytest.raises(judging.Outdated):
        list(steps)
    assert office.probabilities() == {}


def test_a_withdrawal_has_the_other_labels_judged_anew(office):
    office.learn(flipped(labels(400, seed=1, split="train", officer="mallory")))
    assert office.search_all()["0-0"] < 0.5
    office.service.post("/withdrawals", json={"officer": "mallory"}).raise_for_status()
    office.learn()
    found = office.search_all()
    assert found.keys() == ids(labels(120))
    assert min(found.values()) > 0.5


def test_only_the_holder_of_the_lease_stores(office):
    assert office.works_after(LONG_AFTER)
    Lease(office.database, 600, seize=True).renew()
    office.finish()
    assert (office.probabilities(), passes_in_memory()) == ({}, 0)
    office.lease.renew()
    assert office.statements_of_a_call() == 0


def test_a_failed_search_is_tried_again_after_a_while(office, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Folds, "judge", lambda self: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            office.search_all()
    assert not office.works_after(2 * scheduling.QUIET_SECONDS)
    assert len(office.search_all()) == 120
