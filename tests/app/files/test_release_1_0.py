"""A file that release 1.0 took adds nothing when it comes again. The ids and texts are what that release stored."""

import pytest

from app.files.garbled import garbled_labels
from app.files.options import ReadOptions
from app.files.reading import read_labels
from tests.app.files.loading import load, send, statuses, stored, waiting

CYRILLIC = "text;label\nСегодня хорошая погода;норма\nМы читаем новую книгу;спам\nplain;спам\n".encode("cp1251")
GARBLED = [("Ñåãîäíÿ õîðîøàÿ ïîãîäà", "íîðìà"), ("Ìû ÷èòàåì íîâóþ êíèãó", "ñïàì"), ("plain", "ñïàì")]
IMPORTED = {
    "Windows-1251": (
        CYRILLIC,
        ["6ac6fb41f259d03044115225-1", "85e06405d982a91d88aaf1d9-1", "e095720ac8e507e8faf1587d-1"],
        GARBLED,
    ),
    "Windows-1251 with ids": (
        "id;text;label\n1;Сегодня хорошая погода;норма\nд2;Мы читаем новую книгу;спам\n3;plain;спам\n".encode("cp1251"),
        ["1", "ä2", "3"],
        GARBLED,
    ),
    "Turkish": (
        "text,label\na,kırıcı\nb,KIRICI\nc,İYİ\n",
        ["e6c6ff0913829803476c6822-1", "20dd73c2cf60ec529835a1f9-1", "e3f7e4f62d245b16358868c6-1"],
        [("a", "kırıcı"), ("b", "KIRICI"), ("c", "İYİ")],
    ),
    "dates that dateutil alone reads otherwise": (
        "text;label;date\na;x;1.1.69\nb;x;4 Mar 2025 10:00 GMT+01\nc;y;04-Oct-12 13:15 PM\n",
        ["bfc6619d5871bd6eaa5e364a-1", "642790a7a643e2be1371e660-1", "32dbb954bff7cba292f11aec-1"],
        [("a", "x"), ("b", "x"), ("c", "y")],
    ),
}
PRODIGY = "text,label,answer\na,X,ignore\nb,X,reject\na,X,accept\n"
PRODIGY_IDS = ["9cc9593e98e670dccd633461-1", "45c9a1a024d5b28fb49526fe-1", "9cc9593e98e670dccd633461-2"]


def store(service, ids, cases):
    service.label([{"id": id, "text": text, "label": label} for id, (text, label) in zip(ids, cases, strict=True)])


@pytest.mark.parametrize("name", IMPORTED)
def test_labels(start, name):
    service, (content, ids, cases) = start(trainer=False), IMPORTED[name]
    store(service, ids, cases)
    service.delete(f"/labels/{ids[1]}").raise_for_status()
    again = load(service, content)
    assert (again.import_id, again.known, again.erased, again.new_classes) == (None, 2, 1, [])


def test_prodigys_rejected_rows_are_corrected_and_not_added(start):
    service = start(trainer=False)
    store(service, PRODIGY_IDS, [("a", "X"), ("b", "X"), ("a", "X")])
    service.delete(f"/labels/{PRODIGY_IDS[2]}").raise_for_status()
    again = load(service, PRODIGY, read={"rejected_class": "other"}, new_classes=True)
    assert (again.queued, again.corrected, again.erased) == (0, 1, 1)


def test_a_garbled_import_can_be_replaced_without_its_erased_cases(start):
    service = start(trainer=False)
    wrong = load(service, CYRILLIC, read={"encoding": "koi8-r"})
    service.delete(f"/labels/{stored(service, 'id')[1][0]}").raise_for_status()
    assert "in a wrong encoding" in load(service, CYRILLIC).notes[-1]
    service.post("/withdrawals", json={"import_id": wrong.import_id}).raise_for_status()
    assert [load(service, CYRILLIC).queued for _ in range(2)] == [2, 0]
    assert stored(service, "text", "label") == [("Сегодня хорошая погода", "норма"), ("plain", "спам")]


def test_cells_past_the_limit_are_not_tried_in_other_encodings(start):
    service, (content, ids, cases) = start(trainer=False), IMPORTED["Windows-1251"]
    store(service, ids, cases)
    file = read_labels(content, "a.csv", ReadOptions())
    with service.database.reading() as connection:
        assert [len(garbled_labels(connection, file, longest)) for longest in (100, 4)] == [3, 0]


def test_an_export_of_eight_columns_is_exact(start):
    service = start(trainer=False)
    load(service, """id,text,label,occurred_at,period,split,officer,suggested\n" 1.0","'=1+1",x,,,,,\n""")
    assert stored(service, "id", "text") == [(" 1.0", "=1+1")]


@pytest.mark.parametrize(
    ("name", "content", "file_hash", "texts"),
    [
        ("a.txt", "Kommentar\nroses\noven\n", "950a6949a38a", ["Kommentar", "roses", "oven"]),
        ("a.csv", CYRILLIC, "ecbd1cef022a", [text for text, _ in GARBLED]),
    ],
)
def test_reports(start, name, content, file_hash, texts):
    service = start(trainer=False)
    items = [{"id": f"{file_hash}-{at}", "text": text} for at, text in enumerate(texts, 1)]
    service.post("/reports", json={"items": items}).raise_for_status()
    service.delete(f"/reports/{file_hash}-3").raise_for_status()
    again = send(service, content, name)
    assert again["items"][-1]["id"] == f"{file_hash}-3" and waiting(service) == texts[:2]


def test_a_sheet_of_reports_that_has_grown_since(start):
    service = start(trainer=False)
    service.post("/reports", json={"id": "950a6949a38a-2", "text": "roses"}).raise_for_status()
    assert statuses(send(service, "text\nviolin\nroses\nroses\n")) == ["queued", "duplicate", "queued"]


@pytest.mark.parametrize(
    ("lines", "added", "note"),
    [
        ("a b c new", ["new"], "was erased: 1"),
        ("new a b c", ["new"], "was erased: 1"),
        ("a c b", ["b"], "not found: 1"),
    ],
)
def test_an_erased_report_of_a_grown_sheet_is_found_by_its_position(start, database_url, lines, added, note):
    service = start(database_url, trainer=False)
    items = [{"id": f"950a6949a38a-{at}", "text": text} for at, text in enumerate("abc", 1)]
    service.post("/reports", json={"items": items}).raise_for_status()
    service.delete("/reports/950a6949a38a-2").raise_for_status()
    assert note in send(service, lines.replace(" ", "\n"), "a.txt")["notes"][-1]
    assert waiting(service) == ["a", "c", *added]


def test_reports_with_ids_that_were_stored_garbled(start):
    service = start(trainer=False)
    content, ids, _ = IMPORTED["Windows-1251 with ids"]
    items = [{"id": id, "text": text} for id, (text, _) in zip(ids, GARBLED, strict=True)]
    service.post("/reports", json={"items": items}).raise_for_status()
    assert statuses(send(service, content)) == ["duplicate"] * 3
