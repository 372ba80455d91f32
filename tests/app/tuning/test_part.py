"""The admin page's part for tuning, in a real browser."""

import re

from playwright.sync_api import expect

from tests.app.tuning.steps import ENDLESS, SEEN, accuracy, tuning
from tests.browser import serious_faults


def open_part(visit, service, **options):
    page = visit(service, **options)
    page.goto("/admin")
    return page, page.locator("#tuning")


def test_switching_on_keeps_the_settings_and_shows_the_cost_and_the_result(labelled, visit):
    service = labelled(preset="balanced")
    page, part = open_part(visit, service)
    expect(part).to_contain_text("Tuning is off.")
    expect(part).to_contain_text("a tuning on 1,000 labels takes about 1 minute")
    part.get_by_role("button", name="Switch on…").click()
    dialog = page.get_by_role("dialog", name="Switch to the preset accurate?")
    expect(dialog).to_contain_text("of memory")
    dialog.get_by_role("button", name="Switch on").click()
    expect(part).to_contain_text("The next tuning starts at 1,000 training labels, and there are 300.")
    part.get_by_role("button", name="Tune now").click()
    tuning(service, 1, status="promoted")
    expect(part.get_by_role("listitem")).to_contain_text(f"Tuned on {len(SEEN)} cases")
    expect(part.get_by_role("listitem")).to_contain_text("In use")
    assert (service.metrics()["preset"], accuracy(service) > 0.95, serious_faults(page)) == ("accurate", True, [])


def test_a_server_without_an_encoder_estimates_only_for_the_dialog(start, visit):
    page, asked = visit(start(), viewport={"width": 360, "height": 480}), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/admin")
    expect(page.locator("#tuning")).to_contain_text("Tuning is off.")
    assert [url for url in asked if "tuning-cost" in url] == []
    page.locator("#switch-tuning").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("of memory.*downloads a sentence encoder"))
    expect(page.get_by_role("dialog").get_by_role("heading")).to_be_in_viewport()  # Of a dialog taller than the screen.


def test_the_dialog_that_erases_a_case_warns_of_the_encoder(tuned, visit):
    page, part = open_part(visit, tuned())
    expect(part).to_contain_text("A tuned encoder is in use.")
    page.locator("#erase-case input").fill(SEEN[0]["id"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("brings back the published encoder")


def test_progress_a_revocation_and_cancelling_in_german_on_a_phone(labelled, visit):
    service = labelled(changes=ENDLESS)
    page, part = open_part(visit, service, locale="de-DE", viewport={"width": 360, "height": 740})
    part.get_by_role("button", name="Feinabstimmung starten").click()
    tuning(service, 1, lambda found: found["seconds_remaining"])
    expect(part).to_contain_text("Verbleibende Zeit: etwa")
    service.delete(f"/labels/{SEEN[0]['id']}").raise_for_status()
    tuning(service, 2)
    expect(part.get_by_role("listitem")).to_contain_text("wurde gelöscht oder zurückgezogen")
    assert (page.evaluate("document.documentElement.scrollWidth") <= 360, serious_faults(page)) == (True, [])
    part.get_by_role("button", name="Feinabstimmung verwerfen…").click()
    page.get_by_role("dialog").get_by_role("button", name="Feinabstimmung verwerfen").click()
    expect(part.get_by_role("listitem").first).to_contain_text("Abgebrochen")
