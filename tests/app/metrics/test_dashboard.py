"""The dashboard in a real browser."""

import re

from playwright.sync_api import expect

from tests.app.metrics.test_scores import noisy
from tests.browser import MARKUP, serious_faults
from tests.corpus import labels

NAMES = {"garden": MARKUP, "kitchen": "constructor", "railway": "__proto__"}
PHONE = {"width": 375, "height": 700}


def hostile(count, seed, **fields):
    return [row | {"label": NAMES[row["label"]]} for row in labels(count, tuple(NAMES), seed=seed, **fields)]


def dashboard(visit, service, key=None, **options):
    page = visit(service, key, **options)
    page.goto("/dashboard")
    return page


def test_a_browser_gets_the_page_at_both_addresses_if_its_key_may_monitor(start):
    service = start(trainer=False)
    for role, status in ("monitor", 200), ("client", 403):
        headers = {"Accept": "text/html", "Authorization": f"Bearer {service.new_key(role)}"}
        for path in "/dashboard", "/metrics":
            answer = service.get(path, headers=headers)
            assert (answer.status_code, "Is it getting better?" in answer.text) == (status, status == 200)


def test_an_empty_service_says_what_to_do_and_a_young_one_why_figures_are_missing(start, visit):
    service = start()
    page = dashboard(visit, service)
    expect(page.get_by_text("Nothing is labelled yet")).to_be_visible()
    assert serious_faults(page) == []
    service.label(labels(13))
    expect(page.locator("#buffer-size .value")).to_have_text("10")
    expect(page.locator("#welcome")).to_be_hidden()
    expect(page.locator("#verdict")).to_contain_text("Too early to say")
    expect(page.locator("#queue")).to_contain_text("7 to the next update")
    for part in "#macro-f1", "#matrix", "#classes", "#confusion":
        expect(page.locator(part)).to_contain_text("No label is held out yet")
    for part in "#forgetting", "#retained":
        expect(page.locator(part)).to_contain_text("a period that has ended")
    assert not any(word in page.inner_text("main") for word in ("NaN", "null", "undefined"))


def test_figures_appear_with_names_as_text_and_refresh_without_moving_the_reader(start, visit):
    service = start()
    for seed, period in enumerate(["2", MARKUP]):
        service.label(hostile(60, seed, period=period, split="train", suggested=MARKUP))
        service.label(hostile(30, seed + 10, period=period, split="test"))
    metrics = service.settled()
    page = dashboard(visit, service, service.new_key("officer"), viewport=PHONE)
    expect(page.locator("#macro-f1 .value")).to_have_text(f"{metrics['macro_f1']:.2f}")
    expect(page.locator("#board canvas")).to_have_count(8)
    expect(page.locator("#agreement tbody tr").first).to_have_text("Shown33%120")
    expect(page.locator("#versions")).to_contain_text("serving")
    assert sorted(page.locator("#classes tbody th").all_inner_texts()) == sorted(NAMES.values())
    page.locator("#confusion .u-over").hover(position={"x": 5, "y": 5})
    expect(page.locator("#confusion .tooltip")).to_have_text("__proto____proto__20 (100%)")
    over = page.locator("#periods .u-over")
    over.hover(position={"x": over.bounding_box()["width"] - 5, "y": 5})
    expect(page.locator("#periods .tooltip strong")).to_have_text(MARKUP)
    for summary in page.locator("summary").all():
        summary.press("Enter")
    expect(page.locator("#buffer tbody td")).to_have_text(["20"] * 6)
    assert page.locator("#injected").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert serious_faults(page) == []

    table = page.get_by_role("region", name="Table: Buffer by class and period")
    table.focus()
    place = table.bounding_box()["y"]
    service.label(hostile(30, 20, period=MARKUP, split="train"))
    expect(page.locator("#buffer tbody td")).to_have_text(["20", "30"] * 3)
    expect(table).to_be_focused()
    assert abs(table.bounding_box()["y"] - place) < 2
    with page.expect_download() as download:
        page.get_by_role("link", name="Transparency CSV").click()
    assert "__proto__" in download.value.path().read_text()


def test_a_german_reader_gets_german_words_and_numbers_also_on_the_charts(start, visit):
    service = start()
    for place, period in enumerate("ab"):
        service.label(noisy(60, period, place, "train") + noisy(30, period, 10 + place, "test"))
    f1 = service.settled()["macro_f1"]
    page = visit(service, locale="de-DE", viewport=PHONE)
    page.add_init_script("""
        const { fillText } = CanvasRenderingContext2D.prototype;
        window.drawn = [];
        CanvasRenderingContext2D.prototype.fillText = function (...all) {
            drawn.push(all[0]);
            fillText.apply(this, all);
        };
    """)
    page.goto("/dashboard")
    expect(page.locator("#macro-f1 .value")).to_have_text(f"{f1:.2f}".replace(".", ","))
    expect(page.locator("#board canvas")).to_have_count(8)
    expect(page.get_by_role("img", name="Lernkurve, als Diagramm.")).to_be_visible()
    drawn = page.evaluate("drawn")
    assert {"0,00", "100\u00a0%", "jetzt", "Gelernte Labels"} <= set(drawn)
    written = page.locator("#board > :not(#versions)").all_inner_texts()
    assert re.findall(r".{0,20}(?:\b0\.\d|\b(?:the|of|to|and)\b)", " ".join(drawn + written)) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_alert_a_rollback_a_pause_history_and_a_silent_service_are_all_said(start, visit):
    service = start()
    service.label(labels(10, seed=5, split="test", occurred_at="2001-01-01T00:00:00Z") + labels(10, seed=6))
    service.settled()
    service.put("/retention", json={"days": 30}).raise_for_status()
    service.post("/retention/run").raise_for_status()
    service.settled()
    service.label(labels(40) + labels(40, seed=1, split="test"))
    good = service.settled()["model_version"]
    service.label([row | {"label": "garden"} for row in labels(400, ("kitchen",), seed=2, split="train")])
    service.settled()
    for path in f"/models/{good}/rollback", "/learning/pause":
        service.post(path).raise_for_status()
    page = dashboard(visit, service, color_scheme="dark")
    expect(page.locator("#verdict")).to_contain_text("No, it fell sharply")
    for text in "Held-out F1 fell sharply", f"Rolled back to version {good}", "Learning is paused":
        expect(page.locator("#notices")).to_contain_text(text)
    page.locator("#periods summary").click()
    expect(page.locator("#periods tbody th").first).to_have_text("2001-01 (historical)")
    assert serious_faults(page) == []

    metrics = service.metrics()
    backlog = {"labels": metrics["labels"] | {"pending": 9000}}
    backlog["trainer"] = metrics["trainer"] | {"paused": False, "seconds_remaining": 600, "notice": MARKUP}
    page.route("**/metrics", lambda route: route.fulfill(json=metrics | backlog))
    expect(page.locator("#queue")).to_contain_text("About 10 minutes remaining")
    backlog["trainer"]["error"] = "The disk is full."
    expect(page.locator("#notices")).to_contain_text("Training failed and is being retried. The disk is full.")
    expect(page.locator("#notices")).to_contain_text(MARKUP)
    expect(page.locator("#notices")).not_to_contain_text("can roll back")  # It has been done.
    backlog |= {"rolled_back": False, "model_version": metrics["latest_version"]}
    backlog["trainer"] |= {"rebuilding": True, "rebuild_progress": 0.4}
    expect(page.locator("#notices")).to_contain_text(f"can roll back to version {good}")
    expect(page.locator("#notices")).to_contain_text("40% is done. Meanwhile the current model serves and goes on")
    backlog |= {"alert": metrics["alert"] | {"can_roll_back": False}, "rolled_back": True, "resuming": True}
    expect(page.locator("#notices")).to_contain_text(f"Version {good} is no longer kept.")
    expect(page.locator("#notices")).to_contain_text("The rollback ends by itself")
    expect(page.locator("#notices")).not_to_contain_text("can roll back")
    page.unroute("**/metrics")
    page.context.set_offline(True)
    expect(page.get_by_text("This page may be out of date")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("This page may be out of date")).to_be_hidden()
