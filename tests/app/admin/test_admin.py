"""The admin page in a real browser."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser import MARKUP, serious_faults
from tests.corpus import labels


@pytest.fixture
def service(start):
    return start()


def admin(visit, service, key=None, **options):
    page = visit(service, key, **options)
    page.goto("/admin")
    expect(page.locator("#audit table")).to_be_visible()
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def deeds(service):
    """The audit log, without what the service records by itself at a time of its own."""
    return [entry for entry in service.get("/audit").json()["items"] if entry["actor"] != "erasure"]


def confirm(page, service, button, question, yes, outcome):
    """Cancel once by each means, which must change nothing, and then agree."""
    before, dialog = deeds(service), page.get_by_role("dialog", name=question)
    for answer in "Escape", "Enter", None:  # The focus begins on Cancel.
        press(page, button)
        expect(dialog).to_be_visible()
        assert deeds(service) == before
        page.keyboard.press(answer) if answer else dialog.get_by_role("button", name=yes).click()
        expect(dialog).to_be_hidden()
    expect(page.get_by_text(outcome)).to_be_visible()


def ids(service):
    return {case["id"] for case in service.get("/labels").json()["items"]}


def test_only_an_administrator_gets_the_page(start):
    service = start(trainer=False)
    for role, status in ("admin", 200), ("officer", 403):
        headers = {"Authorization": f"Bearer {service.new_key(role)}"}
        assert [service.get(path, headers=headers).status_code for path in ("/admin", "/admin/choices")] == [status] * 2


def test_update_pause_rollback_and_rebuild(service, visit):
    service.label(labels(63))
    first = service.settled()["model_version"]
    page = admin(visit, service, service.new_key("admin", MARKUP))
    press(page, "Update now")
    expect(page.locator("#queue")).to_contain_text("0 labels waiting")
    confirm(page, service, f"Roll back to version {first}", f"Serve version {first}?", "Roll back", "is being served")
    assert service.metrics()["model_version"] == first
    press(page, "Serve the latest version again")
    expect(page.locator("#resuming")).to_be_hidden()
    assert service.metrics()["model_version"] > first
    press(page, "Pause learning")
    expect(page.locator("#pause")).to_have_text("Resume learning")
    expect(page.locator("#update")).to_have_attribute("disabled", "")
    assert service.metrics()["trainer"]["paused"]
    press(page, "Resume learning")
    expect(page.locator("#update")).to_be_enabled()

    page.get_by_label("Settings to change").fill("update_every 7")
    press(page, "Rebuild…")
    expect(page.locator("#rebuilding")).to_contain_text("Write “update_every 7” as NAME=VALUE")
    page.get_by_label("Settings to change").fill(" update_every = 7 \n\n")
    page.get_by_label("In date order").check()
    confirm(page, service, "Rebuild…", "Relearn from 63 labels?", "Rebuild", "Asked for the rebuild")
    assert service.settled()["updates"] == 9

    expect(page.locator("#audit tbody tr").first).to_contain_text(f"{MARKUP}asked for a rebuild")
    press(page, "Older")
    expect(page.locator("#audit tbody tr").last).to_contain_text("0-0")
    expect(page.locator("#newer")).to_be_focused()  # "Older" is disabled now.
    assert page.locator("#injected").count() == 0
    assert serious_faults(page) == []


def test_withdrawing_renaming_and_merging(service, visit):
    service.label(labels(6, officer=MARKUP) + labels(9, ("garden", "kitchen", "railway"), seed=1))
    file = "\n".join(map(json.dumps, labels(4, seed=2)))
    service.post("/import", files={"file": ("old.jsonl", file)}).raise_for_status()
    page = admin(visit, service, timezone_id="Asia/Tokyo", viewport={"width": 375, "height": 700})
    press(page, "Withdraw…")
    expect(page.locator("#withdrawing")).to_contain_text("Name an officer, an import or a time span.")
    page.get_by_label("Officer").fill(MARKUP)
    confirm(page, service, "Withdraw…", "Withdraw 6 labels?", "Withdraw", "Withdrew 6 labels.")
    page.locator("#imports").select_option(index=1)
    page.get_by_label("Given from").fill("2001-01-01T09:00")
    confirm(page, service, "Withdraw…", "Withdraw 4 labels?", "Withdraw", "Withdrew 4 labels.")
    assert ids(service) == {f"1-{number}" for number in range(9)}
    assert '"since":"2001-01-01T00:00:00Z"' in service.get("/audit").json()["items"][0]["subject"]

    page.get_by_label("Class to rename").select_option("garden")
    page.get_by_label("New name").fill(MARKUP)
    press(page, "Rename")
    page.get_by_label("Class to merge").select_option(MARKUP)
    page.get_by_label("Into the class").select_option("kitchen")
    confirm(page, service, "Merge…", "Move 3 cases into another class?", "Merge", "Merged the classes.")
    classes = service.get("/classes").json()["items"]
    assert {each["name"]: each["cases"] for each in classes} == {"kitchen": 6, "railway": 3}
    assert page.locator("#injected").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_erasing_offers_the_same_text_and_respects_holds(service, visit):
    odd = "a/../b?c#d %"
    service.label([{"id": id, "text": MARKUP, "label": "x"} for id in (odd, "twin", "held")] + labels(2))
    reports = [{"id": "same", "text": f"{MARKUP}\n"}, {"id": "other", "text": "roses"}]
    service.post("/reports", json={"items": [*reports, {"id": "kept", "text": MARKUP}]}).raise_for_status()
    page = admin(visit, service)
    for id, row in ("held", "heldCase"), ("kept", "keptReport"):
        page.get_by_label("Id of the case or report to hold").fill(id)
        press(page, "Put on hold")
        expect(page.locator("#holds")).to_contain_text(row)
    for id, refusal in ("held", "on legal hold"), ("unknown", "No case has the id “unknown”"):
        page.get_by_label("Id of the case to erase").fill(id)
        press(page, "Erase the case…")
        expect(page.locator("#erasing .outcome")).to_contain_text(refusal)

    page.get_by_label("Id of the case to erase").fill(odd)
    press(page, "Erase the case…")
    page.get_by_text("Show its text").click()
    expect(page.locator("blockquote")).to_have_text(MARKUP)
    assert serious_faults(page) == []
    press(page, "Cancel")
    confirm(page, service, "Erase the case…", "Erase 1 case?", "Erase", "Erase the others with the same text?")
    expect(page.get_by_role("dialog")).to_contain_text("remains in 2 cases. The same text remains in 2 undecided")
    service.label([{"id": "unlisted", "text": MARKUP, "label": "x"}])
    assert ids(service) == {"twin", "held", "unlisted", "0-0", "0-1"}
    press(page, "Erase them too")
    expect(page.locator("#erasing .outcome")).to_contain_text(
        "2 copies. 2 copies are on legal hold and remain: held, kept"
    )
    assert ids(service) == {"held", "unlisted", "0-0", "0-1"}
    expect(page.locator("#erasure-state")).to_contain_text("All erasures are complete")
    expect(page.locator("#audit")).to_contain_text("completed erasures")
    assert "onerror" not in page.content()

    page.get_by_label("Id of an undecided report").fill("other")
    confirm(page, service, "Erase the report…", "Erase 1 undecided report?", "Erase", "Erased the report.")
    assert [service.post("/reports", json=report).status_code for report in reports] == [409, 409]
    confirm(page, service, "Lift the hold on held", "Lift this legal hold?", "Lift the hold", "Lifted the hold.")
    expect(page.locator("#holds tbody th")).to_have_text(["kept"])


def test_retention_says_how_much_is_due_before_it_erases(service, visit):
    service.label(labels(3, occurred_at="2001-01-01T00:00:00Z") + labels(2, seed=1))
    page = admin(visit, service)
    page.get_by_label("Days to keep").fill("30")
    confirm(page, service, "Set retention…", "for 30 days?", "Set retention", "kept for 30 days. 3 cases are older.")
    assert len(ids(service)) == 5
    confirm(page, service, "Apply now…", "Erase what is older than 30 days?", "Erase", "Erased 3 cases.")
    assert ids(service) == {"1-0", "1-1"}


def test_apply_now_follows_the_field_and_erases_only_what_its_dialog_counted(service, visit):
    def aged(days):
        return labels(1, seed=days, occurred_at=(datetime.now(UTC) - timedelta(days)).isoformat())

    service.label(aged(100) + aged(2000))
    service.put("/retention", json={"days": 30}).raise_for_status()
    page, outcome = admin(visit, service, locale="de-DE", timezone_id="UTC"), "#retaining .outcome"
    page.get_by_label("Frist in Tagen").fill("1000")
    press(page, "Jetzt anwenden…")
    dialog = page.get_by_role("dialog", name="Löschen, was älter als 1.000 Tage ist?")
    expect(dialog).to_contain_text(f"Stichtag ist der {datetime.now(UTC) - timedelta(1000):%d.%m.%Y}")
    expect(dialog).to_contain_text("1 Fall ist älter.")
    service.label(aged(3000))
    service.put("/holds/2000-0").raise_for_status()  # The count is 1 again, but it is another case.
    press(page, "Löschen")
    expect(page.locator(outcome)).to_contain_text("Es wurde nichts gelöscht.")
    assert len(ids(service)) == 3

    press(page, "Jetzt anwenden…")
    with page.expect_request(lambda request: request.method == "POST") as sent:
        press(page, "Löschen")
    expect(page.locator(outcome)).to_have_text("1 Fall wurde gelöscht.")
    assert service.post("/admin/expiry", json=sent.value.post_data_json).json() == {"cases": 0, "reports": 0}
    assert (ids(service), service.get("/retention").json()) == ({"100-0", "2000-0"}, {"days": 30})


def test_a_request_shows_that_it_is_under_way_and_a_lost_answer_loses_no_copies(service, visit):
    service.label([{"id": id, "text": "roses", "label": "x"} for id in ("first", "twin")])
    page, hanging = admin(visit, service), []
    page.route(
        "**/labels/first", lambda route: hanging.append(route) if route.request.method == "DELETE" else route.fallback()
    )
    page.get_by_label("Id of the case to erase").fill("first")
    press(page, "Erase the case…")
    with page.expect_request(lambda request: request.method == "DELETE"):
        press(page, "Erase")
    expect(page.get_by_text("Under way…")).to_be_visible()
    expect(page.locator("#pause")).to_be_disabled()
    service.delete("/labels/first").raise_for_status()
    hanging[0].abort()
    expect(page.locator("#erasing .outcome")).to_contain_text("may or may not have been carried out")
    press(page, "Erase the case…")
    press(page, "Erase them too")
    expect(page.locator("#erasing .outcome")).to_contain_text("Erased 1 copy.")
    assert ids(service) == set()
