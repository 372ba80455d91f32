"""Steps that the desk's browser tests share."""

from playwright.sync_api import expect

from tests.corpus import FORM, answered


def send(service, rows):
    items = [{field: row[field] for field in row if field != "label"} for row in rows]
    service.post("/reports", json={"items": items}).raise_for_status()


def press_at(page, report_id, key):
    expect(page.locator("#work[aria-busy=false] #report")).to_have_attribute("data-id", report_id)
    page.keyboard.press(key)


def learned(service):
    service.label(answered(100))
    service.settled()
    return service


def with_question(service, question):
    service.put("/form", json={"questions": [*FORM["questions"], question]}).raise_for_status()


def answers_of(service):
    return {case["id"]: case["answers"] for case in service.get("/labels", params={"limit": 1000}).json()["items"]}


def decided(service):
    return {case["id"]: case["label"] for case in service.get("/labels").json()["items"]}
