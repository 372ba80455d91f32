"""What a report and a decision bring along stays with the case, and goes with it."""

import sqlite3
from pathlib import Path

import pytest
from sqlalchemy import select

from app.database.backup import back_up, restore
from app.database.opening import locate, open_database
from app.database.tables import metadata
from tests.app.desk.tab import Tab
from tests.corpus import labels
from tests.servers import Client

PARTICULARS = {
    "link": "https://forum.example/LINKMARK",
    "context": "Vorher schrieb jemand: CONTEXTMARK",
    "details": {"platform": "Forum", "NAMEMARK": 'Jürgen "DETAILMARK"'},
    "urgent": True,
}
REPORT = {"id": "r", "text": "TEXTMARK roses", "occurred_at": "2024-03-01T10:00:00Z", **PARTICULARS}
MARKS = "TEXTMARK", "LINKMARK", "CONTEXTMARK", "NAMEMARK", "DETAILMARK", "NOTEMARK", "OPINIONMARK", "SETTLEMARK"


def marked_case(service):
    service.post("/reports", json=REPORT).raise_for_status()
    service.label([{"id": "r", "text": REPORT["text"], "label": "garden", "officer": "anna", "note": "NOTEMARK"}])
    opinion = {"label": "kitchen", "officer": "bert", "note": "OPINIONMARK"}
    service.post("/labels/r/opinions", json=opinion).raise_for_status()
    service.post("/labels/r/settle", json={"label": "kitchen", "note": "SETTLEMARK"}).raise_for_status()


def found(service, path, q):
    return [each["id"] for each in service.get(path, params={"q": q}).raise_for_status().json()["items"]]


@pytest.mark.parametrize("through", ["desk", "api"])
def test_they_stay_with_the_case(start, database_url, through):
    service = start(database_url, trainer=False)
    service.post("/reports", json={"items": [REPORT, {"id": "bare", "text": "butter"}]}).raise_for_status()
    searches = "linkmark", "contextmark", 'JÜRGEN "detail'
    assert [found(service, "/reports", q) for q in searches] == [["r"]] * 3
    assert service.get("/reports").json()["items"][0].items() >= REPORT.items()
    if through == "desk":
        shown = Tab(service, "a").next()
        assert shown.items() >= REPORT.items()
        Tab(service, "a").decide(shown, "garden", note=" Threatens. ").raise_for_status()
    else:
        service.label([{"id": "r", "text": REPORT["text"], "label": "garden", "note": "Threatens."}])
    service.label([{"id": "bare", "text": "butter", "label": "kitchen"}])

    case, bare = service.get("/labels").json()["items"]
    assert case.items() >= (REPORT | {"note": "Threatens.", "period": "2024-03"}).items()
    assert not bare.keys() & {*PARTICULARS, "note", "review", "copy_of", "model_version"}
    assert [found(service, "/labels", q) for q in (*searches, "threatens")] == [["r"]] * 4


def test_a_note_can_follow_its_decision_and_is_not_stored_twice(start):
    service, row = start(trainer=False), labels(1)[0]
    sent = [row | {"note": "first"}, row | {"note": "first"}, row | {"note": "second", "officer": "bert"}, row]
    assert [service.label([each])[0]["status"] for each in sent] == ["queued", *["duplicate"] * 3]
    service.label([row | {"label": "kitchen", "officer": "careless", "note": "third"}])
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()

    case = service.get("/labels/0-0").json()
    notes = [[note["text"] for note in event.get("notes", [])] for event in case["history"]]
    assert (case["note"], notes) == ("second", [[], ["third"], ["first", "second"]])
    assert [each["action"] for each in service.get("/audit").json()["items"]].count("added a note") == 1


def test_the_case_tells_what_was_suggested_and_by_which_version(start):
    service = start(settings={"blind_share": 0})
    service.label(labels(20))
    version = service.settled()["model_version"]
    service.post("/reports", json={"id": "r", "text": "roses and tulips"}).raise_for_status()
    Tab(service, "a").decide(Tab(service, "a").next(), "kitchen").raise_for_status()
    service.label([{"id": "r", "text": "roses and tulips", "label": "music"}])
    first, second = service.get("/labels/r").json()["history"]
    assert (first["suggested"], first["model_version"], "suggested" in second) == ("garden", version, False)


@pytest.mark.parametrize(
    ("path", "field", "value"),
    [
        ("/reports", "context", "x" * 20_001),
        ("/reports", "occurred_at", "2999-01-01"),
        ("/reports", "details", {str(number): "x" for number in range(21)}),
        ("/reports", "details", {"author": "x" * 1001}),
        ("/reports", "details", {" ": "x"}),
        ("/reports", "details", {"author": ["x"]}),
        ("/label", "note", "x" * 2001),
    ],
    ids=lambda value: str(value)[:14],
)
def test_what_is_past_a_limit_is_refused_by_name(start, path, field, value):
    service = start(trainer=False)
    refusal = service.post(path, json={"text": "roses", field: value} | ({"label": "a"} if path == "/label" else {}))
    assert (refusal.status_code, field in refusal.json()["detail"]) == (422, True)


@pytest.mark.parametrize("by", ["request", "retention"])
def test_after_an_erasure_no_mark_is_in_any_file_of_the_data_folder(start, by):
    service = start()
    service.label(labels(30))
    marked_case(service)
    service.settled(flush=True)

    def traces():
        files = b"".join(file.read_bytes() for file in Path(service.database.engine.url.database).parent.iterdir())
        return [mark for mark in MARKS if mark.encode() in files]

    assert traces() == list(MARKS)
    if by == "request":
        service.delete("/labels/r").raise_for_status()
    else:
        service.put("/retention", json={"days": 30}).raise_for_status()
        assert service.post("/retention/run").json()["cases"] == 1
    service.settled()
    assert traces() == []
    assert not service.get("/labels/r").json().keys() & {*PARTICULARS, "opinions", "review", "confirmations", "note"}


def test_a_backup_has_them_and_an_erasure_leaves_them_in_no_table(start, postgres, tmp_path):
    service, url = start(trainer=False), postgres.new_database()
    marked_case(service)
    back_up(service.database, tmp_path / "backup")
    assert sqlite3.connect(tmp_path / "backup").execute("SELECT count(*) FROM opinions").fetchone() == (2,)
    restore(tmp_path / "backup", open_database(locate(tmp_path, url)))
    copy = start(url, trainer=False)
    assert copy.get("/labels/r").json() == service.get("/labels/r").json()
    assert found(copy, "/labels", "jürgen") == ["r"]

    copy.delete("/labels/r").raise_for_status()
    with copy.database.reading() as connection:
        rows = {name: connection.execute(select(table)).all() for name, table in metadata.tables.items()}
    assert [mark for mark in MARKS if mark in repr([tuple(row) for own in rows.values() for row in own])] == []
    assert [rows[name] for name in ("notes", "opinions", "reviews", "doubts")] == [[]] * 4


def test_each_repeat_in_a_batch_fills_in(start):
    service, report = start(trainer=False), {"id": "a", "text": "roses"}
    items = [report, report | {"urgent": True, "context": "above"}, report | {"context": "below"}]
    service.post("/reports", json={"items": items}).raise_for_status()
    [stored] = service.get("/reports").json()["items"]
    assert (stored["urgent"], stored["context"]) == (True, "above")


def test_a_repeat_fills_in_what_a_waiting_report_lacks_but_only_for_its_sender(start, database_url):
    service = start(database_url, trainer=False)
    sender, other, admin = (
        Client(service.url, service.new_key(*each)) for each in [("client", "a"), ("client", "b"), ("admin",)]
    )
    sender.post("/reports", json={"id": "r", "text": REPORT["text"], "context": "first"}).raise_for_status()
    for client, gained in (other, {"link": None}), (sender, PARTICULARS):
        assert client.post("/reports", json=REPORT).json()["status"] == "duplicate"
        assert admin.get("/reports").json()["items"][0].items() >= (gained | {"context": "first"}).items()
