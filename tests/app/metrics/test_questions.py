"""Each question of a form on the dashboard and in Prometheus's format."""

import re

from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from tests.app.metrics.test_dashboard import PHONE, dashboard
from tests.browser import MARKUP, serious_faults
from tests.corpus import FORM, answered, labels


def scraped(service):
    families = text_string_to_metric_families(service.get("/metrics/prometheus").text)
    return {(each.name, *sorted(each.labels.items())): each.value for family in families for each in family.samples}


def test_each_question_gains_series_and_the_others_stay_those_of_the_first(start):
    service = start()
    service.label(labels(30, split="train") + labels(10, seed=1, split="test"))
    service.settled()
    before = scraped(service)
    assert not [name for name, *_ in before if "question" in name]
    topic, *others = FORM["questions"]
    service.put("/form", json={"questions": [topic | {"was": "label"}, *others]}).raise_for_status()
    assert {series: value for series, value in scraped(service).items() if "question" not in series[0]} == before

    service.label(answered(60, seed=2, split="train") + answered(30, seed=3, split="test"))
    service.settled()
    after = scraped(service)
    for key in "topic", "days", "mood":
        metrics, question = service.get("/metrics", params={"question": key}).json(), ("question", key)
        assert after["replaydesk_question_answers", question] == metrics["labels"]["total"]
        assert after["replaydesk_question_macro_f1", question] == metrics["macro_f1"]
        for name, each in metrics["classes"].items():
            assert after["replaydesk_question_class_recall", ("class", name), question] == each["recall"]


def test_the_dashboard_has_a_line_for_each_question_and_shows_the_one_in_its_address(with_form, visit):
    service = with_form(form={"questions": [*FORM["questions"], {"key": "später", "kind": "one", "title": MARKUP}]})
    service.label(answered(120, split="train") + answered(40, seed=1, split="test"))
    days = service.settled()["questions"][1]
    page = dashboard(visit, service, viewport=PHONE)
    lines = page.locator("#questions tbody tr")
    expect(page.locator("#questions thead")).to_contain_text("Held-out F1Trend on the latest learned labels")
    expect(lines.locator("th")).to_have_text(["What is it about?", "days", "mood", MARKUP])
    expect(lines.nth(1)).to_contain_text(
        "160{:.2f} ({:.2f} to {:.2f})".format(days["macro_f1"], *days["macro_f1_interval"])
    )
    expect(page.locator("#confusion canvas")).to_be_visible()

    page.get_by_role("link", name="days").press("Enter")
    expect(page.locator("#macro-f1 .value")).to_have_text(f"{days['macro_f1']:.2f}")
    expect(page.locator("#classes")).to_contain_text("friday")
    expect(page.get_by_role("link", name="days")).to_be_focused()
    expect(page.locator("#confusion")).to_be_hidden()
    assert not re.search("NaN|null|undefined", page.inner_text("main"))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert serious_faults(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Transparency CSV").click()
    assert "friday" in download.value.path().read_text()

    lines.last.click()
    expect(page.locator("#unanswered")).to_be_visible()
    page.reload()
    expect(page.locator("#chosen")).to_have_text(MARKUP)
    assert page.locator("#injected").count() == 0
    page.go_back()
    expect(page.locator("#chosen")).to_have_text("days")
    page.goto("/dashboard?question=gone")
    expect(page.locator("#error")).to_contain_text("There is no question “gone”.")
    expect(page.locator("#chosen")).to_have_text("What is it about?")


def test_an_alert_names_its_question_whichever_is_shown(with_form, visit):
    service = with_form()
    service.label(answered(100, split="train") + answered(80, seed=1, split="test"))
    service.settled()
    rows = answered(600, seed=2, split="train")
    service.label([row | {"answers": row["answers"] | {"mood": "glad"}} for row in rows if "mood" in row["answers"]])
    service.settled()
    page = dashboard(visit, service)
    expect(page.locator("#notices .bad strong")).to_have_text(["Held-out F1 fell sharply for “mood”."])
    expect(page.locator("#questions tbody th").last).to_contain_text("fell sharply")
    raised = [series for series, value in scraped(service).items() if "alert" in series[0] and value]
    assert raised == [("replaydesk_question_f1_alert", ("question", "mood"))]
