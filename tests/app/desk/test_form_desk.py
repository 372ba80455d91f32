"""The desk's calls with a form, for reports and for earlier cases that lack an answer."""

from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import event, select

from app.database.tables import cases, events
from app.desk import gaps
from tests.app.desk.steps import answers_of, learned, with_question
from tests.app.desk.tab import Tab
from tests.app.desk.test_desk import send
from tests.corpus import DAYS, FORM, MOODS, answered, labels

TEXT = "roses tulips compost monday wonderful"
WHOLE = {"topic": "garden", "days": ["monday"], "mood": "glad"}
TOOLS = {"key": "tools", "kind": "many", "when": {"topic": ["garden"]}}


class FormTab(Tab):
    """Given a key, it works on the earlier cases that lack that answer."""

    def __init__(self, client, name, key=None):
        super().__init__(client, name)
        self.ids = {each["key"]: each["id"] for each in client.get("/desk/form").json()["questions"]}
        self.question = self.ids.get(key)

    def call(self, verb, **body):
        return super().call(verb, question=self.question, **body)

    def decide(self, report, answers):
        return self.call("decide", number=report["number"], event=report["event"], answers=answers)

    def suggested(self, report):
        return {key: each["answer"] for key, id in self.ids.items() if (each := report["suggestions"].get(str(id)))}


def agreement(service, key, side):
    service.settled(flush=True)
    found = service.get("/metrics", params={"question": key}).json()["agreement"][side]
    return found["decisions"], found["agreed"]


def test_what_was_suggested_is_recorded_for_each_question_and_a_repeat_is_stored_once(with_form, database_url):
    service = learned(with_form(database_url, settings={"blind_share": 0}))
    send(service, [TEXT])
    tab = FormTab(service, "tab")
    report = tab.next()
    assert tab.suggested(report) == WHOLE
    assert tab.decide(report, {}).json()["code"] == tab.decide(report, {"days": None}).json()["code"] == "no_answer"
    assert tab.decide(report, WHOLE | {"topic": "kitchen"}).json()["code"] == "does_not_apply"

    given = WHOLE | {"days": [], "mood": "cross"}
    first = tab.decide(report, given).raise_for_status()
    assert tab.decide(report, given).json() == first.json()
    assert tab.decide(report, WHOLE).json()["code"] == "answers_changed"
    assert [step["answers"] for step in service.get("/labels/r0").json()["history"]] == [given]
    shown = [service.get("/labels/r0", params={"question": key}).json()["suggested"] for key in WHOLE]
    assert shown == ["garden", "monday", "glad"]
    assert [agreement(service, key, "shown") for key in WHOLE] == [(1, 1), (1, 0), (1, 0)]

    tab.undo(report, first).raise_for_status()
    assert service.get("/labels/r0").json()["answers"] == {}


def test_a_blind_report_or_case_is_blind_for_all_questions(with_form):
    service = learned(with_form(settings={"blind_share": 1}))
    send(service, [answered(1)[0]["text"]])
    tab, later = FormTab(service, "tab"), FormTab(service, "tab", "mood")
    report = tab.next()
    assert report["blind"] and report["decided_before"]
    assert not any(name in str(report | {"text": ""}) for name in ("garden", "kitchen", *DAYS, *MOODS))
    tab.decide(report, {"topic": "garden", "days": []}).raise_for_status()

    case = later.next()
    assert case["blind"] and not any(name in str(case) for name in MOODS)
    given = later.decide(case, {"mood": "glad"})
    assert [agreement(service, key, "blind")[0] for key in WHOLE] == [1, 1, 1]
    later.undo(case, given).raise_for_status()
    later.decide(later.next(), {"mood": "cross"}).raise_for_status()
    with service.database.reading() as connection:  # The model may have learned the first try.
        last = select(events.c["suggestions", "blind"]).order_by(events.c.number.desc())
        assert connection.execute(last).first() == (None, False)


def test_no_class_is_suggested_that_the_form_has_dropped(with_form):
    service = learned(with_form(settings={"blind_share": 0}))
    topic, days, mood = FORM["questions"]
    narrower = [topic, days | {"classes": ["friday"]}, mood | {"classes": ["cross"]}]
    service.put("/form", json={"questions": narrower}).raise_for_status()
    send(service, [TEXT])
    tab = FormTab(service, "tab")
    assert tab.suggested(tab.next()) == {"topic": "garden", "days": [], "mood": "cross"}


def test_officers_share_the_cases_to_which_a_new_question_applies(with_form, start, database_url, monkeypatch):
    monkeypatch.setattr(gaps, "WINDOW", 6)
    servers = [with_form(database_url, trainer=False), start(database_url, trainer=False)]
    rows = answered(40)
    servers[0].label(rows)
    with_question(servers[0], TOOLS)
    assert FormTab(servers[0], "tab", "tools").overview().items() >= {"waiting": 6, "more_waiting": True}.items()

    def work(number):
        tab, seen = FormTab(servers[number % 2], f"tab {number}", "tools"), []
        while case := tab.next():
            seen.append(case["id"])
            tab.decide(case, {"tools": ["spade"]}).raise_for_status()
        return seen

    with ThreadPoolExecutor(4) as pool:
        seen = [id for own in pool.map(work, range(4)) for id in own]
    garden = [row["id"] for row in rows if row["answers"]["topic"] == "garden"]
    assert sorted(seen) == sorted(garden)
    added = {id: {"tools": ["spade"]} for id in garden}
    assert answers_of(servers[0]) == {row["id"]: row["answers"] | added.get(row["id"], {}) for row in rows}


def test_an_earlier_case_is_skipped_answered_once_and_undone(with_form, database_url):
    service = with_form(database_url, trainer=False)
    rows = answered(4)
    service.label(rows)
    with_question(service, TOOLS)
    mine, theirs = FormTab(service, "mine", "tools"), FormTab(service, "theirs", "tools")
    newest = mine.next()
    assert (newest["id"], newest["answers"], newest["decided_before"]) == ("0-2", rows[2]["answers"], False)
    case = mine.next(skipped=[newest["number"]])
    assert (case["id"], theirs.next()["id"]) == ("0-0", "0-2")
    assert mine.decide(newest, {"tools": []}).json()["code"] == "case_taken"
    assert mine.decide(case, {"tools": [], "days": []}).json()["code"] == "only_this_question"

    first = mine.decide(case, {"tools": []}).raise_for_status()
    assert mine.decide(case, {"tools": []}).json() == first.json()
    assert [mine.undo(case, first).status_code for _ in range(2)] == [204, 204]
    history = service.get("/labels/0-0").json()["history"]
    assert [step["answers"] for step in history] == [rows[0]["answers"] | more for more in ({}, {"tools": []}, {})]

    seat = theirs.call("next", again=newest["number"]).json()["seat"]
    service.post("/desk/leave", json={"seat": seat}).raise_for_status()
    assert mine.next()["id"] == "0-2"
    assert service.put("/form", json=FORM).status_code == 200  # The undone answer does not keep its question.


def test_the_pile_follows_corrections_merges_erasures_and_the_form(with_form):
    service = with_form(trainer=False)
    rows = answered(4)
    service.label(rows)
    with_question(service, TOOLS)
    tab = FormTab(service, "tab", "tools")
    case = tab.next()
    service.label([rows[2] | {"answers": {"topic": "kitchen"}}])
    assert tab.decide(case, {"tools": []}).json()["code"] == "answer_not_needed"
    assert tab.overview()["waiting"] == 1
    service.post("/classes/merge", json={"name": "kitchen", "into": "garden"}).raise_for_status()
    assert tab.overview()["waiting"] == 4

    case = tab.next()
    service.delete(f"/labels/{case['id']}").raise_for_status()
    assert tab.decide(case, {"tools": []}).json()["code"] == "case_erased_meanwhile"
    with service.database.reading() as connection:
        assert connection.scalar(select(cases.c.claimed_by).where(cases.c.id == case["number"])) is None
    case = tab.next()
    with_question(service, TOOLS | {"retired": True})
    assert tab.decide(case, {"tools": []}).json()["code"] == "question_not_asked"
    assert tab.next() is None


def test_cases_that_likely_have_a_class_come_before_those_with_none(with_form):
    service = learned(with_form())
    rows = [row | {"answers": {"topic": row.pop("label")}} for row in labels(12, seed=1)]
    for number in 2, 7:
        rows[number]["text"] += " friday"
    service.label(rows)
    tab = FormTab(service, "tab", "days")
    first = tab.next(order="applying")
    assert {first["id"], tab.next(order="applying", skipped=[first["number"]])["id"]} == {"1-2", "1-7"}


def test_the_work_for_a_screen_does_not_grow_with_the_cases(with_form, monkeypatch):
    monkeypatch.setattr(gaps, "WINDOW", 10)

    def steps_of_sqlite(others):
        """The cases that lack the answer are the oldest, so a search from the newest would pass all the others."""
        service, steps = with_form(trainer=False), []
        service.label(answered(12) + [row for row in answered(others, seed=1) if "mood" not in row["answers"]])
        with_question(service, TOOLS)
        tab = FormTab(service, "tab", "tools")
        tab.decide(tab.next(), {"tools": []}).raise_for_status()

        @event.listens_for(service.database.engine, "before_cursor_execute")
        def count(connection, cursor, statement, *_):
            is_search = "NOT (EXISTS" in statement
            cursor.connection.set_progress_handler((lambda: steps.append(1)) if is_search else None, 1)

        tab.decide(tab.next(), {"tools": []}).raise_for_status()
        return len(steps)

    assert 0 < steps_of_sqlite(1000) < 1.2 * steps_of_sqlite(20)
