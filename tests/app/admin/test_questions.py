"""With a form, the admin page's classes and its candidate are about one question at a time."""

from playwright.sync_api import expect

from tests.app.admin.test_admin import admin, confirm, press
from tests.browser import MARKUP, serious_faults
from tests.corpus import answered
from tests.trial import NAIVE, SECOND_SUFFERS, THREE_QUESTIONS


def test_classes_are_renamed_and_merged_within_a_question_and_a_case_is_erased_with_its_answers(with_form, visit):
    service = with_form()
    service.label([*answered(20), {"id": "both", "text": "a", "answers": {"topic": "monday", "days": []}}])
    page = admin(visit, service)
    page.get_by_label("Classes of the question").select_option("days")
    page.get_by_label("Class to rename").select_option("friday")
    page.get_by_label("New name").fill(MARKUP)
    press(page, "Rename")
    page.get_by_label("Into the class").select_option(MARKUP)
    page.get_by_label("Class to merge").select_option("monday")
    confirm(page, service, "Merge…", "into another class?", "Merge", "Merged the classes.")
    names = {
        key: {each["name"] for each in service.get("/classes", params={"question": key}).json()["items"]}
        for key in ("topic", "days")
    }
    assert names == {"topic": {"garden", "kitchen", "monday"}, "days": {MARKUP, "sunday"}}

    page.get_by_label("Id of the case to erase").fill("both")
    press(page, "Erase the case…")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("listitem")).to_have_text(["What is it about? monday", "days none of these"])
    expect(dialog).not_to_contain_text("rollback")
    press(page, "Cancel")
    version = service.settled(flush=True)["model_version"]
    service.post(f"/models/{version}/rollback").raise_for_status()
    press(page, "Erase the case…")
    expect(dialog).to_contain_text("The rollback stays")


def test_a_candidate_that_harms_only_a_later_question_is_not_promoted_unawares(with_form, visit):
    service = with_form(form=THREE_QUESTIONS)
    service.label(SECOND_SUFFERS)
    service.order_candidate(settings=NAIVE)
    service.compared()
    page = admin(visit, service, viewport={"width": 375, "height": 700})
    expect(page.locator("#outcomes .badge")).to_have_text(["No clear difference.", "Worse.", "No clear difference."])
    expect(page.locator("#verdict")).to_contain_text("It does worse on 1 other question: Which topic?")
    page.get_by_label("Question to look at").select_option("topic")
    expect(page.locator("#verdict")).to_contain_text("Worse. On the same 80")
    expect(page.locator("#by-class")).to_contain_text("music")
    page.locator("#differing summary").click()
    newest = service.get("/candidate/differences", params={"question": "topic"}).json()["items"][0]
    expect(page.locator("#differences li").first).to_contain_text(f"Label{newest['label']}")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert serious_faults(page) == []
    press(page, "Promote…")
    expect(page.get_by_role("dialog").locator(".notice.bad")).to_contain_text("Which topic? Worse.")
    press(page, "Promote anyway")
    expect(page.locator("#trial")).to_be_hidden()
