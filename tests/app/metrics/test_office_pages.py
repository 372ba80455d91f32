"""Workload, agreement and the model card in a real browser."""

import re

from playwright.sync_api import expect

from tests.app.desk.steps import send
from tests.app.metrics.judging import DRAW_ALL, agreement, judge, judged_twice
from tests.app.metrics.test_dashboard import NAMES, PHONE, dashboard, hostile
from tests.browser import MARKUP, serious_faults
from tests.corpus import answered, labels

A4_POINTS = 595, 842


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_office_without_reports_or_opinions_sees_neither_part(start, visit):
    service = start()
    service.label(labels(10))
    service.settled()
    page = dashboard(visit, service)
    expect(page.locator("#versions")).to_contain_text("serving")  # It is filled after both.
    assert page.locator("#workload").is_hidden() and page.locator("#officers").is_hidden()


def test_the_workload_appears_before_the_first_label(start, visit):
    service, rows = start(trainer=False), labels(3)
    send(service, [*rows[:2], rows[2] | {"urgent": True}])
    page = dashboard(visit, service, viewport=PHONE)
    expect(page.locator("#backlog")).to_have_text("3Urgent: 1")
    expect(page.locator("#oldest .value")).to_have_text(re.compile(r"\d+ seconds?"))
    expect(page.locator("#welcome")).to_be_visible()
    page.locator("#workload summary").press("Enter")
    expect(page.locator("#workload tbody tr")).to_have_count(30)
    assert sum(map(int, page.locator("#workload tbody td:nth-child(2)").all_inner_texts())) == 3
    assert fits(page) and serious_faults(page) == []


def test_agreement_and_the_card_show_names_as_text_and_the_card_prints_on_a4(start, visit):
    service = start(settings=DRAW_ALL)
    judged_twice(service, hostile(30, 0), dict.fromkeys(range(0, 30, 3), "constructor"))
    service.label(hostile(30, 1, split="test"))
    metrics, found = service.settled(flush=True), agreement(service)
    monitor = service.new_key("monitor")
    page = dashboard(visit, service, service.new_key("officer"), viewport=PHONE)
    expect(page.locator("#alpha")).to_have_text(
        "{:.2f}{:.2f} to {:.2f}".format(found["alpha"], *found["alpha_interval"])
    )
    expect(page.locator("#alpha-reading")).to_contain_text("Officers often disagree.")
    expect(page.locator("#models-f1 .value")).to_have_text(f"{metrics['macro_f1']:.2f}")
    expect(page.locator("#confused tbody tr")).to_have_text([f"{MARKUP}↔constructor10"])
    assert page.locator("#officers-classes tbody th").all_inner_texts() == list(NAMES.values())
    expect(page.get_by_role("link", name="Show the conflicts")).to_have_attribute("href", "/history#review=conflict")
    assert "review=conflict" not in service.get("/dashboard", headers={"Authorization": f"Bearer {monitor}"}).text
    assert fits(page) and serious_faults(page) == []

    page.get_by_role("link", name="Model card").click()
    expect(page.locator("[data-code=agreement_low]")).to_be_visible()
    expect(page.locator("[data-code=few_labels]")).to_contain_text(MARKUP[:30])
    expect(page.locator(".question tbody th").first).to_have_text(MARKUP)
    assert page.locator("#injected").count() == 0 and fits(page) and serious_faults(page) == []
    sheets = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", page.pdf(prefer_css_page_size=True))
    assert 1 <= len(sheets) <= 3 and {tuple(round(float(side)) for side in each) for each in sheets} == {A4_POINTS}
    page.emulate_media(media="print")
    expect(page.locator("header")).to_be_hidden()


def test_agreement_follows_the_chosen_question(with_form, visit):
    service, rows = with_form(settings=DRAW_ALL), answered(10, officer="first-officer")
    service.label(rows)
    for row in rows:
        judge(service, row["id"], answers=row["answers"] | {"days": ["sunday"]})
    page = dashboard(visit, service)
    expect(page.locator("#alpha")).to_have_text("1.00Too few cases for an interval.")
    page.locator("#question-days").click()
    alpha = agreement(service, question="days")["alpha"]
    expect(page.locator("#alpha .value")).to_have_text(f"{alpha:.2f}".replace("-", "−"))
