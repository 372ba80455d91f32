import hashlib

from playwright.sync_api import expect

# Of the files in npm's uplot 1.6.31, which its author publishes.
UPLOT_SHA256 = {
    "uPlot.iife.min.js": "2d27e8ad3d228164525ce213f9dc716f39b4e3aee0cc773fb3491c96cf4921a2",
    "uPlot.min.css": "df630c6a8d6f8eeaff264b50f73ce5b114f646ffd9a0bb74f049b0a00135fa04",
}


def test_the_api_page_renders_openapi_3_1_and_sends_a_bearer_key(start, visit):
    service = start(trainer=False)
    page, key = visit(service, service.new_key("officer")), service.new_key("admin")
    page.goto("/docs#/access/read_audit_audit_get")
    expect(page.get_by_text("OAS 3.1")).to_be_visible()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator("#auth-bearer-value").fill(key)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/audit*") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.status == 200  # The officer's cookie alone would get 403.


def test_uplot_is_the_upstream_release_and_other_files_of_a_package_are_not_served(start):
    service = start(trainer=False)
    served = {name: hashlib.sha256(service.get(f"/static/{name}").content).hexdigest() for name in UPLOT_SHA256}
    assert served == UPLOT_SHA256
    assert service.get("/static/__init__.py").status_code == 404
