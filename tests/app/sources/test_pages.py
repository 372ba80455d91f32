"""The guided remedy in a real browser."""

from playwright.sync_api import expect

from tests.app.admin.test_admin import admin, confirm
from tests.app.sources.office import WATCHING, give, inverted, taught, upload
from tests.browser import MARKUP, serious_faults


def test_the_admin_page_previews_the_remedy_and_follows_it_to_its_end(start, visit):
    service = taught(start(settings=WATCHING))
    page = admin(visit, service)
    part = page.locator("#source-alert")
    expect(part).to_be_hidden()
    give(service, inverted(50, MARKUP))
    expect(part).to_contain_text(MARKUP)
    assert not serious_faults(page)
    service.post(f"/models/{service.metrics()['latest_version']}/rollback").raise_for_status()
    page.get_by_role("button", name="Preview the remedy…").click()
    expect(page.get_by_role("dialog")).to_contain_text("That ends the rollback which stands now.")
    page.keyboard.press("Escape")
    confirm(page, service, "Preview the remedy…", "Withdraw 50 labels?", "Carry out the remedy", "Withdrew 50 labels.")
    expect(part.get_by_text("The remedy is complete.")).to_be_visible()
    assert service.metrics()["labels"]["total"] == 240


def test_an_alert_about_an_import_leads_to_its_labels(start, visit):
    service = taught(start())
    upload(service, inverted(60))
    page = admin(visit, service)
    page.get_by_role("link", name="This source's labels in History").click()
    expect(page.get_by_text("Only the cases of import 1 are listed.")).to_be_visible()
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#range")).to_have_text("1 to 25 of 60")
    assert "import_id=1" in page.url
    page.get_by_role("button", name="Show the others too").click()
    expect(page.locator("#range")).to_have_text("1 to 25 of 300")


def test_the_dashboard_shows_the_alert_and_the_admin_page_dismisses_it(start, visit):
    service = taught(start(settings=WATCHING))
    give(service, inverted(50))
    page = admin(visit, service)
    dashboard = page.context.new_page()
    dashboard.goto("/dashboard")
    expect(dashboard.locator("#notices")).to_contain_text("labels contradict the predictions")
    confirm(page, service, "Dismiss the alert…", "Keep these labels?", "Dismiss the alert", "Dismissed the alert.")
    assert service.metrics()["source_alert"] is None
