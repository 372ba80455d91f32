"""An office without a form meets nothing about forms, except on the admin page."""

import re

from playwright.sync_api import expect

from tests.corpus import labels

ABOUT_FORMS = re.compile(r".{0,30}\b(?:forms?|questions?|unanswered|retired)\b.{0,30}", re.IGNORECASE)


def test_only_the_admin_page_speaks_of_forms(start, visit):
    service = start()
    service.label(labels(30, split="train") + labels(10, seed=1, split="test"))
    service.post("/reports", json={"text": "the spade is in the shed"}).raise_for_status()
    service.settled()
    page = visit(service)

    def spoken_of(part="body"):
        """In what is shown, and in the names that a screen reader says."""
        return ABOUT_FORMS.findall(page.locator(part).aria_snapshot().replace("- form", "-"))  # That is a role.

    expect(page.get_by_role("button", name="garden")).to_be_visible()
    assert spoken_of() == []
    page.goto("/history")
    expect(page.get_by_text(labels(10, seed=1)[-1]["text"])).to_be_visible()
    assert spoken_of() == []
    page.goto("/files")
    page.locator("input[type=file]").first.set_input_files(
        {"name": "old.csv", "mimeType": "text/csv", "buffer": b"text,label\nthe hedge is high,garden\n"}
    )
    expect(page.get_by_text("the hedge is high")).to_be_visible()
    assert spoken_of() == []
    as_the_page = {"Replaydesk-Page": f"user={page.locator('html').get_attribute('data-user')}"}
    for name, content in (
        ("marks.csv", b"text,x,y\nthe pond,1,0\nthe lawn,0,1\n"),
        ("list.jsonl", b'{"text": "the pond", "label": ["garden", "kitchen"]}\n'),
        ("joined.csv", b"text;label\nthe pond;garden\nthe lawn;garden, kitchen\n"),
    ):
        sent = {"files": {"file": (name, content)}, "data": {"dry_run": True, "new_classes": True}}
        assert "need a form" in service.post("/import", **sent).text
        on_page = service.post("/import", **sent, headers=as_the_page).text
        assert "only one label" in on_page and ABOUT_FORMS.findall(on_page) == []
    page.goto("/dashboard")
    expect(page.locator("#confusion canvas")).to_be_visible()
    assert spoken_of() == []

    page.goto("/admin")
    expect(page.locator("#form")).to_contain_text("There is no form")
    expect(page.locator("#form").get_by_role("button")).to_have_text(["Set up a form"])
    assert spoken_of("#classes") == []
