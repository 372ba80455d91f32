"""Waves, particulars, notes and second opinions at the desk, in a real browser."""

from playwright.sync_api import expect

from tests.app.desk.steps import decided, press_at, send
from tests.app.desk.test_waves import OTHER, TEXT, wave
from tests.browser import MARKUP, serious_faults
from tests.corpus import labels


def with_classes(start):
    return start(settings={"classes": "garden,kitchen"}, trainer=False)


def test_a_wave_of_200_takes_two_keys_and_one_undo_takes_it_back(start, visit):
    service, rows = with_classes(start), wave(200)
    send(service, [*rows, OTHER])
    page = visit(service)
    expect(page.locator("#wave-title")).to_contain_text("199 more waiting reports")
    press_at(page, "w0", "=")
    assert serious_faults(page) == []
    press_at(page, "w0", "1")
    expect(page.locator("#last")).to_have_text("Saved: garden, with 199 copies")
    assert service.get("/labels?label=garden").json()["total"] == 200

    press_at(page, "other", "u")
    expect(page.locator("#waiting")).to_have_text("201")
    assert decided(service) == {}
    expect(page.locator("#included")).to_contain_text("199 ticked reports")


def test_the_officer_sees_what_differs_and_chooses_which_to_include(start, visit):
    service, denied = with_classes(start), TEXT.replace("bloom again", "never bloom")
    quoted = {"id": "quoted", "text": TEXT, "context": MARKUP}
    send(service, [*wave(3), {"id": "denied", "text": denied}, quoted])
    page = visit(service)
    line = page.locator("#variants li", has_text="never")
    expect(line.locator("ins")).to_have_text("never")
    expect(line.locator("del")).to_have_text("again")
    press_at(page, "w0", "=")
    line.get_by_role("checkbox").uncheck()
    page.locator("#variants li", has_text=MARKUP).get_by_role("checkbox").uncheck()
    press_at(page, "w0", "2")
    press_at(page, "denied", "1")
    expect(page.locator("#report")).to_have_attribute("data-id", "quoted")
    assert decided(service) == {"w0": "kitchen", "w1": "kitchen", "w2": "kitchen", "denied": "garden"}
    assert page.locator("#injected").count() == 0


def test_a_note_and_a_second_opinion_by_keyboard(start, visit):
    service = with_classes(start)
    particulars = {"urgent": True, "context": MARKUP, "details": {MARKUP: MARKUP}, "occurred_at": "2024-03-01"}
    send(service, [*labels(1), {"id": "r", "text": "roses", **particulars}])
    keys = [service.new_key("officer", name) for name in ("Anna", "Bert")]
    anna = visit(service, keys[0])
    expect(anna.locator("#details")).to_contain_text(f"{MARKUP}: {MARKUP}")
    expect(anna.locator("#source .badge")).to_have_text("urgent")
    expect(anna.locator("#context p")).to_have_text(MARKUP)
    press_at(anna, "r", "#")
    anna.keyboard.type("see 1 and 2?")
    for key in "Escape", "s":
        press_at(anna, "r", key)
    press_at(anna, "0-0", "u")
    for key in "?", "1":
        press_at(anna, "r", key)
    expect(anna.locator("#report")).to_have_attribute("data-id", "0-0")
    expect(anna.locator("#note")).to_have_value("")
    expect(anna.locator("#pile-choice")).to_be_hidden()

    bert = visit(service, keys[1])
    bert.get_by_role("button", name="1 case awaits your second opinion").click()
    expect(bert.locator("#suggestion")).to_contain_text("Second opinion")
    assert serious_faults(bert) == []
    press_at(bert, "r", "1")
    expect(bert.locator("#empty-title")).to_have_text("No case awaits your opinion")
    bert.keyboard.press("u")
    press_at(bert, "r", "2")
    expect(bert.locator("#last")).to_have_text("Saved: kitchen")
    case = service.get("/labels/r").json()
    assert (case["label"], case["note"], case["review"]) == ("garden", "see 1 and 2?", "conflict")
    assert anna.locator("#injected").count() == bert.locator("#injected").count() == 0
