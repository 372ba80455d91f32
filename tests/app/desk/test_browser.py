"""The officers' pages in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.app.desk.steps import decided, press_at, send
from tests.browser import MARKUP, serious_faults
from tests.corpus import labels
from tests.servers import wait_for

CLASSES = "garden", "kitchen", "railway"


def test_twenty_reports_by_keyboard_raise_the_version_and_change_the_dashboard(start, visit):
    service = start(settings={"blind_share": 0})
    service.label(labels(30, CLASSES))
    version = service.settled()["model_version"]
    rows = labels(20, CLASSES, seed=1)
    send(service, rows)
    page = visit(service, service.new_key("officer", "ann"))
    dashboard = page.context.new_page()
    dashboard.goto("/dashboard")
    expect(dashboard.locator("#buffer-size .value")).to_have_text("30")
    page.bring_to_front()
    expect(page.locator("#version")).to_have_text(str(version))

    press_at(page, "1-0", "s")
    press_at(page, "1-1", "u")
    press_at(page, "1-0", "3")
    press_at(page, "1-1", "u")
    expect(page.locator("#last")).to_have_text("Saved: undo of railway")
    for number, row in enumerate(rows):
        if number == 3:
            expect(page.locator("#until-update")).to_have_text("6 labels until the next update")
        press_at(page, row["id"], "a" if number % 2 else str(CLASSES.index(row["label"]) + 1))

    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    cases = service.get("/labels", params={"officer": "ann"}).json()["items"]
    assert [(case["id"], case["label"]) for case in cases] == [(row["id"], row["label"]) for row in rows]
    latest = service.settled()["model_version"]
    assert latest > version
    expect(page.locator("#version")).to_have_text(str(latest))
    dashboard.bring_to_front()
    expect(dashboard.locator("#buffer-size .value")).to_have_text("49")  # The undone label took a place in an update.


def test_markup_stays_text_on_every_page(start, visit):
    service = start(settings={"blind_share": 0})
    text = f"🌹🌹 roses tulips {MARKUP} https://example.invalid/a"
    service.label([row | {"label": MARKUP} if row["label"] == "garden" else row for row in labels(18)])
    service.label([{"text": text, "label": MARKUP}, {"text": f"{text} too", "label": MARKUP}])
    service.settled()
    wait_for(lambda: service.post("/predict", json={"text": text, "explain": True}).json()["similar"])
    send(service, [{"id": MARKUP, "text": text, "link": "javascript:alert(1)"}])
    page = visit(service, service.new_key("admin", MARKUP))

    def check(*places):
        for place in places:
            expect(page.locator(place).first).to_contain_text(MARKUP)
        assert page.locator("#injected, main a:not([href^='/export'], #printable)").count() == 0

    check("#caller", "#suggestion", "#text", "#source", "#before", "#similar p", "#classes", "#order")
    assert page.locator("#text").text_content() == text
    assert set(page.locator("#text mark").all_text_contents()) >= set(page.locator("#words mark").all_text_contents())
    assert "roses" in page.locator("#text mark.for").all_text_contents()
    page.keyboard.press("a")
    check("#last")
    page.goto("/history")
    check("#cases .reported", "#cases .badge", "#cases .source", "#filter")
    page.locator("#cases button").first.click()
    check("#case-id", "#case-text", "#decisions td:nth-child(2)", "#decisions td:nth-child(3)")
    page.goto("/files")
    table = f"text\tlabel\t{MARKUP}\n{MARKUP}\t{MARKUP}\tx\n".encode()
    page.set_input_files("#file", {"name": "a.tsv", "mimeType": "text/plain", "buffer": table})
    check("#columns", "#sample", "#text_column")


def test_a_new_office_pastes_reports_and_names_its_first_class(start, visit):
    service = start()
    page = visit(service)
    page.get_by_role("button", name="Add reports").click()
    page.get_by_label("Paste text").fill("first\n\nsecond\n")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("#text")).to_have_text("first")
    expect(page.locator("#suggestion")).to_contain_text("learned nothing yet")
    page.once("dialog", lambda dialog: dialog.accept())
    page.keyboard.type("fusual\n")  # F, and then a name made of the other commands' keys.
    expect(page.locator("#text")).to_have_text("second")
    page.wait_for_timeout(500)  # Or it would count as a double press.
    page.keyboard.press("1")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    assert list(decided(service).values()) == ["usual", "usual"]
    send(service, [{"text": "third"}])
    expect(page.locator("#text")).to_have_text("third")


def test_many_classes_have_keys_and_two_tabs_have_different_reports(start, visit):
    service = start(settings={"classes": ",".join(f"class {number}" for number in range(1, 41))})
    send(service, [{"id": name, "text": name} for name in "abcd"])
    page = visit(service)
    expect(page.locator("#text")).to_have_text("a")
    other = page.context.new_page()
    other.goto("/")
    expect(other.locator("#text")).to_have_text("b")
    press_at(page, "a", "0")
    press_at(page, "c", "b")
    press_at(page, "d", "f")
    page.keyboard.type("Class 40\n")
    expect(page.get_by_text("Other officers are working")).to_be_visible()
    assert decided(service) == {"a": "class 10", "c": "class 11", "d": "class 40"}
    other.goto("/history")
    expect(page.locator("#text")).to_have_text("b")
    service.delete("/reports/b").raise_for_status()
    expect(page.get_by_text("This report has left your desk")).to_be_visible()
    expect(page.locator("#text")).to_be_empty()


def test_a_double_press_decides_nothing_unread(start, visit):
    service = start(settings={"blind_share": 0})
    service.label(labels(30, CLASSES))
    service.settled()
    send(service, [{"id": "a", "text": "roses soil"}, {"id": "b", "text": "oven flour"}, {"id": "c", "text": "ticket"}])
    page = visit(service)
    page.evaluate("performance.now = () => 0; null")  # However slow the machine, no time passes between presses.
    for report, key in ("a", "a"), ("b", "a"), ("b", "3"), ("c", "3"), ("c", "1"):
        press_at(page, report, key)
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    assert [decided(service)[id] for id in "abc"] == ["garden", "railway", "garden"]


def test_no_key_moves_when_a_class_loses_its_only_label_or_is_merged(start, visit):
    service = start()
    send(service, [{"id": name, "text": name} for name in "ab"])
    page = visit(service)
    page.on("dialog", lambda dialog: dialog.accept())
    press_at(page, "a", "f")
    page.keyboard.type("music\n")
    expect(page.locator("#last")).to_have_text("Saved: music")
    service.label(labels(3, CLASSES))
    keys = page.locator("#classes button")
    expect(keys).to_have_text(["1music", "2garden", "3kitchen", "4railway"])
    press_at(page, "b", "u")
    expect(page.locator("#text")).to_have_text("a")
    expect(page.locator("#last")).to_have_text("Saved: undo of music")
    service.post("/classes/merge", json={"name": "garden", "into": "railway"}).raise_for_status()
    expect(keys).to_have_text(["1music", "3kitchen", "4railway"])


def test_the_open_report_gets_the_first_suggestion(start, visit):
    service = start(settings={"blind_share": 0})
    send(service, [{"id": "a", "text": "roses tulips compost"}])
    page = visit(service)
    expect(page.locator("#suggestion")).to_contain_text("learned nothing yet")
    service.label(labels(10))
    expect(page.locator("#suggestion strong")).to_have_text("garden")
    press_at(page, "a", "a")
    expect(page.locator("#last")).to_have_text("Saved: garden")
    assert service.get("/labels/a").json()["suggested"] == "garden"


def test_space_does_not_press_a_control_that_was_clicked(start, visit):
    service = start(settings={"classes": "garden,kitchen"})
    send(service, [{"id": name, "text": name} for name in "abc"])
    page = visit(service)
    press_at(page, "a", "1")
    press_at(page, "b", "2")
    expect(page.locator("#text")).to_have_text("c")
    page.click("#undo")
    press_at(page, "b", "Space")
    page.get_by_text("Blur texts").click()
    press_at(page, "b", "Space")
    expect(page.locator("#blur")).to_be_checked()
    assert decided(service) == {"a": "garden"}


def test_blur_covers_the_link_and_each_similar_case_is_uncovered_on_its_own(start, visit):
    service = start(settings={"blind_share": 0})
    service.label(labels(10))
    text = labels(1)[0]["text"] + " too"
    wait_for(lambda: service.post("/predict", json={"text": text, "explain": True}).json()["similar"])
    send(service, [{"id": "a", "text": text, "link": "https://example.invalid/roses"}])
    page = visit(service)
    page.get_by_label("Blur texts").check()
    link, similar = page.get_by_text("example.invalid"), page.locator("#similar .reported").first
    expect(link).not_to_have_css("filter", "none")
    press_at(page, "a", "r")
    expect(link).to_have_css("filter", "none")
    expect(similar).not_to_have_css("filter", "none")
    page.get_by_role("button", name="Read this case").first.click()
    expect(similar).to_have_css("filter", "none")


def test_the_history_offers_officers_and_periods_and_keeps_its_search(start, visit):
    service = start(trainer=False)
    service.label(labels(2, officer="ann", occurred_at="2025-03-04T10:00Z") + labels(3, seed=1, officer="bob"))
    page = visit(service, locale="de", timezone_id="Europe/Berlin")
    page.goto("/history")
    expect(page.locator("#range")).to_have_text("1 bis 5 von 5")
    page.locator("[name=officer]").select_option("ann")
    page.locator("[name=period]").select_option("2025-03")
    page.locator("#filter").select_option("garden")
    page.get_by_role("button", name="Suchen").click()
    page.reload()
    expect(page.locator("#range")).to_have_text("1 bis 1 von 1")
    expect(page.locator("#filter")).to_have_value("garden")
    expect(page.locator("#cases .source")).to_contain_text("Datum: 04.03.2025, 11:00Zeitraum: 2025-03")


def test_a_withdrawn_officers_reports_return_and_can_be_found(start, visit):
    service = start(settings={"classes": "garden"})
    send(service, [{"id": "a", "text": "Rosen"}])
    page = visit(service, service.new_key("admin", "hasty"))
    press_at(page, "a", "1")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    assert service.get("/reports").json()["items"] == []
    service.post("/withdrawals", json={"officer": "hasty"}).raise_for_status()
    expect(page.locator("#text")).to_have_text("Rosen")
    assert [case["status"] for case in service.get("/labels", params={"q": "rosen"}).json()["items"]] == ["withdrawn"]
    assert [report["id"] for report in service.get("/reports", params={"q": "rosen"}).json()["items"]] == ["a"]


def test_a_german_browser_with_blur(start, visit):
    service = start(settings={"classes": "Hass"})
    send(service, [{"id": name, "text": name} for name in "ab"])
    page = visit(service, locale="de-AT")
    page.get_by_label("Texte verschleiern").check()
    text = page.locator("#text")
    expect(page.locator("#until-update")).to_have_text("Noch 10 Labels bis zum nächsten Update")
    expect(text).not_to_have_css("filter", "none")
    press_at(page, "a", "r")
    expect(text).to_have_css("filter", "none")
    page.keyboard.press("1")
    expect(text).to_have_text("b")
    expect(text).not_to_have_css("filter", "none")
    page.get_by_role("link", name="Verlauf").click()
    expect(page.locator("#cases .reported")).not_to_have_css("filter", "none")


def test_import_search_correct_and_export(start, visit):
    service = start()
    page = visit(service)
    page.goto("/files")
    table = "Wortlaut;Kategorie\n" + "".join(f"{row['text']} ä;{row['label']}\n" for row in labels(30))
    page.set_input_files("#file", {"name": "old.csv", "mimeType": "text/csv", "buffer": table.encode("cp1252")})
    expect(page.get_by_label("Label column")).to_have_value("Kategorie")
    page.locator("#import").get_by_label("Text column").select_option("Wortlaut")
    page.get_by_role("button", name="Check only").click()
    expect(page.locator("#outcome")).to_contain_text("New: 30")
    assert not decided(service)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#imports")).to_contain_text("old.csv")

    page.goto("/history")
    expect(page.locator("#range")).to_have_text("1 to 25 of 30")
    page.context.set_offline(True)
    page.get_by_role("button", name="Older").click()
    expect(page.locator("#range")).to_be_empty()
    page.context.set_offline(False)
    page.get_by_role("button", name="Older").press("Enter")
    expect(page.locator("#range")).to_have_text("26 to 30 of 30")
    expect(page.locator("#newer")).to_be_focused()
    page.get_by_role("searchbox").fill("0/12 Ä")
    page.keyboard.press("Enter")
    expect(page.locator("#range")).to_have_text("1 to 1 of 1")
    page.get_by_role("button", name="Read or correct").click()
    page.get_by_label("Correct the label to").select_option("kitchen")
    page.get_by_role("button", name="Correct", exact=True).click()
    expect(page.locator("#cases .badge")).to_have_text("kitchen")

    page.goto("/files")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert '0/12 ä","kitchen"' in download.value.path().read_text(encoding="utf-8")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_pages_fit_and_axe_finds_nothing_serious(start, visit, scheme, width):
    service = start(settings={"blind_share": 0})
    long = "Volksverhetzung (§ 130 StGB) und Verwenden_von_Kennzeichen_verfassungswidriger_Organisationen"
    service.label([row | {"label": long} if row["label"] == "garden" else row for row in labels(30, CLASSES)])
    service.settled()
    send(service, [{"text": labels(1)[0]["text"], "link": "https://example.invalid/" + "x" * 900}])
    page = visit(service, service.new_key("admin"), color_scheme=scheme, viewport={"width": width, "height": 800})

    def check(ready):
        expect(page.locator(ready).first).to_be_visible()
        assert serious_faults(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    check("#before")
    page.click("#open-add")
    check("#add")
    page.goto("/history")
    check("#cases li")
    page.locator("#cases button").first.click()
    check("#case")
    page.goto("/files")
    page.click("summary")
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"text,label\nroses,garden\n"})
    check("#sample td")
    page.get_by_role("button", name="Sign out").click()
    check("[name=key]")
