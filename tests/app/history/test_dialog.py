"""History's list, and one case in its dialog."""

from playwright.sync_api import expect

from app.access.roles import LOCAL_USER
from app.labels.intake import submit
from app.labels.schemas import Decided
from tests.app.history.steps import FIXED, PARTICULARS, case, doubt, fits, history, in_conflict, opened
from tests.browser import MARKUP, serious_faults


def notes(service, id):
    return [(step["label"], note["text"]) for step in case(service, id)["history"] for note in step.get("notes", [])]


def test_particulars_and_notes_stay_text_and_are_blurred_with_the_text(start, visit):
    service = start(trainer=False)
    service.post("/reports", json={"id": "full", "text": "roses", **PARTICULARS}).raise_for_status()
    service.label([{"id": "full", "text": "roses", "label": "garden", "note": f"my reasons {MARKUP}"}])
    service.label([{"id": "bare", "text": "oven", "label": "kitchen"}])
    page = history(visit, service, viewport={"width": 375, "height": 800})
    bare, full = page.locator("#cases li").nth(0), page.locator("#cases li").nth(1)
    expect(bare.locator(".about > *")).to_have_count(2)
    expect(full).to_contain_text("urgent")
    page.get_by_label("Blur texts").first.check()
    full.get_by_text("Context").click()
    for words in "roses", "forum.example", "platform", "earlier in the thread", "my reasons":
        expect(full.locator(".veiled[inert]", has_text=words)).to_be_visible()
    dialog = opened(page, "full")
    for place in "#case-particulars .particulars", "#case-particulars .context", "#notes":
        expect(dialog.locator(place)).to_contain_text(MARKUP)
    expect(dialog.get_by_role("button", name="second opinion")).to_be_hidden()  # There are no keys.
    assert (page.locator("#injected").count(), serious_faults(page), fits(page)) == (0, [], True)


def test_a_case_whose_id_no_path_can_hold_opens_as_its_page(start, visit):
    service = start(trainer=False)
    service.label([{"id": "..", "text": "roses", "label": "garden"}])
    page = history(visit, service)
    page.get_by_role("button", name="Read or correct").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Case ..")


def test_a_note_goes_with_a_correction_or_alone_and_outlasts_a_refusal(start, visit):
    service = start(settings=FIXED, trainer=False)
    service.label([{"id": "a", "text": "roses", "label": "garden"}])
    with service.database.writing() as connection:
        copy = Decided(id="b", text="roses!", label="garden", copy_of="a")
        submit(connection, LOCAL_USER, [copy], service.service.settings)
    page = history(visit, service)
    expect(opened(page, "b")).to_contain_text("This is a copy of the case a.")
    page.keyboard.press("Escape")

    def write(note):
        expect(opened(page, "a")).to_contain_text("1 copy was decided with this case")
        page.get_by_role("button", name="Add a note").click()
        page.keyboard.type(note)

    write("first")
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator("#corrected")).to_have_text("Added a note to a.")
    expect(page.locator("#cases .note")).to_have_text("first")
    write("second")
    service.label([{"id": "a", "text": "roses", "label": "kitchen", "officer": "ann"}])
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator("#new-label")).to_have_value("kitchen")
    page.locator("#new-label").select_option("railway")
    page.get_by_role("button", name="Correct", exact=True).click()
    expect(page.locator("#corrected")).to_contain_text("Its 1 copy follows.")
    assert notes(service, "a") == [("garden", "first"), ("railway", "second")]
    assert case(service, "b")["label"] == "railway"


def test_a_case_that_waits_for_a_second_opinion_does_not_give_its_decision_away(start, visit):
    service = start(settings=FIXED, trainer=False)
    service.label([{"id": "a", "text": "roses", "label": "railway", "note": "clearly railway"}])
    doubt(service, ["a"], "garden")
    page = history(visit, service, service.new_key("officer", "ann"))
    opened(page, "a").get_by_role("button", name="Ask for a second opinion").click()
    expect(page.locator("#corrected")).to_have_text("a now waits for a second opinion.")
    for choice, fragment in ("Most doubtful first", "order=doubtful"), ("Waiting for a", "review=waiting"):
        page.locator("#show").select_option(fragment)
        page.reload()
        expect(page.locator("#show option:checked")).to_contain_text(choice)
        expect(page.locator("#cases .decision")).to_have_text("waits for a second opinion")
        assert "railway" not in page.locator("#cases").text_content()
    dialog = opened(page, "a")
    assert "railway" not in dialog.inner_text() + dialog.aria_snapshot()
    dialog.get_by_role("button", name="Show the decision").click()
    expect(dialog.locator("#decisions")).to_contain_text("railway")
    expect(dialog.get_by_role("button", name="second opinion")).to_be_hidden()


def test_an_administrator_settles_a_conflict_which_an_officer_and_an_auditor_only_see(start, visit):
    service = start(trainer=False)  # Only the second opinion names the class kitchen.
    key = in_conflict(service, "a/1", {"label": "garden"}, {"label": "kitchen", "note": "rose water"})
    service.label([{"id": "b", "text": "ticket", "label": "railway"}])
    doubt(service, ["b"], "garden")

    def controls(key):
        page = history(visit, service, key, "review=conflict")
        expect(page.locator("#range")).to_have_text("1 to 1 of 1")
        dialog = opened(page, "a/1")
        expect(dialog.locator("#opinions .badge")).to_have_text(["garden", "kitchen"])
        expect(dialog.locator("#opinions")).to_contain_text("bob")
        return page, dialog.locator(":is(button, select, textarea):visible").evaluate_all("all => all.map(e => e.id)")

    assert controls(service.new_key("officer"))[1] == ["add-note", "new-label", "correct", "close"]
    page, offered = controls(service.new_key("auditor"))
    assert offered == ["close"]
    page.get_by_role("link", name="Page to print").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Case a/1")
    page.goto("/history#order=doubtful")
    expect(page.locator("#cases .decision")).to_contain_text("0.5% likely. The model would say: garden")
    expect(page.locator("#begin-review")).to_be_hidden()

    page, _ = controls(key)
    page.get_by_label("The right label").select_option("kitchen")
    page.get_by_role("button", name="Settle the conflict").click()
    expect(page.locator("#range")).to_have_text("No labels found")
    assert (case(service, "a/1")["review"], case(service, "a/1")["label"]) == ("settled", "kitchen")


def test_with_a_form_a_conflict_is_settled_as_it_stands_with_a_note(with_form, visit):
    service, first = with_form(trainer=False), {"topic": "garden", "days": [], "mood": "glad"}
    key = in_conflict(service, "a", {"answers": first}, {"answers": {"topic": "kitchen", "days": ["monday"]}})
    page = history(visit, service, key, "review=conflict", viewport={"width": 375, "height": 800})
    dialog = opened(page, "a")
    expect(dialog.locator("#opinions .badge")).to_have_text(["garden", "none of these", "glad", "kitchen", "monday"])
    expect(dialog.get_by_role("button", name="kitchen")).to_be_visible()
    assert (serious_faults(page), fits(page)) == ([], True)
    dialog.get_by_role("button", name="Add a note").click()
    page.keyboard.type("Ann is right")
    dialog.get_by_role("button", name="Settle the conflict").click()
    expect(page.locator("#corrected")).to_have_text("Settled the conflict on a.")
    settled = case(service, "a")
    assert (settled["review"], settled["answers"], settled["note"]) == ("settled", first, "Ann is right")
