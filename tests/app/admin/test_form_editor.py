"""The form's editor in a real browser."""

import json

from playwright.sync_api import expect

from tests.app.admin.test_admin import admin, press
from tests.browser import MARKUP, serious_faults
from tests.corpus import FORM, answered, labels

PHONE = {"width": 375, "height": 700}


def editor(visit, service, **options):
    page = admin(visit, service, **options)
    page.locator("#edit-form").press("Enter")
    expect(page.locator("#form-questions summary").first).to_be_focused()
    return page


def unfold(page, place):
    fields = page.locator("#form-questions details").nth(place)
    fields.locator("summary").click()
    return fields


def save(page, service):
    press(page, "Save the form")
    expect(page.locator("#form .outcome")).to_have_text("Saved the form.")
    return service.get("/form").json()["questions"]


def load(page, content):
    data = content if isinstance(content, bytes) else json.dumps(content).encode("utf-8-sig")
    with page.expect_file_chooser() as chooser:
        press(page, "Load a file…")
    chooser.value.set_files({"name": "ours.json", "mimeType": "application/json", "buffer": data})


def test_a_form_is_written_and_tried_by_keyboard_on_a_phone(start, visit):
    service = start(trainer=False)
    service.label(labels(4))
    page = editor(visit, service, viewport=PHONE)

    def keys(*steps):
        """A step in angle brackets is a key, and any other is typed."""
        for step in steps:
            page.keyboard.press(step[1:-1]) if step in {"<Tab>", "<Enter>", "<Space>"} else page.keyboard.type(step)

    keys("<Tab>", "What is it about?", "<Tab>", "topic", "<Tab>", "<Enter>", "<Tab>", MARKUP)
    expect(page.get_by_label("Name of class 1")).not_to_be_editable()  # It has cases.
    page.locator("#add-question").press("Enter")
    keys("Which tools?", "<Tab>", "<Tab>", "Any", "<Tab>", "<Enter>", "spade", "<Enter>", "__proto__")
    tools = page.locator("#form-questions details").last
    tools.get_by_role("button", name="Move class 2 up").press("Enter")
    expect(tools.get_by_role("button", name="Move class 1 down")).to_be_focused()
    tools.get_by_role("button", name="Add a class").press("Enter")  # A row that is left blank is no class.
    tools.get_by_role("button", name="Add a condition").press("Enter")
    keys("<Space>")

    preview = page.locator("#preview")
    follow_up = preview.get_by_role("group", name="Which tools?")
    expect(preview.locator(".description")).to_have_text([MARKUP])
    expect(follow_up).to_be_hidden()
    preview.get_by_role("button", name="garden").press("Enter")
    keys("2")
    expect(follow_up.get_by_role("button", pressed=True)).to_contain_text("spade")
    assert page.locator("#injected").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert serious_faults(page) == []

    assert service.get("/form").json() == {"questions": [{"key": "label", "kind": "one"}]}
    classes = [{"name": "garden", "description": MARKUP}, "kitchen"]
    assert save(page, service) == [
        {"key": "topic", "kind": "one", "title": "What is it about?", "classes": classes},
        {"key": "which_tools", "kind": "many", "title": "Which tools?", "classes": ["__proto__", "spade"]}
        | {"when": {"topic": ["garden"]}},
    ]
    assert service.get("/labels/0-0").json()["answers"] == {"topic": "garden"}
    press(page, "Close")
    expect(page.get_by_role("button", name="Edit the form")).to_be_focused()


def test_questions_are_renamed_moved_retired_and_removed_and_conditions_follow(with_form, visit):
    spare = {"key": "spare", "kind": "one", "classes": ["a", "b"]}
    last = {"key": "last", "kind": "one", "when": {"mood": ["glad"], "spare": ["a"]}}
    service = with_form(form={"questions": [*FORM["questions"], spare, last]}, trainer=False)
    service.label([row | {"answers": row["answers"] | {"mood": None}} for row in answered(6)])
    page = editor(visit, service)
    topic, days, mood, removed = (unfold(page, place) for place in range(4))
    expect(days.get_by_role("button", name="Move up")).to_be_disabled()
    expect(days.get_by_label("An answer has")).to_be_disabled()
    expect(days.get_by_role("button", name="Remove…")).to_have_count(0)
    topic.get_by_label("Key").fill("subject")
    mood.get_by_label("Name of class 1").fill("happy")
    mood.get_by_label("Another class").fill("railway")
    page.keyboard.press("Enter")
    days.get_by_label("Retired").check()
    days.get_by_role("button", name="Move down").click()
    removed.get_by_role("button", name="Remove…").click()
    expect(page.get_by_role("dialog")).to_contain_text("no longer depend on it: last")
    press(page, "Remove")
    expect(page.locator("#add-question")).to_be_focused()
    assert save(page, service) == [
        {"key": "subject", "kind": "one", "title": "What is it about?"},
        {"key": "mood", "kind": "one", "classes": ["happy", "cross"], "when": {"subject": ["garden", "railway"]}},
        {"key": "days", "kind": "many", "retired": True},
        {"key": "last", "kind": "one", "when": {"mood": ["happy"]}},
    ]

    page.get_by_label("Class to rename").select_option("garden")
    page.get_by_label("New name").fill("yard")
    press(page, "Rename")
    expect(page.locator("#preview").get_by_role("button", name="yard")).to_be_visible()


def test_a_refusal_is_in_the_readers_language_names_its_question_and_loses_no_typing(with_form, visit):
    service = with_form(trainer=False)
    page = editor(visit, service, locale="de-DE")
    days, outcome = unfold(page, 1), page.locator("#form .outcome")
    days.get_by_label("Titel").fill("Wann? " * 40)
    unfold(page, 1)  # Folds it again.
    press(page, "Formular speichern")
    expect(outcome).to_contain_text("„Titel von Frage 2“ hat 239 Zeichen.")
    expect(days).to_have_class("refused")
    expect(days.get_by_label("Titel")).to_be_visible()
    expect(days.get_by_label("Titel")).to_have_value("Wann? " * 40)
    assert service.get("/form").json() == FORM

    days.get_by_label("Titel").fill("Wann?")
    expect(outcome).to_be_empty()
    expect(days).not_to_have_class("refused")
    days.get_by_label("Schlüssel").fill("")
    press(page, "Formular speichern")
    expect(outcome).to_contain_text("„Schlüssel von Frage 2“ ist leer.")
    expect(days).to_have_class("refused")
    days.get_by_label("Schlüssel").fill("days")
    press(page, "Schließen")
    press(page, "Abbrechen")
    service.put("/form", json={"questions": FORM["questions"][:1]}).raise_for_status()
    press(page, "Formular speichern")
    expect(page.get_by_role("dialog")).to_contain_text("Das neuere Formular ersetzen?")
    press(page, "Ersetzen")
    expect(outcome).to_have_text("Das Formular wurde gespeichert.")
    assert service.get("/form").json()["questions"][1]["title"] == "Wann?"


def test_a_file_is_checked_takes_over_the_answers_so_far_and_downloads_as_it_was(start, visit):
    service = start(trainer=False)
    service.label(labels(4))
    page = editor(visit, service)
    outcome = page.locator("#form .outcome")
    page.get_by_label("Title, as officers").fill("Typed")
    for content, refusal in [
        (b'{\n"questions": [}', "ours.json is not valid JSON at line 2, column 15."),
        ('{"questions": [{"key": "a", "kind": "one", "title": "Größe"}]}'.encode("cp1252"), "is not in UTF-8."),
        ([], "ours.json is not a form."),
        ({"questions": [{"key": "a", "kind": "one", "clases": []}]}, "“questions.0.clases” is not a field here."),
        ({"questions": [{"key": "a", "kind": "few"}]}, "“Kind of question 1” is not valid."),
    ]:
        load(page, content)
        expect(outcome).to_contain_text(refusal)
    expect(page.get_by_label("Title, as officers")).to_have_value("Typed")

    load(page, FORM)
    press(page, "Discard")
    expect(page.locator("#form-questions")).to_contain_text("“label” has answers, but is not in this form.")
    press(page, "Save the form")
    expect(outcome).to_contain_text("The first question, “label”, has answers, so it stays first.")
    unfold(page, 0).get_by_role("button", name="Take over its answers").click()
    assert save(page, service) == FORM["questions"]
    with page.expect_download() as download:
        press(page, "Download")
    assert json.loads(download.value.path().read_text()) == FORM

    load(page, {"questions": FORM["questions"][1:2]})
    press(page, "Put it back")
    assert save(page, service) == FORM["questions"][:2]


def test_a_question_names_the_classes_with_cases_that_its_list_leaves_out(start, visit):
    service = start(trainer=False)
    service.label(labels(4))
    service.post("/classes/rename", json={"name": "garden", "to": "yard"}).raise_for_status()
    page = editor(visit, service)
    notice = page.locator("#form-questions details .notice")
    expect(notice).to_be_hidden()
    load(page, {"questions": [{"key": "topic", "kind": "one", "classes": ["Garden", "railway"]}]})
    press(page, "Take over its answers")
    expect(notice).to_contain_text("no longer suggested: kitchen (2 cases). Once")
    save(page, service)
    expect(page.locator("#form-questions summary")).to_contain_text("answers outside the list")
    page.get_by_label("Name of class 2").fill("kitchen")
    expect(notice).to_be_hidden()
