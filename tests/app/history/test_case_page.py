"""The page for one case, which an office prints."""

import html
import re

from playwright.sync_api import expect
from sqlalchemy import select

from app.database.tables import audit
from tests.app.automation.office import choose, report, taught
from tests.app.history.steps import FIXED, PARTICULARS, doubt, fits, history, in_conflict, signed_in
from tests.browser import MARKUP, serious_faults
from tests.corpus import labels
from tests.receiver import Receiver

TIME = r"\w{3} \d+, \d{4}, \d+:\d\d:\d\d [AP]M UTC"


def read(service, id, section=None, headers=None, **query):
    """The words of the page or of one section, with TIME for each time."""
    page = service.get("/case", params={"id": id, **query}, headers=headers).raise_for_status().text
    part = re.search(f'<section id="{section}".*?</section>' if section else "<article.*</article>", page, re.DOTALL)
    words = html.unescape(re.sub("<.*?>", " ", re.sub("</?bdi.*?>", "", part[0]))) if part else ""
    return re.sub(TIME, "TIME", " ".join(words.split()))


def test_it_tells_a_case_from_its_report_to_its_settlement_and_then_its_erasure(start, database_url):
    service = start(database_url, settings=FIXED, trainer=False)
    first = {"label": "garden", "suggested": "railway", "model_version": 7, "note": "thorns"}
    fields = PARTICULARS | {"occurred_at": "2025-03-04T10:00:00+01:00"}
    in_conflict(service, "1", first, {"label": "kitchen", "note": "rose water"}, **fields)
    service.post("/labels/1/settle", json={"label": "kitchen", "note": "a recipe"}).raise_for_status()
    service.label([{"id": "1", "text": "roses", "label": "railway"}])
    doubt(service, ["1"], "garden")
    assert "has not learned it garden How likely that model finds the decision < 1%" in read(service, "1", "model")
    for body in {}, {"confirmed": False}, {}:
        service.post("/labels/1/confirm", json=body).raise_for_status()
    service.put("/holds/1").raise_for_status()

    whole = read(service, "1")
    for words in "Label railway Legal hold Yes.", "Reported text roses", fields["context"], f"{MARKUP} {MARKUP}":
        assert words in whole
    assert f"Link {fields['link']} Marked as urgent Yes Date of the case TIME Period 2025-03 Received on TIME" in whole
    assert "Mar 4, 2025, 9:00:00" in service.get("/case?id=1").text
    assert read(service, "1", "decisions") == (
        "All decisions 1. Decision Time TIME Officer ann Label garden The model's suggestion railway Model version 7 "
        "Note thorns ann, TIME "
        "2. Correction Time TIME Officer eve Label kitchen The model's suggestion none recorded "
        "Note a recipe eve, TIME "
        "3. Correction Time TIME Officer eve Label railway The model's suggestion none recorded"
    )
    assert read(service, "1", "opinions").endswith(
        "Asked for by ann Opinion 1 Time TIME Officer ann Label garden "
        "Opinion 2 Time TIME Officer bob Label kitchen Note rose water "
        "How the conflict was settled Time TIME Settled by eve Label kitchen"
    )
    assert "Checked and confirmed eve, TIME" in read(service, "1", "model")
    assert read(service, "1", "log", signed_in(service, "officer", "kim")) == ""

    service.delete("/holds/1").raise_for_status()
    service.delete("/labels/1").raise_for_status()
    erased = read(service, "1", headers=signed_in(service, "auditor", "revision"))
    assert "Status Erased." in erased and "Erased on TIME" in erased
    assert re.findall("roses|thorns|rose water|forum|thread|garden|kitchen|railway", erased) == []
    with service.database.writing() as connection:
        logged = connection.execute(select(audit).where(audit.c.subject == "1")).all()
        connection.execute(audit.insert().values(at=logged[0].at, actor="eve", action="rolled back", subject="1"))
    assert read(service, "1", "log") == " ".join(["Audit log", *(f"TIME {row.actor}: {row.action}" for row in logged)])


def test_with_a_form_it_names_each_question_and_tells_a_withdrawal_from_what_it_restores(with_form):
    service = with_form(trainer=False)
    service.label([{"id": "a", "text": "a", "answers": {"topic": "garden", "days": []}, "officer": "ann"}])
    service.label([{"id": "a", "text": "a", "answers": {"days": ["monday", "friday"]}, "officer": "bob"}])
    service.post("/withdrawals", json={"officer": "bob"}).raise_for_status()
    ann = "Time TIME Officer ann Answers What is it about?: garden days: none of these"
    assert read(service, "a", "decisions").replace(" The model's suggestion none recorded", "") == (
        f"All decisions 1. Decision {ann} "
        "2. Correction Time TIME Officer bob Answers What is it about?: garden days: monday, friday "
        f"Withdrawn since Yes 3. Earlier decision restored {ann}"
    )


def test_it_tells_an_automatic_decision_and_its_appeal_but_gives_no_waiting_audit_away(start):
    service = taught(start())
    (sure, audited), version = labels(2, seed=3), service.metrics()["model_version"]
    choose(service, 1)
    report(service, [audited])
    choose(service)
    with Receiver() as receiver:
        receiver.register(service)
        report(service, [sure])
        assert "http://127.0.0.1" in read(service, sure["id"], "deliveries")
        service.delete(f"/webhooks/{receiver.id}").raise_for_status()
    assert "Status Decided automatically" in read(service, sure["id"])
    told = rf"Automatic decision Time TIME The model's answer garden Confidence [> ]*\d+% Model version {version} "
    assert re.fullmatch(f"{told}Appeal not lodged", read(service, sure["id"], "automatic"))
    service.post(f"/reports/{sure['id']}/review").raise_for_status()
    assert "Status Waits for a decision" in read(service, sure["id"])

    for skipped in [], [1]:
        shown = service.post("/desk/next", json={"tab": "t", "skipped": skipped}).json()["report"]
    decision = {"tab": "t", "number": shown["number"], "event": shown["event"], "label": "railway"}
    service.post("/desk/decide", json=decision).raise_for_status()
    assert re.match(f"{told}Appealed on TIME", read(service, sure["id"], "automatic"))
    assert "Held back." in read(service, sure["id"], "decisions")

    officer, auditor = (signed_in(service, role, role) for role in ("officer", "auditor"))
    assert re.findall("Audit of|kitchen", read(service, audited["id"], headers=officer)) == []
    assert "took no effect. Time TIME The model's answer kitchen" in read(service, audited["id"], "automatic", auditor)
    assert "The model's answer kitchen" in read(service, audited["id"], "model", auditor)


def test_any_id_has_its_page_and_two_texts_under_one_id_are_kept_apart(start):
    service, ids = start(trainer=False), ["..", "a/../b.html", "a&id=b#c", " ü+%2F", MARKUP]
    service.post("/reports", json={"items": [{"id": id, "text": "waiting"} for id in ids]}).raise_for_status()
    for id in ids:
        assert read(service, id).startswith(f"Report {id.strip()} Status Waits for a decision")
    assert "<img" not in service.get("/case", params={"id": MARKUP}).text
    service.label([{"id": "..", "text": "other words", "label": "garden"}])
    case, namesake = read(service, ".."), read(service, "..", report=True)
    assert "other words" in case and "has the same id" in case and "Received" not in case
    assert "Reported text waiting" in namesake and "garden" not in namesake
    service.delete("/reports/a&id=b%23c").raise_for_status()
    assert "Status Erased." in read(service, "a&id=b#c") and "waiting" not in read(service, "a&id=b#c")
    assert [service.get(f"/case{query}").status_code for query in ("?id=unknown", "")] == [404, 422]


def test_history_leads_to_a_waiting_report_whose_long_text_is_printed_whole_on_a4(start, visit):
    service = start(trainer=False)
    text = "\n".join(["مرحبا بالعالم!", "x" * 400, *(f"line {number}" for number in range(300))])
    service.post("/reports", json={"id": "a/b", "text": text, **PARTICULARS}).raise_for_status()
    page = history(visit, service, fragment="q=a%2Fb", viewport={"width": 375, "height": 800})
    page.get_by_role("link", name="Look for a report").click()
    expect(page.locator("#text")).to_have_text(text)
    assert (page.locator("#injected, article a").count(), serious_faults(page), fits(page)) == (0, [], True)
    sheets = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", page.pdf(prefer_css_page_size=True))
    assert set(sheets) == {(b"594", b"841")} and len(sheets) > 300 // 50  # A sheet holds at most 50 lines.
