"""Trying a candidate on the admin page, and what the page says of rebuilds."""

from playwright.sync_api import expect

from tests.app.admin.test_admin import admin, confirm, press
from tests.browser import MARKUP, serious_faults
from tests.corpus import labels
from tests.trial import HELD_OUT, LOG, NAIVE, TRAINED


def test_a_candidate_is_tried_read_and_promoted_by_keyboard_on_a_phone(start, visit):
    service = start()
    service.label([row | {"text": f"{row['text']} {MARKUP}"} for row in HELD_OUT] + TRAINED)
    service.post("/classes/rename", json={"name": "garden", "to": "<img src=x id=injected>"}).raise_for_status()
    version = service.settled()["model_version"]
    service.post(f"/models/{version}/rollback").raise_for_status()
    page = admin(visit, service, viewport={"width": 390, "height": 800})
    part = page.locator("#candidate")
    expect(part).to_be_hidden()
    page.get_by_label("Settings to change").fill("strategy=naive\nupdate_every=5")
    page.get_by_role("button", name="Try as a candidate").press("Enter")
    expect(part).to_be_focused()
    expect(page.locator("#verdict")).to_contain_text("Worse. On the same 80 held-out cases")
    found = service.compared()
    expect(page.locator("#models")).to_contain_text("strategyreplaynaive")
    music = "music{active_f1:.3f}{f1:.3f}".format(**found["classes"]["music"])
    expect(page.locator("#by-class")).to_contain_text(music)

    cases = service.get("/candidate/differences").json()["items"]
    texts, last = page.locator("#differences .reported"), (len(cases) - 1) // 10 * 10
    page.locator("#differing summary").press("Enter")
    expect(texts).to_have_text([each["text"] for each in cases[:10]])
    page.locator("#older-differences").focus()
    for first in range(10, last + 1, 10):
        page.keyboard.press("Enter")
        expect(texts).to_have_text([each["text"] for each in cases[first : first + 10]])
    expect(page.locator("#newer-differences")).to_be_focused()
    right = [each["label"] in (each["active"], each["candidate"]) for each in cases[last:]]
    expect(page.locator("#differences .badge")).to_have_count(sum(right))
    assert page.locator("#by-class").evaluate("table => table.scrollWidth <= table.clientWidth")
    assert page.locator("#injected").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert serious_faults(page) == []

    service.delete(f"/labels/{cases[-1]['id']}").raise_for_status()
    expect(part).not_to_contain_text(cases[-1]["text"])
    service.compared()
    expect(page.locator("#verdict")).to_contain_text("On the same 79")
    latest = service.metrics()["latest_version"]
    expect(page.locator("#not-served")).to_contain_text(f"the latest version, {latest}.")
    press(page, "Promote…")
    expect(page.get_by_role("dialog").locator(".notice.bad")).to_contain_text("Worse.")
    expect(page.get_by_role("dialog")).to_contain_text("F1 is {f1:.3f}, and".format(**service.compared()))
    press(page, "Cancel")
    confirm(
        page, service, "Promote…", "Promote the candidate?", "Promote anyway", "is still served, because of a rollback"
    )
    expect(page.locator("#trial")).to_be_hidden()
    expect(part).to_contain_text("refuses to start")
    assert service.metrics()["update_every"] == 5


def test_a_lost_answer_and_a_replaced_candidate_end_no_other_trial(start, visit):
    service = start()
    service.label(LOG)
    service.order_candidate()
    page = admin(visit, service)
    expect(page.locator("#verdict")).to_contain_text("No clear difference.")
    press(page, "Promote…")
    expect(page.get_by_role("dialog")).to_contain_text("served at once")
    service.delete("/candidate").raise_for_status()
    service.order_candidate(settings=NAIVE)
    service.compared()
    press(page, "Promote")
    expect(page.locator("#candidate .outcome")).to_contain_text("The candidate has changed meanwhile.")

    page.route("**/candidate?rebuild=*", lambda route: route.abort())
    press(page, "Drop…")
    press(page, "Drop")
    expect(page.locator("#candidate .outcome")).to_contain_text("may or may not have been carried out")
    service.delete("/candidate").raise_for_status()  # The request arrives late.
    expect(page.locator("#candidate")).to_be_hidden()
    assert service.metrics()["update_every"] == 10


def test_a_message_goes_when_the_state_that_it_speaks_of_changes(start, visit):
    service = start()
    service.label(LOG)
    page = admin(visit, service)
    press(page, "Pause learning")
    expect(page.locator("#pause")).to_have_text("Resume learning")
    expect(page.locator("#learning .outcome")).to_have_text("Learning is paused.")
    expect(page.locator("#audit")).to_contain_text("paused learning")
    service.post("/learning/resume").raise_for_status()
    expect(page.locator("#learning .outcome")).to_be_empty()

    def send_twice(route):
        route.fetch()
        route.continue_()

    page.route("/rebuild", send_twice)
    press(page, "Try as a candidate")
    expect(page.locator("#candidate")).to_be_focused()
    expect(page.locator("#rebuilding .outcome")).to_be_empty()
    expect(page.locator("#promote")).to_be_enabled()
    page.context.set_offline(True)
    press(page, "Promote…")
    expect(page.locator("#candidate .outcome")).to_contain_text("The service does not answer.")


def test_what_cannot_run_says_why_where_it_was_asked_for(start, visit):
    service = start()
    service.label(labels(20))
    page = admin(visit, service)
    page.get_by_label("Preset").select_option("thesis-mlp")
    press(page, "Rebuild…")
    press(page, "Rebuild")
    expect(page.locator("#rebuilding")).to_contain_text("the old model stays. fastText features need word vectors.")
    page.get_by_label("Preset").select_option("thesis-mlp")
    press(page, "Try as a candidate")
    expect(page.locator("#verdict")).to_contain_text("The candidate cannot learn. fastText features need word vectors.")
    expect(page.locator("#promote")).to_be_disabled()
    expect(page.locator("#catching-up")).to_be_hidden()
    confirm(page, service, "Drop…", "Drop the candidate?", "Drop", "Dropped the candidate.")
    expect(page.locator("#try")).to_be_enabled()


def test_after_a_withdrawal_the_page_says_that_resuming_waits(start, visit):
    service = start()
    service.label(labels(10) + labels(10, seed=1, officer="ana"))
    service.post(f"/models/{service.settled()['model_version']}/rollback").raise_for_status()
    service.close()
    api = start(service.database_url, trainer=False)
    api.post("/withdrawals", json={"officer": "ana"}).raise_for_status()
    page = admin(visit, api)
    press(page, "Serve the latest version again")
    expect(page.locator("#versions .outcome")).to_have_text("The rollback ends as soon as the rebuild does.")
    expect(page.locator("#awaiting")).to_be_visible()
    expect(page.locator("#rebuild-state")).to_contain_text("Rebuilding: 0%")
    start(service.database_url)
    expect(page.locator("#awaiting")).to_be_hidden()
    assert not api.metrics()["rolled_back"]
