"""Steps that History's tests share."""

from urllib.parse import quote

from playwright.sync_api import expect
from sqlalchemy import select

from app.database.tables import cases, doubts
from app.labels.choices import ids_as_text
from app.labels.form import Form
from tests.browser import MARKUP

CLASSES = "garden", "kitchen", "railway"
FIXED = {"classes": ",".join(CLASSES)}
PARTICULARS = {
    "link": "https://forum.example/thread/7",
    "context": f"earlier in the thread {MARKUP}",
    "details": {"platform": "forum", MARKUP: MARKUP},
    "urgent": True,
}


def signed_in(service, role, name):
    """Headers for one request."""
    return {"Authorization": f"Bearer {service.new_key(role, name)}"}


def history(visit, service, key=None, fragment="", **options):
    page = visit(service, **options)
    if key:
        page.request.post("/sign-in", form={"key": key}, max_redirects=0)
    page.goto(f"/history#{fragment}")
    return page


def case(service, id):
    return service.get(f"/labels/{quote(id, safe='')}").raise_for_status().json()


def in_conflict(service, id, first, second, **fields):
    """Ann decides, Bob disagrees, and the service goes on with the key of the administrator Eve, which is returned."""
    ann, bob = signed_in(service, "officer", "ann"), signed_in(service, "officer", "bob")
    service.headers["Authorization"] = f"Bearer {(key := service.new_key('admin', 'eve'))}"
    service.post("/reports", json={"id": id, "text": "roses", **fields}).raise_for_status()
    service.post("/label", json={"id": id, "text": "roses", **first}, headers=ann).raise_for_status()
    service.post(f"/labels/{quote(id, safe='')}/review", headers=ann).raise_for_status()
    service.post(f"/labels/{quote(id, safe='')}/opinions", json=second, headers=bob).raise_for_status()
    return key


def doubt(service, ids, answer, question=None):
    """Store what the search would, so that these cases are the most doubtful, in this order."""
    with service.database.writing() as connection:
        asked = Form(connection).get(question)
        said = ids_as_text(map(asked.classes.find, [answer] if isinstance(answer, str) else answer))
        for place, id in enumerate(ids, 1):
            number = connection.scalar(select(cases.c.id).where(cases.c.public_id == id))
            row = {"case_id": number, "question_id": asked.id, "probability": place / 200, "class_ids": said}
            connection.execute(doubts.insert().values(row))


def doubtful(service, **search):
    return [each["id"] for each in service.get("/labels", params={"order": "doubtful", **search}).json()["items"]]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def opened(page, id):
    page.get_by_role("button", name=f": {id}").click()
    expect(page.locator("#case-id")).to_have_text(id)
    return page.get_by_role("dialog")
