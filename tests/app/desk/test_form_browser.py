"""The desk and the history with a form, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.app.desk.steps import answers_of, learned, press_at, send, with_question
from tests.browser import MARKUP, serious_faults
from tests.corpus import FORM, answered
from tests.servers import wait_for

FIXED = {
    "questions": [
        {"key": "topic", "kind": "one", "classes": [{"name": "garden", "description": "Plants and soil"}, "kitchen"]},
        {"key": "days", "kind": "many", "classes": ["monday", "friday"], "when": {"topic": ["garden"]}},
        {"key": "mood", "kind": "one", "when": {"topic": ["garden"]}},
    ]
}


def question(page, title):
    return page.get_by_role("group", name=title)


def keys_at(page, report_id, keys):
    """With a clock that moves on by a second whenever it is read, so that no press counts as a double one."""
    page.evaluate("window.clock ??= 1e9; performance.now = () => (window.clock += 1000); null")
    for key in keys.split():
        press_at(page, report_id, key)


def test_one_key_accepts_all_suggestions_and_explanations_follow_the_focus(with_form, visit):
    service = learned(with_form(settings={"blind_share": 0}))
    texts = {"a": "oven flour butter friday", "b": "roses tulips compost monday wonderful", "c": "roses soil dreadful"}
    asked = {"text": texts["b"], "explain": True}
    nearest = wait_for(lambda: service.post("/predict", json=asked).json()["similar"])[0]["answers"]
    send(service, [{"id": id, "text": text} for id, text in texts.items()])
    page = visit(service)
    keys_at(page, "a", "a")
    expect(page.locator("#suggestion strong")).to_have_text(["garden", "monday", "glad"])
    expect(question(page, "mood")).to_be_hidden()
    answers = nearest["topic"], ", ".join(nearest["days"]) or "none of these", nearest["mood"]
    for key, word, answer in zip(("Shift", "1", "Enter"), ("roses", "monday", "wonderful"), answers, strict=True):
        keys_at(page, "b", key)
        expect(page.locator("#text mark.for", has_text=word)).to_be_visible()
        expect(page.locator("#similar .badge").first).to_have_text(answer)
    expect(page.locator("#text mark.for", has_text="roses")).to_be_hidden()
    question(page, "mood").get_by_role("button", name="cross").click()
    keys_at(page, "c", "1")
    question(page, "days").get_by_role("button", name="friday").click()
    expect(page.locator("#suggestion strong")).to_have_text(["garden", "cross"])
    keys_at(page, "c", "- a")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    assert [answers_of(service)[id] for id in "abc"] == [
        {"topic": "kitchen", "days": ["friday"]},
        {"topic": "garden", "mood": "cross"},
        {"topic": "garden", "days": [], "mood": "cross"},
    ]


def test_the_form_by_keyboard_with_a_new_class_and_undo(with_form, visit):
    service = with_form(form=FIXED, trainer=False)
    send(service, [{"id": name, "text": name} for name in "abc"])
    page = visit(service)
    page.on("dialog", lambda dialog: dialog.accept())
    expect(question(page, "topic")).to_contain_text("Plants and soil")
    keys_at(page, "a", "Enter")
    expect(page.locator("#last")).to_contain_text("Nothing is answered yet")
    keys_at(page, "a", "1 2 1 Enter f")
    page.keyboard.type("sure\n")
    expect(page.locator("#last")).to_have_text("Saved: 3 answers (garden · friday, monday · sure)")
    keys_at(page, "b", "1 1 ArrowUp 2")  # The follow-up's answer goes with its condition.
    keys_at(page, "c", "1 - ArrowUp Backspace Enter Enter")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    stored = {"a": {"topic": "garden", "days": ["friday", "monday"], "mood": "sure"}, "b": {"topic": "kitchen"}}
    assert answers_of(service) == stored | {"c": {"topic": "garden"}}
    page.keyboard.press("u")
    for report in "cb":
        keys_at(page, report, "u")
    expect(page.locator("#text")).to_have_text("a")
    assert answers_of(service) == {}


def test_undo_brings_the_answers_back_to_be_mended_and_saves_only_when_told(with_form, visit):
    form = {"questions": [{"key": key, "kind": "one", "classes": ["yes", "no"]} for key in ("first", "second")]}
    service = with_form(form=form, trainer=False)
    send(service, [{"id": name, "text": name} for name in "ab"])
    page = visit(service)
    keys_at(page, "a", "2 2")
    keys_at(page, "b", "u")
    chosen = page.locator("[aria-pressed=true] bdi")
    expect(chosen).to_have_text(["no", "no"])
    keys_at(page, "a", "1 1 2")
    expect(chosen).to_have_text(["yes", "no"])
    assert answers_of(service) == {}
    keys_at(page, "a", "Enter")
    expect(page.locator("#text")).to_have_text("b")
    expect(chosen).to_have_count(0)
    assert answers_of(service) == {"a": {"first": "yes", "second": "no"}}


def test_a_listed_class_is_found_by_a_part_of_its_name(with_form, visit):
    laws = ["§ 86", "§ 86a", *(f"§ {number}" for number in range(180, 192))]
    service = with_form(form={"questions": [{"key": "laws", "kind": "many", "classes": laws}]}, trainer=False)
    send(service, [{"id": "a", "text": "a"}])
    page = visit(service)
    for typed in "185", "§86", "86 A", "19":
        keys_at(page, "a", "f")
        page.keyboard.type(f"{typed}\n")
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(["§ 86", "§ 86a", "§ 185"])
    expect(page.get_by_label("Find a class")).to_have_js_property(
        "validationMessage", "Several classes match: § 190, § 191"
    )


def test_accepting_says_at_which_question_it_stops(with_form, visit):
    service = learned(with_form(settings={"blind_share": 0}))
    with_question(service, {"key": "tools", "kind": "one", "classes": ["spade", "rake"]})
    service.label([{"id": "old", "text": "old", "answers": {"topic": "garden"}}])
    send(service, [{"id": "a", "text": "oven flour butter friday"}])
    page = visit(service)
    expect(page.locator("#accept")).to_be_enabled()
    keys_at(page, "a", "a")
    expect(page.locator("#last")).to_contain_text("There is no suggestion for “tools”.")
    keys_at(page, "a", "s")
    expect(page.locator("#work[aria-busy=false] #empty")).to_be_visible()
    page.get_by_label("Work on").select_option(label="Earlier cases: tools")
    expect(page.locator("#accept")).to_be_disabled()
    keys_at(page, "old", "a")
    expect(page.locator("#last")).to_contain_text("There is no suggestion for “tools”.")


def test_the_line_of_suggestions_warns_of_each_uncertain_one(with_form, visit):
    """On a phone, the button that accepts them all is in view before the questions are."""
    service = learned(with_form(settings={"blind_share": 0}))
    texts = {"usual": "oven flour butter friday", "strange": "zzyzx qwfp"}
    send(service, [{"id": id, "text": text} for id, text in texts.items()])
    page, counts = visit(service), []
    for id, text in texts.items():
        answers = service.post("/predict", json={"text": text}).json()["answers"].values()
        counts.append(sum(answer.get("uncertain", False) for answer in answers if answer["applies"]))
        expect(page.locator("#report")).to_have_attribute("data-id", id)
        expect(page.locator("#suggestion strong").first).to_be_visible()
        expect(page.locator("#suggestion").get_by_text("check closely")).to_have_count(counts[-1])
        keys_at(page, id, "s")
    assert counts[0] < counts[1]


def test_a_phone_shows_no_keys_and_a_button_leads_to_the_next_open_question(with_form, visit):
    service = with_form(form=FIXED, trainer=False)
    send(service, [{"id": "a", "text": "a"}])
    page = visit(service, viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True)
    for name in "garden", "monday", "Go on":
        page.get_by_role("button", name=name).tap()
    expect(page.locator(".focused legend")).to_have_text("mood")
    expect(page.locator("#next")).to_be_disabled()
    expect(page.locator("kbd:visible")).to_have_count(0)
    assert answers_of(service) == {}


def test_one_key_answers_two_questions_but_not_the_next_report_and_a_lost_answer_stores_once(with_form, visit):
    form = {"questions": [{"key": key, "kind": "one", "classes": ["yes", "no"]} for key in ("first", "second")]}
    service = with_form(form=form, trainer=False)
    send(service, [{"id": name, "text": name} for name in "ab"])
    page = visit(service)
    page.evaluate("performance.now = () => 0; null")
    page.route("**/desk/decide", lambda route: route.fetch() and route.abort(), times=2)
    for report, key in ("a", "1"), ("a", "1"), ("b", "1"), ("b", "2"), ("b", "1"):
        press_at(page, report, key)
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    assert answers_of(service) == {"a": {"first": "yes", "second": "yes"}, "b": {"first": "no", "second": "yes"}}
    assert len(service.get("/labels/a").json()["history"]) == 1


def test_the_desk_follows_a_form_that_arrives_and_changes_and_keeps_what_was_chosen(start, visit):
    service = start(trainer=False)
    service.label([{"id": "old", "text": "old", "label": "garden"}])
    send(service, [{"id": "a", "text": "a"}])
    page = visit(service)
    expect(page.locator("#text")).to_have_text("a")
    expect(page.locator("#pile, #save").locator("visible=true")).to_have_count(0)
    topic, days, _ = FIXED["questions"]
    service.put("/form", json={"questions": [topic | {"was": "label"}, days]}).raise_for_status()
    expect(question(page, "topic")).to_be_visible()
    keys_at(page, "a", "1 1 2")
    service.post("/classes/rename", json={"name": "garden", "to": "yard"}).raise_for_status()
    changed = [topic, days | {"key": "when", "was": "days", "classes": ["friday", "sunday"]}]
    service.put("/form", json={"questions": changed}).raise_for_status()
    expect(question(page, "when")).to_be_visible()
    keys_at(page, "a", "3 Enter")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    assert answers_of(service)["a"] == {"topic": "yard", "when": ["friday", "sunday"]}


def test_an_officer_works_through_the_earlier_cases(with_form, visit):
    service = with_form(trainer=False)
    rows = answered(6)
    service.label(rows)
    tools = {"key": "tools", "kind": "many", "classes": ["spade", "rake"], "when": {"topic": ["garden"]}}
    with_question(service, tools)
    page = visit(service)
    for pile, order in ("mood", "Newest first"), ("tools", "Likeliest to apply first"):
        page.get_by_label("Work on").focus()
        page.get_by_label("Work on").select_option(label=f"Earlier cases: {pile}")
        expect(page.locator("#order option:checked")).to_have_text(order)
        expect(page.locator("#report" if pile == "tools" else "#empty")).to_be_visible()
    expect(page.locator("#waiting")).to_have_text("3")
    expect(page.locator("#stored")).to_contain_text("What is it about? garden")
    expect(page.locator(".question:visible")).to_have_count(1)
    keys_at(page, "0-4", "s")
    keys_at(page, "0-2", "1 Enter")
    keys_at(page, "0-0", "u")
    keys_at(page, "0-2", "1 2 Enter")
    keys_at(page, "0-0", "-")
    page.locator("#resume").click()
    expect(page.locator("#report")).to_have_attribute("data-id", "0-4")
    page.reload()
    expect(page.locator("#waiting-label")).to_have_text("Cases without this answer")
    added = {"0-2": {"tools": ["rake"]}, "0-0": {"tools": []}}
    assert answers_of(service) == {row["id"]: row["answers"] | added.get(row["id"], {}) for row in rows}
    with_question(service, tools | {"retired": True})
    expect(page.locator("#empty")).to_contain_text("This question is no longer asked.")
    page.locator("#resume").click()
    expect(page.get_by_text("The inbox is empty")).to_be_visible()


def test_the_history_filters_by_question_and_corrects_or_takes_back_one_answer(with_form, visit):
    service = with_form(trainer=False)
    whole = {"topic": "garden", "days": ["monday"], "mood": "glad"}
    service.label([{"id": "a", "text": "a", "answers": whole, "officer": "ann"}])
    service.label([{"id": "b", "text": "b", "answers": {"topic": "kitchen", "days": []}}])
    page = visit(service)
    page.goto("/history")
    expect(page.locator("#cases .badge")).to_have_text(["kitchen", "none of these", "garden", "monday", "glad"])
    page.get_by_label("Question").select_option("days")
    page.locator("#filter").select_option("monday")
    page.get_by_role("button", name="Search").click()
    page.reload()
    expect(page.locator("#range")).to_have_text("1 to 1 of 1")
    expect(page.locator("#filter")).to_have_value("monday")

    def correct(title, button):
        page.get_by_role("button", name="Read or correct: a").click()
        question(page, title).get_by_role("button", name=button).click()
        page.get_by_role("button", name="Correct", exact=True).click()
        expect(page.get_by_role("dialog")).to_be_hidden()
        return answers_of(service).get("a")

    page.get_by_role("button", name="Read or correct: a").click()
    for is_kept in "true", "false":
        for name in "kitchen", "garden":
            question(page, "What is it about?").get_by_role("button", name=name).click()
        expect(question(page, "mood").get_by_role("button", name="glad")).to_have_attribute("aria-pressed", is_kept)
        if is_kept == "true":
            question(page, "mood").get_by_role("button", name="Leave unanswered").click()
    page.keyboard.press("Escape")
    assert correct("mood", "cross") == whole | {"mood": "cross"}
    assert correct("What is it about?", "kitchen") == {"topic": "kitchen", "days": ["monday"]}
    assert correct("What is it about?", "Leave unanswered") == {"days": ["monday"]}
    page.get_by_role("button", name="Read or correct: a").click()
    expect(page.locator("#decisions :is(th, td:nth-child(2))")).to_have_text(
        [
            *("What is it about?", "garden", "kitchen", "taken back"),
            *("days", "monday"),
            *("mood", "glad", "cross", "dropped after another change"),
        ]
    )
    page.keyboard.press("Escape")
    page.once("dialog", lambda dialog: dialog.accept())
    assert correct("days", "Leave unanswered") is None
    expect(page.locator("#corrected")).to_have_text("Withdrew a.")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_thirty_classes_fit_markup_stays_text_and_axe_finds_nothing_serious(with_form, visit, scheme, width):
    classes = [{"name": f"{MARKUP} {number}", "description": MARKUP} for number in range(30)]
    many = {"key": "__proto__", "kind": "many", "title": MARKUP, "classes": classes}
    service = with_form(form={"questions": [*FORM["questions"], many]}, settings={"blind_share": 0})
    rows = answered(20)
    service.label([row | {"answers": row["answers"] | {"__proto__": [f"{MARKUP} 0"]}} for row in rows])
    service.settled()
    send(service, [{"id": id, "text": rows[0]["text"]} for id in "ab"])
    page = visit(service, color_scheme=scheme, viewport={"width": width, "height": 800})

    def check(place):
        expect(page.locator(place).first).to_contain_text(MARKUP)
        assert serious_faults(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#injected").count() == 0

    keys_at(page, "a", "2 -")
    expect(page.locator("#suggestion")).to_contain_text(MARKUP)
    keys_at(page, "a", "y")
    check(".focused legend")
    page.locator("[aria-pressed=true]").last.scroll_into_view_if_needed()
    expect(page.locator("#text")).to_be_in_viewport()
    page.get_by_role("button", name="Save the answers").click()
    expect(page.locator("#report")).to_have_attribute("data-id", "b")
    expect(page.locator("#suggestion")).to_be_in_viewport()
    assert answers_of(service)["a"] == {"topic": "kitchen", "days": [], "__proto__": [f"{MARKUP} 29"]}
    page.goto("/history")
    check("#cases .answers")
    page.locator("#cases button").first.click()
    check("#decisions")
