"""The history's pages in a real browser."""

from playwright.sync_api import expect

from tests.corpus import labels


def test_a_reader_keeps_their_place_through_a_correction_and_a_failed_turn(start, visit):
    service = start(trainer=False)
    service.label(labels(60))
    page = visit(service)
    page.goto("/history")
    cases, shown, older = page.locator("#cases li"), page.locator("#range"), page.get_by_role("button", name="Older")
    cases.nth(20).get_by_role("button").press("Enter")
    page.locator("#new-label").select_option("garden")
    page.locator("#correct").press("Enter")
    expect(cases.first).to_contain_text("0-39")
    expect(page.locator("#corrected")).to_be_in_viewport()
    expect(cases.nth(20).get_by_role("button")).to_be_focused()

    page.context.set_offline(True)
    older.click()
    expect(shown).to_be_empty()
    expect(cases.nth(20)).to_be_in_viewport()
    page.context.set_offline(False)
    older.click()
    expect(shown).to_have_text("26 to 50 of 60")
    expect(cases.first).to_be_in_viewport()
    page.go_back()
    expect(shown).to_have_text("1 to 25 of 60")
