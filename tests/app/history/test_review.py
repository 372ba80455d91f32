"""Going through the doubtful labels."""

import random

from playwright.sync_api import expect

from tests.app.desk.steps import answers_of, decided
from tests.app.history.steps import CLASSES, FIXED, PARTICULARS, case, doubt, doubtful, fits, history
from tests.browser import serious_faults
from tests.corpus import labels
from tests.poor_connection import PoorConnection

SLOW_HANDS = "let time = 0; performance.now = () => (time += 1000); null"  # No two presses count as a double one.


def office(start, ids="abcd"):
    """Each case has its id as its text and the label garden, and the model would say kitchen."""
    service = start(settings=FIXED, trainer=False)
    service.label([{"id": id, "text": id, "label": "garden"} for id in ids])
    doubt(service, ids, "kitchen")
    return service


def reviewing(visit, service, search="", clock=SLOW_HANDS, **options):
    page = history(visit, service, fragment=f"order=doubtful{search}", **options)
    page.evaluate(clock)
    expect(page.locator("#begin-review")).to_be_visible()
    page.locator("#begin-review").press("Enter")
    return page


def press_at(page, text, key):
    expect(page.locator("#review[aria-busy=false] #text:visible")).to_have_text(text)
    page.keyboard.press(key)


def test_each_label_takes_one_key_and_each_step_can_be_undone(start, visit):
    service = office(start)
    page = reviewing(visit, service)
    expect(page.locator("#verdicts dd")).to_have_text(["garden", "0.5%", "kitchen"])
    for text, key in ("a", "Enter"), ("b", "2"), ("c", "s"), ("d", "1"):
        press_at(page, text, key)
    expect(page.locator("#review-why")).to_contain_text("1 label is left")
    assert (decided(service)["b"], doubtful(service)) == ("kitchen", ["c"])
    assert ["confirmations" in case(service, id) for id in "abcd"] == [True, True, False, True]

    page.keyboard.press("u")
    for text in "dcb":
        press_at(page, text, "u")
    expect(page.locator("#text")).to_have_text("a")
    expect(page.locator("#undo")).to_be_disabled()
    assert not any("confirmations" in case(service, id) for id in "abcd")
    assert [step["label"] for step in case(service, "b")["history"]] == ["garden", "kitchen", "garden"]
    press_at(page, "a", "3")
    press_at(page, "c", "Escape")
    expect(page.locator("#range")).to_have_text("1 to 1 of 1")
    expect(page.locator("#begin-review")).to_be_focused()
    page.keyboard.press("2")
    assert decided(service) == {"a": "railway", "b": "garden", "c": "garden", "d": "garden"}


def test_a_double_press_and_keys_during_a_save_decide_nothing(start, visit):
    service = office(start)
    page = reviewing(visit, service, clock="performance.now = () => 0; null")
    for text, key in ("a", "Enter"), ("a", "2"), ("b", "2"):  # The first Enter has begun the review.
        press_at(page, text, key)
    page.route("**/desk/correct", lambda route: route.fetch() and route.abort())
    press_at(page, "b", "3")
    expect(page.locator("#last")).to_have_text("Not confirmed yet: Corrected to railway")
    for key in "2", "Enter", "s", "u", "Escape":
        page.keyboard.press(key)
    page.unroute_all(behavior="wait")
    expect(page.locator("#review[aria-busy=false] #text:visible")).to_have_text("c")
    assert decided(service) == {"a": "kitchen", "b": "railway", "c": "garden", "d": "garden"}
    assert doubtful(service) == ["c", "d"]


def test_what_a_colleague_does_meanwhile_is_neither_overwritten_nor_confirmed(start, visit):
    service = office(start, "abcde")
    service.post("/labels/c/review").raise_for_status()
    page = reviewing(visit, service)

    def colleague(id):
        service.label([{"id": id, "text": id, "label": "railway", "officer": "ann"}])

    press_at(page, "a", "2")
    expect(page.locator("#review[aria-busy=false] #text")).to_have_text("b")
    colleague("b")
    press_at(page, "b", "Enter")
    expect(page.locator("#review[aria-busy=false] #review-why")).to_contain_text("changed meanwhile")
    page.keyboard.press("u")
    expect(page.locator("#last")).to_contain_text("nothing to undo")
    page.keyboard.press("Enter")
    colleague("a")
    press_at(page, "d", "u")  # Not c, which waits for a second opinion.
    expect(page.locator("#last")).to_contain_text("cannot be undone")
    service.delete("/labels/d").raise_for_status()
    press_at(page, "d", "2")
    expect(page.locator("#error")).to_contain_text("erased meanwhile")
    expect(page.locator("#doubted")).to_be_hidden()
    assert decided(service) == {"a": "railway", "b": "railway", "c": "garden", "e": "garden"}
    assert "confirmations" not in case(service, "b")


def test_on_a_poor_connection_each_label_is_what_was_last_chosen(start, visit):
    ids = [f"case {number}" for number in range(12)]
    service, rng, chosen = office(start, ids), random.Random(0), dict.fromkeys(ids, "garden")
    with PoorConnection(service.url, seed=1, longest_delay=0.5) as proxy:
        page = reviewing(visit, proxy)
        for place, id in enumerate(ids[:6]):
            if place % 2:
                press_at(page, id, "3")
                press_at(page, ids[place + 1], "u")
            chosen[id] = rng.choice(CLASSES)
            press_at(page, id, str(CLASSES.index(chosen[id]) + 1))
        press_at(page, ids[6], "Escape")
        page.close()
    assert (decided(service), doubtful(service)) == (chosen, ids[6:])
    assert all("confirmations" in case(service, id) for id in ids[:6])
    assert proxy.met["answer lost"] and proxy.met["request late"]


def test_with_a_form_one_question_is_reviewed_and_an_undo_brings_dropped_answers_back(with_form, visit):
    service, whole = with_form(trainer=False), {"topic": "garden", "days": ["monday"], "mood": "glad"}
    service.label([{"id": id, "text": id, "answers": whole} for id in "ab"])
    service.label([{"id": "c", "text": "c", "answers": {"topic": "kitchen", "days": ["friday"]}}])
    doubt(service, "ab", "kitchen")
    doubt(service, "ab", [], "days")
    page = reviewing(visit, service)
    press_at(page, "a", "2")
    expect(page.locator("#last")).to_have_text("Saved: Corrected to kitchen · No longer applies: mood")
    press_at(page, "b", "u")
    press_at(page, "a", "Enter")
    press_at(page, "b", "Escape")
    assert (answers_of(service)["a"], doubtful(service)) == (whole, ["b"])

    page = reviewing(visit, service, "&question=days")
    expect(page.locator("#verdicts dd")).to_have_text(["monday", "0.5%", "none of these"])
    press_at(page, "a", "1")
    page.keyboard.press("Enter")
    expect(page.locator("#last")).to_contain_text("Nothing is answered yet")
    page.keyboard.press("2")
    expect(page.locator("#confirm")).to_contain_text("Save the correction")
    page.keyboard.press("Enter")
    press_at(page, "b", "-")
    expect(page.locator("#review-empty")).to_be_visible()
    assert [answers_of(service)[id] for id in "ab"] == [whole | {"days": ["friday"]}, whole | {"days": []}]
    assert doubtful(service) == ["b"]  # Its topic was not confirmed with its days.


def test_a_phone_reviews_by_touch_and_a_blurred_text_is_read_on_request(start, visit):
    service = start(settings=FIXED, trainer=False)
    service.post("/reports", json={"id": "a", "text": "a", **PARTICULARS}).raise_for_status()
    service.label([{"id": id, "text": id, "label": "garden", "note": "why"} for id in "ab"])
    doubt(service, "ab", "kitchen")
    page = reviewing(visit, service, viewport={"width": 375, "height": 700}, has_touch=True, is_mobile=True)
    expect(page.locator("#text")).to_have_text("a")
    assert (serious_faults(page), fits(page)) == ([], True)
    page.locator("#review-blur").tap()
    expect(page.locator("#doubted .veiled")).to_have_count(4)
    page.get_by_role("button", name="Read the text").tap()
    expect(page.locator("#doubted .veiled")).to_have_count(0)
    page.get_by_role("button", name="railway").tap()
    expect(page.locator("#review[aria-busy=false] #text.veiled")).to_have_text("b")
    page.get_by_role("button", name="Confirm the label").tap()
    expect(page.locator("#review-empty")).to_be_visible()
    assert (decided(service), doubtful(service)) == ({"a": "railway", "b": "garden"}, [])


def test_an_empty_list_says_why(start, visit):
    service, rows = start(trainer=False), labels(100)
    service.label(rows[:99])
    page = history(visit, service, fragment="order=doubtful")
    why = page.locator("#about-list")
    expect(why).to_contain_text("too few labels")
    service.label(rows[99:])
    page.reload()
    expect(why).to_contain_text("100 labels have not been judged yet")
    doubt(service, [row["id"] for row in rows], "garden")
    page.goto("/history#order=doubtful&q=nowhere")
    expect(why).to_have_text("No unconfirmed label matches this search.")
    for row in rows:
        service.post(f"/labels/{row['id']}/confirm").raise_for_status()
    page.goto("/history#order=doubtful")
    expect(why).to_contain_text("all are confirmed")
