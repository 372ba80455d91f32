import re
import sys
import unicodedata

from app.access.roles import LOCAL_USER
from app.erasure.copies import Copies, bare, sieve
from app.labels.history import find_case
from app.labels.intake import submit
from app.labels.schemas import Label

TEXT = "Jürgen wohnt 100% in Köln_Süd"
COPIES = {
    "spaced": "  Jürgen  wohnt\t100 %\r\nin\u00a0Köln_Süd\n",
    "decomposed": unicodedata.normalize("NFD", TEXT),
    "broken": "Jür\u200bgen wohnt\n 100% in \u212aöln_Süd",
}
OTHERS = {"longer": f"{TEXT}!", "plain": "Jurgen wohnt 100% in Koln_Sud", "shouted": TEXT.upper()}
OTHERS["joined"] = TEXT.replace("wohnt 100", "wohnt100")


def test_copies_are_listed_and_erased_whatever_their_white_space_and_composition(start, database_url):
    service, texts = start(database_url, trainer=False), {"first": TEXT, **COPIES, **OTHERS}
    service.label([{"id": id, "text": text, "label": "x"} for id, text in texts.items()])
    reports = [{"id": f"r-{id}", "text": f"{text} "} for id, text in texts.items()]
    service.post("/reports", json={"items": reports}).raise_for_status()
    listed = service.delete("/labels/first").json()
    assert listed["same_text"] == list(COPIES)
    assert listed["same_text_reports"] == [f"r-{id}" for id in ("first", *COPIES)]
    erased = service.delete("/labels/broken", params={"same_text": True}).json()
    assert (erased["erased"], erased["same_text"], erased["same_text_reports"]) == (list(COPIES), [], [])
    assert [case["id"] for case in service.get("/labels").json()["items"]] == list(OTHERS)
    assert [report["id"] for report in service.get("/reports").json()["items"]] == [f"r-{id}" for id in OTHERS]


def test_a_copy_that_arrives_between_the_search_and_the_lock_is_found(start, database_url):
    service = start(database_url, trainer=False)
    service.label([{"id": "first", "text": TEXT, "label": "x"}])
    with service.database.reading() as connection:
        copies = Copies(connection, find_case(connection, "first").text_id)
    with service.database.writing() as connection:
        submit(connection, LOCAL_USER, [Label(id="late", text=f" {TEXT}", label="x")], service.service.settings)
        assert copies.holders(connection).cases == ["first", "late"]


def test_the_sieve_passes_every_spelling_of_every_character():
    composites = [each for each in map(chr, range(sys.maxunicode + 1)) if not unicodedata.is_normalized("NFD", each)]
    assert len(composites) > 13_000
    for letter in composites:
        spellings = letter, unicodedata.normalize("NFD", letter), "\u200b".join(unicodedata.normalize("NFD", letter))
        assert len({bare(each) for each in spellings}) == 1
        pattern = sieve(bare(letter)).replace("%", ".*")
        assert all(re.fullmatch(pattern, each) for each in spellings), ascii(letter)
