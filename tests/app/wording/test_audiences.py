from datetime import date

import pytest

from app.errors import Faults, Invalid
from app.wording.audiences import API, COMMAND
from app.wording.catalogues import preferred_locale
from app.wording.message import Field, Message, Option, Place
from app.wording.page import PageReader

PAGE = {"Replaydesk-Page": "user=local%20user"}


@pytest.mark.parametrize(
    ("header", "locale"),
    [
        ("de-CH,de;q=0.9,en;q=0.8", "de_CH"),
        ("en-GB,de", "en_GB"),
        ("fr, en;q=0.3, DE; q=0.7", "de"),
        ("de-XX", "de"),
        ("de-../../x", "de"),
        ("de;q=0", "en"),
        ("de;q=x,,*", "en"),
        ("", "en"),
    ],
)
def test_the_language_follows_the_browser(header, locale):
    assert str(preferred_locale(header)) == locale


def test_each_audience_has_its_own_names_numbers_and_dates():
    values = {"option": Option("quotes", False), "count": 12345, "day": date(2026, 3, 4), "text": "{a}\n"}
    message = Message("sample", "{option} {count} {day} {text!r}", hint="See /docs.", **values).at(Place("line", 1200))
    assert API.word(message) == "line 1200: quotes=false 12,345 2026-03-04 '{a}\\n' See /docs."
    assert COMMAND.word(message) == "line 1200: --no-quotes 12,345 2026-03-04 '{a}\\n' See /docs."
    german = "Zeile 1200: „Anführungszeichen: gehören zum Text“ 12.345 04.03.2026 „{a}\\n“"
    assert PageReader(preferred_locale("de")).word(message) == german
    assert "12,345 4 Mar 2026" in PageReader(preferred_locale("en-GB")).word(message)


def test_a_refusal_lists_a_screenful_and_counts_the_rest():
    faults = Faults()
    for line in range(25):
        faults.add(Invalid("blank", "{field} is blank.", field=Field("text")), Place("line", line))
    with pytest.raises(Invalid) as refusal:
        faults.refuse()
    assert str(refusal.value).splitlines()[19:] == ["line 19: text is blank.", "… and 5 more."]


def test_a_program_gets_a_code_and_values_and_a_page_its_own_words(start):
    service = start(settings={"max_text_length": 1200}, trainer=False)
    body, german = {"items": [{"text": "a"}, {"text": "x" * 1201}, {"text": " "}]}, {"Accept-Language": "de"}
    refusal = service.post("/reports", json=body, headers=german).json()
    assert refusal["detail"].startswith("items.1.text has 1,201 characters") and "max_text_length" in refusal["detail"]
    assert refusal["values"] == {
        "field": "text",
        "index": 1,
        "length": 1201,
        "limit": 1200,
        "setting": "max_text_length",
    }
    assert [refusal["code"], *(fault["code"] for fault in refusal["faults"])] == ["too_long", "too_long", "blank"]
    on_a_page = service.post("/reports", json=body, headers=german | PAGE).json()["detail"].splitlines()
    assert on_a_page[0] == "Eintrag 2: „Text“ hat 1.201 Zeichen. Kürzen Sie auf 1.200."


def test_a_browser_gets_an_error_as_a_page_and_a_program_as_json_whatever_else_it_accepts(start):
    service = start(trainer=False)
    browser = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Accept-Language": "de"}
    page = service.get("/labels/<b>", headers=browser)
    assert page.status_code == 404 and "Kein Fall hat die ID „&lt;b&gt;“." in page.text
    java = {"Accept": "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2"}
    assert service.get("/nowhere", headers=java).json()["code"] == "unknown_route"
    assert service.get("/nowhere", headers={"Accept": "application/json, text/html"}).json()["code"] == "unknown_route"
    service.new_key("admin")
    assert service.post("/label", json={}, headers=browser).json()["code"] == "not_signed_in"
