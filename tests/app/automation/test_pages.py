"""Automatic decisions on the pages, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.app.admin.test_admin import confirm, press
from tests.app.automation.office import OTHER, choose, hard, outcome, report, state, swapped, taught
from tests.browser import MARKUP, serious_faults
from tests.corpus import answered, labels
from tests.embedded import Embedded

TICK = "Decide automatically if the model is sure"
ABOUT_AUTOMATION = re.compile(r".{0,30}\b(?:automatic\w*|audit\w*|appeal\w*|weighted)\b.{0,30}", re.IGNORECASE)


@pytest.fixture(scope="module")
def shared_service(tmp_path_factory):
    service = Embedded(f"sqlite:///{tmp_path_factory.mktemp('office')}/replaydesk.sqlite")
    yield taught(service)
    service.close()


@pytest.fixture
def service(shared_service):
    """Taught, with automatic decisions off and without reports that wait or are automatic."""
    choose(shared_service, 0.1, {})
    for status in "queued", "automatic":
        for each in shared_service.get("/reports", params={"status": status, "limit": 1000}).json()["items"]:
            shared_service.delete(f"/reports/{each['id']}").raise_for_status()
    return shared_service


def opened(visit, service, path, **options):
    page = visit(service, **options)
    page.goto(path)
    return page


def line_of(page, name):
    return page.locator("#class-choices li").filter(has=page.get_by_role("checkbox", name=name, exact=True))


def preview(last_week, *names):
    """Up to a precision of 95%, each class has two fifths of the reports and is right in 97% of them."""
    points = [
        {"wanted_precision": percent / 100, "threshold": 0.8, "share": 0.4, "precision": 0.97}
        if percent <= 95
        else {"wanted_precision": percent / 100, "threshold": None, "share": 0, "precision": None}
        for percent in range(50, 100)
    ]
    classes = [{"name": name, "predictions": 500, "points": points} for name in names]
    rare = {"name": "rare", "predictions": 3, "points": [point | {"threshold": None, "share": 0} for point in points]}
    return {"last_week": last_week, "classes": [*classes, rare]}


def test_an_office_that_never_turned_it_on_meets_it_only_as_a_folded_part(start, visit):
    service = start()
    service.label(labels(30, split="train") + labels(10, seed=1, split="test"))
    service.settled()
    page, asked = visit(service), []
    page.on("request", lambda request: asked.append(request.url))
    press(page, "Add reports")
    expect(page.get_by_label("Paste text")).to_be_visible()
    assert ABOUT_AUTOMATION.findall(page.locator("body").aria_snapshot()) == []
    page.goto("/dashboard")
    expect(page.locator("#confusion canvas")).to_be_visible()
    assert ABOUT_AUTOMATION.findall(page.locator("body").aria_snapshot()) == []
    page.goto("/admin")
    press(page, "Update now")
    expect(page.locator("#audit table")).to_be_visible()
    expect(page.locator("#automation").get_by_role("button")).to_have_text(["Choose classes"])
    expect(page.locator("#automatic-reports")).to_be_hidden()
    assert [url for url in asked if re.search(r"/automation$|status=automatic", url)] == []
    assert page.locator("canvas").count() == 0


def test_turning_it_on_changing_it_and_turning_it_off(service, visit):
    page = opened(visit, service, "/admin")
    press(page, "Choose classes")
    press(page, "Turn on…")
    expect(page.locator("#automation .outcome")).to_have_text("Tick at least one class.")
    page.get_by_role("checkbox", name="garden").check()
    page.get_by_label("Precision for garden").fill("100")
    press(page, "Turn on…")
    expect(page.locator("#automation .outcome")).to_have_text("garden: Enter a precision from 50% to 99.9%.")
    page.get_by_label("Precision for garden").fill("82,3")
    page.get_by_label("Audits that may wait").fill("1.000")
    press(page, "Turn on…")
    expect(page.locator("#automation .outcome")).to_contain_text("digits only")
    for label, typed in ("Audits that may wait", "1000"), ("Share to audit", "7 %"), ("Days that an audit", "0,5"):
        page.get_by_label(label).fill(typed)
    expect(page.locator("#tradeoff canvas")).to_be_visible()
    assert serious_faults(page) == []
    confirm(page, service, "Turn on…", "Turn automatic decisions on?", "Turn on", "Saved. It holds")
    chosen = {"precision": {"garden": 0.823}, "audit_share": 0.07, "audit_days": 0.5, "max_waiting_audits": 1000}
    assert chosen.items() <= state(service).items()
    expect(page.locator("#automatic-classes tbody")).to_contain_text("garden82.3%automaticAbout")
    expect(page.locator("#audit tbody tr").first).to_contain_text("garden (82.3%). Audits: 7%.")

    page.reload()
    press(page, "Choose classes")
    page.get_by_role("checkbox", name="All classes").check()
    page.get_by_label("Precision for all classes").fill("80")
    choose(service)
    press(page, "Save the changes…")
    expect(page.get_by_role("dialog")).to_contain_text("The choice has changed since you began to edit it.")
    press(page, "Save")
    expect(page.locator("#automation .outcome")).to_contain_text("Saved. It holds")
    expect(page.locator("#automation-state")).to_contain_text("on for 2 classes")
    assert (chosen | {"precision": {"garden": 0.8, "kitchen": 0.8}}).items() <= state(service).items()
    confirm(page, service, "Turn off…", "Turn automatic decisions off?", "Turn off", "Automatic decisions are off.")
    assert (chosen | {"precision": {}}).items() <= state(service).items()


@pytest.mark.parametrize(
    ("last_week", "one", "both"),
    [
        (2000, "About 600 of last week's 2,000 reports; about 18 of them wrongly.", "About 1,200 of last week's"),
        (0, "About 300 of every 1,000 reports; about 9 of them wrongly.", "About 600 of every 1,000"),
    ],
)
def test_a_choice_is_put_in_words_and_drawn(service, visit, last_week, one, both):
    page = opened(visit, service, "/admin")
    page.route("**/admin/automation", lambda route: route.fulfill(json=preview(last_week, "garden", "kitchen")))
    press(page, "Choose classes")
    page.get_by_label("Share to audit").fill("25")
    page.get_by_role("checkbox", name="All classes").check()
    expect(line_of(page, "garden")).to_contain_text(one)
    expect(line_of(page, "rare")).to_contain_text("There is too little evidence for this class")
    expect(page.locator("#automation-total")).to_contain_text(both)
    page.get_by_label("Precision for kitchen").fill("97")
    expect(line_of(page, "kitchen")).to_contain_text(
        "97% cannot be reached yet: there is too little evidence for more than 95%."
    )
    expect(page.locator("#automation-total")).to_contain_text(one)
    expect(page.locator("#drawn-class")).to_have_value("kitchen")
    page.locator("#tradeoff summary").click()
    expect(page.locator("#tradeoff tbody tr").nth(45).locator("> *")).to_have_text(["95%", "30%", "0.9%"])


def test_many_classes_with_any_names_keep_what_is_typed_while_the_model_learns(start, visit):
    service, names = start(), ["__proto__", MARKUP, *(f"class {number}" for number in range(75))]
    service.label([{"text": f"about {name}", "label": name} for name in names])
    service.settled(flush=True)
    page = opened(visit, service, "/admin", viewport={"width": 360, "height": 700}, locale="de-DE")
    press(page, "Klassen wählen")
    expect(page.locator("#class-choices li")).to_have_count(77)
    for name in names[:2]:
        page.get_by_role("checkbox", name=name).check()
    field = page.get_by_label("Präzision für __proto__")
    field.fill("92,")
    service.label([{"text": "something new", "label": "latest"}])
    service.settled(flush=True)
    expect(page.locator("#class-choices li")).to_have_count(78)
    page.keyboard.type("5")
    expect(field).to_have_value("92,5")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.keyboard.press("Enter")
    press(page, "Einschalten")
    expect(page.locator("#automatic-classes tbody th")).to_have_text(names[:2])
    assert state(service)["precision"] == {"__proto__": 0.925, MARKUP: 0.95}
    expect(page.locator("#audit tbody tr").first).to_contain_text("__proto__ (92,5 %)")
    assert page.locator("#injected").count() == 0
    page.goto("/dashboard")
    expect(page.locator("#automatic-classes tbody th")).to_have_text(names[:2])
    assert page.locator("#injected").count() == 0


def test_automatic_reports_are_listed_searched_appealed_held_and_erased(service, visit):
    choose(service)
    page = opened(visit, service, "/admin")
    rows = [row | {"id": f"a/{row['id']}"} for row in labels(12, seed=1)]
    assert {receipt["status"] for receipt in report(service, rows)} == {"automatic"}
    texts, newest = page.locator("#automatic-list .reported"), [row["text"] for row in reversed(rows)]
    expect(texts).to_have_text(newest[:10])
    expect(page.locator("#automatic-list li").first).to_contain_text(re.compile(r"kitchen\d+% confidence"))
    assert serious_faults(page) == []
    page.locator("#blur-automatic").check()
    page.locator("#older-automatic").click()
    expect(page.locator("#automatic-list .veiled")).to_have_text(newest[10:])
    expect(page.locator("#blur")).to_be_checked()

    confirm(page, service, "Send to the desk… a/1-0", "Send this report", "Send to the desk", "is in the inbox")
    assert outcome(service, "a/1-0")["automatic"]["appealed_at"]
    press(page, "Put on hold a/1-1")
    expect(page.locator("#holds")).to_contain_text("a/1-1")
    confirm(page, service, "Lift the hold… a/1-1", "Lift this legal hold?", "Lift the hold", "Lifted the hold.")
    expect(page.get_by_role("button", name="Put on hold a/1-1", exact=True)).to_be_visible()
    confirm(page, service, "Erase… a/1-1", "Erase 1 automatic report?", "Erase", "Erased the report.")
    assert outcome(service, "a/1-1")["status"] == "erased"
    expect(page.locator("#automatic-range")).to_have_text("1 to 10 of 10")

    page.get_by_role("searchbox").fill(rows[5]["text"].upper())
    press(page, "Search")
    expect(texts).to_have_text([rows[5]["text"]])
    expect(page.get_by_role("searchbox")).to_have_value(rows[5]["text"].upper())
    page.get_by_label("Id of an undecided report or an automatic one").fill(rows[5]["text"])
    confirm(page, service, "Erase the report…", "Erase 1 automatic report?", "Erase", "Erased the report.")
    expect(page.locator("#automatic-range")).to_have_text("No automatic report found")


def test_the_desk_adds_reports_for_automatic_decisions_only_with_the_tick(service, visit):
    choose(service)
    page, texts = visit(service), [row["text"] for row in labels(6, seed=2)]

    def add(ticked, button, result):
        expect(page.get_by_label(TICK)).not_to_be_checked()
        page.get_by_label(TICK).set_checked(ticked)
        press(page, button)
        expect(page.locator("#last")).to_have_text(result)
        page.keyboard.press("Escape")  # A file's notes keep the dialog open.
        press(page, "Add reports")

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    press(page, "Add reports")
    assert serious_faults(page) == []
    page.get_by_label("Paste text").fill(texts[0])
    add(False, "Add", "Added: 1. Already there: 0.")
    page.get_by_label("Paste text").fill("\n".join([*texts[1:3], "совсем другие слова"]))
    page.route("**/reports", lose_the_answer, times=1)
    add(True, "Add", "Added: 3, of them decided automatically: 2. Already there: 0.")
    file = {"name": "new.txt", "mimeType": "text/plain", "buffer": "\n".join(texts[3:]).encode()}
    page.locator("#upload [type=file]").set_input_files(file)
    add(True, "Upload", "Added: 3, of them decided automatically: 3. Already there: 0.")
    for status, total in ("queued", 2), ("automatic", 5):
        assert service.get("/reports", params={"status": status}).json()["total"] == total

    choose(service, precision={})
    page.reload()
    assert page.get_by_label(TICK).count() == 0


def test_the_desk_marks_an_appeal_but_not_an_audit_and_the_history_tells_both(service, visit):
    audit, appeal = labels(2, seed=3)
    choose(service, 1)
    report(service, [audit])
    choose(service)
    report(service, [appeal])
    service.post(f"/reports/{appeal['id']}/review").raise_for_status()
    page = visit(service)
    expect(page.locator("#text")).to_have_text(audit["text"])
    expect(page.locator("#suggestion")).to_contain_text("No suggestion")
    assert ABOUT_AUTOMATION.findall(page.locator("#work").aria_snapshot()) == []
    page.get_by_role("button", name=audit["label"]).click()
    expect(page.locator("#text")).to_have_text(appeal["text"])
    expect(page.locator("#suggestion")).to_contain_text("This is an appeal against an automatic decision.")
    expect(page.locator("#suggestion")).not_to_contain_text(appeal["label"])
    service.label([appeal])
    for row, told in (audit, ["Audit"]), (appeal, ["Appeal", appeal["label"]]), (hard(1)[0], []):
        page.goto(f"/history#q={row['id']}")
        press(page, f"Read or correct: {row['id']}")
        expect(page.locator("#case-id")).to_have_text(row["id"])
        assert re.findall("Audit|Appeal|garden|kitchen", page.locator("#case-dates").text_content()) == told
        press(page, "Close")


def test_the_dashboard_shows_the_figures_and_both_pages_say_what_has_stopped(start, visit):
    service = taught(start())
    choose(service)
    report(service, automatic := labels(10, seed=1))
    service.label([automatic[0], automatic[1] | {"label": OTHER[automatic[1]["label"]]}])
    choose(service, 1)
    report(service, audits := labels(30, ("garden",), seed=2))
    service.label(audits[:4])
    page = opened(visit, service, "/dashboard")
    expect(page.locator("#automatic-share")).to_have_text("25%10 of 40 reports")
    expect(page.locator("#audited-precision")).to_have_text("100%51% to 100%, from 4 audits")
    expect(page.locator("#appeals")).to_have_text("2Reversed by an officer: 1")
    expect(page.locator("#waiting-audits .value")).to_have_text("26")
    garden = page.locator("#automatic-classes tbody tr").first.locator("> *")
    expect(garden).to_have_text(["garden", "90%", "100% (51% to 100%)", "automatic", "4", "5", "1", "0"])
    expect(page.locator("#automation-notices")).to_be_empty()

    service.label(swapped(audits[4:20]))
    choose(service, max_waiting_audits=3)
    expect(garden.nth(2)).to_contain_text("too low")
    notices = page.locator("#automation-notices p")
    for path in "/dashboard", "/admin":
        page.goto(path)
        expect(notices).to_contain_text(["or too many are waiting", "No longer automatic: garden"])
        assert serious_faults(page) == []


def test_the_dashboard_says_when_scores_are_weighted(start, visit):
    service = taught(start())
    choose(service, 0.5)
    page = opened(visit, service, "/dashboard")
    expect(page.locator("#confusion canvas")).to_be_visible()
    expect(page.get_by_text("Scores are weighted")).to_be_hidden()
    receipts = report(service, rows := labels(80, seed=1))
    service.label([row | {"split": "test"} for row, each in zip(rows, receipts, strict=True) if "label" not in each])
    expect(page.get_by_text("Scores are weighted")).to_be_visible()
    expect(page.get_by_text("The counts are weighted")).to_be_visible()


def test_the_dashboard_shows_them_only_for_the_first_question(with_form, visit):
    service = with_form()
    service.label(answered(30))
    service.settled()
    choose(service)
    page = opened(visit, service, "/dashboard")
    expect(page.locator("#automatic-classes")).to_contain_text("too little evidence")
    page.get_by_role("link", name="days").click()
    expect(page.locator("#automation")).to_be_hidden()
