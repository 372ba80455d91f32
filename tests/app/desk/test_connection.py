"""The desk and the history when the connection, the sign-in or a colleague gets in the way."""

from playwright.sync_api import expect

from app.database.tables import sessions
from tests.app.desk.steps import decided, press_at, send
from tests.poor_connection import CLASSES, Officer, PoorConnection
from tests.servers import wait_for

FIXED = {"classes": ",".join(CLASSES)}


def test_on_a_poor_connection_what_is_stored_is_what_was_last_chosen(start, visit):
    service = start(settings=FIXED)
    with PoorConnection(service.url, seed=1, longest_delay=1) as proxy:
        page = visit(proxy)
        officer = Officer(page, seed=1)
        officer.work(18)
        page.close()
    assert officer.differences(service) == []
    assert len(officer.actions) == 3 and proxy.met["answer lost"] and proxy.met["request late"]


def test_while_a_save_is_unconfirmed_the_desk_says_so_and_undo_spares_the_decision_before(start, visit):
    service = start(settings=FIXED)
    send(service, [{"id": name, "text": name} for name in "abc"])
    page = visit(service)
    press_at(page, "a", "1")
    expect(page.locator("#last")).to_have_text("Saved: garden")
    page.route("**/desk/decide", lambda route: route.fetch() and route.abort())
    press_at(page, "b", "2")
    expect(page.locator("#last")).to_have_text("Not confirmed yet: kitchen")
    expect(page.locator("#error")).to_contain_text("keeps trying")
    page.keyboard.press("u")
    page.unroute_all(behavior="wait")
    expect(page.locator("#text")).to_have_text("c")
    expect(page.locator("#error")).to_be_hidden()
    assert decided(service) == {"a": "garden", "b": "kitchen"}
    press_at(page, "c", "u")
    expect(page.locator("#text")).to_have_text("b")
    assert decided(service) == {"a": "garden"}


def test_a_refused_decision_gives_the_reason_and_undo_passes_over_it(start, visit):
    service = start(settings=FIXED)
    send(service, [{"id": name, "text": name} for name in "ab"])
    page = visit(service, locale="de")
    page.route("**/desk/heartbeat", lambda route: route.abort())
    press_at(page, "a", "1")
    expect(page.locator("#text")).to_have_text("b")
    service.label([{"id": "b", "text": "b", "label": "railway", "officer": "ann"}])
    press_at(page, "b", "2")
    expect(page.locator("#last")).to_have_text("Nicht gespeichert: kitchen")
    expect(page.locator("#error")).to_have_text("„ann“ hat diesem Fall inzwischen das Label „railway“ gegeben.")
    press_at(page, "b", "u")
    expect(page.locator("#last")).to_contain_text("nichts rückgängig")
    assert decided(service) == {"a": "garden", "b": "railway"}


def test_a_tab_left_open_does_not_act_for_whoever_signed_in_since(start, visit):
    service = start(settings=FIXED)
    send(service, [{"id": "a", "text": "a"}])
    page = visit(service, service.new_key("officer", "Jörg"))
    page.route("**/desk/heartbeat", lambda route: route.abort())
    expect(page.locator("#text")).to_have_text("a")
    page.request.post("/sign-in", form={"key": service.new_key("officer", "bob")})
    press_at(page, "a", "1")
    expect(page.locator("#error")).to_contain_text("“bob” has signed in since this page was opened")
    assert decided(service) == {}
    page.unroute_all()
    expect(page.get_by_role("heading", name="Someone else has signed in")).to_be_visible()


def test_an_ended_sign_in_is_explained_and_frees_the_report(start, visit):
    service = start(settings=FIXED)
    send(service, [{"id": "a", "text": "a"}])
    key = service.new_key("officer")
    desk = visit(service, key)
    expect(desk.locator("#text")).to_have_text("a")
    history = desk.context.new_page()
    history.goto("/history")
    expect(history.locator("#range")).to_have_text("No labels found")
    with service.database.writing() as connection:
        connection.execute(sessions.delete())
    expect(desk.get_by_text("Your sign-in has ended")).to_be_visible()
    history.get_by_role("button", name="Sign out").click()
    expect(history.get_by_label("Your key")).to_be_visible()
    expect(visit(service, key).locator("#text")).to_have_text("a")


def test_a_dialog_left_open_reverts_nothing_and_offers_no_correction_of_an_erased_case(start, visit):
    service = start(settings=FIXED)
    service.label([{"id": "a", "text": "roses", "label": "garden"}])
    page = visit(service)
    page.goto("/history")
    page.get_by_role("button", name="Read or correct").click()
    dialog = page.get_by_role("dialog")

    def correct(label):
        dialog.get_by_label("Correct the label to").select_option(label)
        dialog.get_by_role("button", name="Correct").click()

    expect(dialog).to_be_visible()
    service.label([{"id": "a", "text": "roses", "label": "kitchen", "officer": "ann"}])
    correct("railway")
    expect(dialog.get_by_role("alert")).to_have_text("“ann” gave this case the label “kitchen” meanwhile.")
    expect(dialog.get_by_label("Correct the label to")).to_have_value("kitchen")
    assert decided(service) == {"a": "kitchen"}
    service.delete("/labels/a").raise_for_status()
    correct("railway")
    expect(dialog.get_by_role("button", name="Correct")).to_be_hidden()
    expect(dialog).not_to_contain_text("roses")


def test_a_heartbeat_that_crosses_a_decision_does_not_clear_the_next_report(start, visit):
    service = start(settings=FIXED)
    send(service, [{"id": name, "text": name} for name in "ab"])
    page, held = visit(service), {}
    expect(page.locator("#text")).to_have_text("a")
    page.route("**/desk/decide", lambda route: held.update(decision=route))
    press_at(page, "a", "1")
    expect(page.locator("#last")).to_have_text("Saving: garden …")
    page.route("**/desk/heartbeat", lambda route: held.update(heartbeat=route))
    wait_for(lambda: page.wait_for_timeout(50) or "heartbeat" in held)
    page.unroute("**/desk/decide")
    expect(page.locator("#text")).to_have_text("b")
    with page.expect_request("**/desk/heartbeat"):  # The next one, which is sent once this one is dealt with.
        held["heartbeat"].continue_()
    expect(page.locator("#text")).to_have_text("b")


def test_a_correction_under_way_takes_no_other_choice_and_a_reload_tells_of_it(start, visit):
    service = start(settings=FIXED)
    service.label([{"id": "a", "text": "roses", "label": "garden"}])
    page = visit(service)
    page.goto("/history")
    page.route("**/desk/correct", lambda route: route.abort())
    page.get_by_role("button", name="Read or correct").click()
    page.locator("#new-label").select_option("kitchen")
    page.get_by_role("button", name="Correct", exact=True).click()
    page.keyboard.press("Escape")
    expect(page.locator("#saving")).to_have_text("Not confirmed yet: kitchen")
    expect(page.locator("#saving")).to_be_visible()
    expect(page.locator("#new-label")).to_be_disabled()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.get_by_text("not confirmed before the page was left: kitchen")).to_be_visible()
