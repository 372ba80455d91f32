"""The admin page's webhooks in a real browser."""

from playwright.sync_api import expect

from tests.app.webhooks.steps import decide
from tests.browser import MARKUP, serious_faults


def open_part(visit, service, **options):
    page = visit(service, **options)
    page.goto("/admin")
    return page, page.locator("#webhooks")


def test_adding_despite_a_lost_answer_testing_resending_and_deleting(start, visit, receive):
    service, receiver = start(), receive()
    page, part = open_part(visit, service, permissions=["clipboard-read", "clipboard-write"])
    lost = []

    def lose_the_first_answer(route):
        if route.request.method != "POST" or lost:
            return route.fallback()
        lost.append(route.fetch())
        route.abort()

    page.route("**/webhooks", lose_the_first_answer)
    part.get_by_label("Address of a receiver").fill(receiver.url)
    for outcome in "Trying again does no harm", "Added the address":
        part.get_by_role("button", name="Add the address").click()
        expect(part.locator(".outcome")).to_contain_text(outcome)
    expect(part.get_by_role("listitem")).to_have_count(1)
    part.get_by_role("button", name="Copy").click()
    expect(part.locator(".outcome")).to_have_text("Copied the secret.")
    receiver.secret = page.evaluate("navigator.clipboard.readText()")
    part.get_by_role("button", name="Hide it").click()
    expect(part.locator("#secret")).to_have_value("")

    part.get_by_role("button", name="Send a test").click()
    expect(part.locator("#deliveries")).to_contain_text("Delivered Status 204, 1 attempt")
    part.get_by_role("button", name="Send again").click()
    assert [each["type"] for each in receiver.payloads(2)] == ["test", "test"]
    expect(part.locator(".outcome")).to_have_text("Queued the message again.")

    part.get_by_role("button", name="Delete…").click()
    page.get_by_role("dialog", name="Delete webhook 1?").get_by_role("button", name="Delete").click()
    expect(part.get_by_role("listitem")).to_have_count(0)
    assert service.get("/webhooks").json()["items"] == []


def test_trouble_is_shown_in_german_on_a_phone(start, visit, receive):
    service, gone = start(), receive()
    gone.register(service, f"{gone.url}/{'long' * 30}")
    accept, gone.answer = gone.answer, lambda request, payload: 410
    receive(service).down()
    decide(service, [{"id": MARKUP, "text": "roses", "label": "garden"}])
    page, part = open_part(visit, service, locale="de-DE", viewport={"width": 360, "height": 740})
    for text in "Deaktiviert am", "Schlägt fehl seit", "1 Nachricht wartet.", "Keine Verbindung", "Status 410", MARKUP:
        expect(part).to_contain_text(text)
    expect(page.get_by_role("link", name="kommen nicht an")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (page.locator("#injected").count(), serious_faults(page)) == (0, [])
    gone.answer = accept
    part.get_by_role("button", name="Aktivieren").click()
    assert gone.payloads(1)[0]["data"]["id"] == MARKUP
