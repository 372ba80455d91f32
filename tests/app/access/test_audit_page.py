from playwright.sync_api import expect

from tests.browser import serious_faults


def test_an_auditor_reads_the_audit_log_on_a_page_of_its_own(start, visit):
    service = start(trainer=False)
    for number in range(55):
        service.post("/learning/resume" if number % 2 else "/learning/pause").raise_for_status()
    page = visit(service, service.new_key("auditor"), lands_on="/history", viewport={"width": 360, "height": 700})
    page.get_by_role("link", name="Audit log").click()
    expect(page.locator("#audit tbody tr")).to_have_count(50)
    assert not serious_faults(page)
    assert page.locator("#audit").evaluate("(list) => list.scrollWidth <= list.clientWidth")
    expect(page.get_by_role("columnheader")).to_have_count(4)
    page.context.set_offline(True)
    page.get_by_role("button", name="Older").click()
    expect(page.locator(".outcome .bad")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Older")).to_be_in_viewport()
    page.context.set_offline(False)
    page.get_by_role("button", name="Older").click()
    expect(page.locator("#audit tbody tr")).to_have_count(6)
    expect(page.locator("#audit-range")).to_have_text("Entries 51 to 56")
