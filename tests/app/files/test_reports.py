from datetime import datetime

import pytest

from tests.app.files.loading import send, statuses, waiting, workbook


def test_a_sheet_that_gained_a_row_adds_only_that_row(start, database_url):
    service = start(database_url, trainer=False)
    first = send(service, "text,date\nroses,03/04/2025\nroses,03/04/2025\noven,\n")
    service.delete(f"/reports/{first['items'][2]['id']}").raise_for_status()
    grown = send(service, "text,date\nviolin,04/13/2025\nroses,03/04/2025\nroses,03/04/2025\noven,\n")
    assert statuses(grown) == ["queued", "duplicate", "duplicate", "duplicate"]
    assert waiting(service) == ["roses", "roses", "violin"] and "was erased: 1" in grown["notes"][-1]


def test_a_report_is_received_on_its_date(start):
    service = start(trainer=False)
    content = "text;Datum\nroses;3.2.2025 10:30\noven;soon\n"
    assert send(service, content, time_column="Datum")["code"] == "not_a_date"
    assert "unclear or lie ahead: line 3." in send(service, content)["notes"][-1]
    dated, undated = map(datetime.fromisoformat, waiting(service, "received_at"))
    assert dated.isoformat() == "2025-02-03T10:30:00+00:00" and undated.year > 2025


def test_other_sheets_are_named_and_can_be_chosen(start):
    service, data = start(trainer=False), workbook(one=[["Text"], ["roses"]], two=[["oven"]])
    assert "not 'two'" in send(service, data)["notes"][0]
    send(service, data, sheet="two")
    assert waiting(service) == ["roses", "oven"]


def test_a_header_is_not_taken_for_a_report(start):
    service, content = start(trainer=False), "Wortlaut\nroses are red\nthe oven is hot\n"
    assert send(service, content)["code"] == "header_unclear"
    assert send(service, "Wortlaut;Quelle\nroses are red;web\n", text_column="1")["code"] == "header_unclear"
    send(service, content, header=True)
    send(service, "Kommentar\nviolin\n", "list.txt")
    assert waiting(service) == ["roses are red", "the oven is hot", "violin"]


def test_a_file_sent_with_and_without_its_ids_gets_a_note(start):
    service, content = start(trainer=False), "id,text\n1,roses\n"
    send(service, content)
    assert "under another id: 1" in send(service, content, id_column="none")["notes"][-1]


@pytest.mark.parametrize(
    ("content", "first", "second"),
    [
        ("text\nTrès bien\nÇa va\nplain\n", {"encoding": "cp1257"}, {"encoding": "cp1252"}),
        ("text,date\na,2025-01-01\nb,2025-01-02\n", {}, {"time_column": "none"}),
        ("text,date\na,2025-01-01\nb,2025-01-02\n", {"time_column": "none"}, {}),
        ("id,text\n1,a\n2,b\n", {}, {"id_column": "none"}),
        ("id,text\n1,a\n2,b\n", {"id_column": "none"}, {}),
    ],
)
def test_a_file_that_is_read_otherwise_adds_nothing_and_revives_nothing(start, content, first, second):
    service, data = start(trainer=False), content.encode("cp1252")
    service.delete(f"/reports/{send(service, data, **first)['items'][0]['id']}").raise_for_status()
    assert set(statuses(send(service, data, **second))) == {"duplicate"}


def test_a_text_that_another_file_reports_again_is_a_new_report(start):
    service = start(trainer=False)
    send(service, "roses\n", "monday.txt")
    assert statuses(send(service, "roses\noven\n", "tuesday.txt")) == ["queued", "queued"]
    grown = send(service, "roses\noven\nc\nd\ne\n", "tuesday.txt")
    assert statuses(grown) == ["duplicate"] * 2 + ["queued"] * 3
    assert "not added again: 2" in grown["notes"][-1] and "source" in grown["notes"][-1]


def test_a_waiting_report_takes_its_date_once_that_can_be_read(start, database_url):
    service, content = start(database_url, trainer=False), "text,date\nroses,03/04/2025\n"
    send(service, content)
    assert statuses(send(service, content, date_order="dmy")) == ["duplicate"]
    assert waiting(service, "received_at")[0].startswith("2025-04-03")


def test_all_faults_are_listed_and_nothing_is_stored(start):
    service = start(trainer=False)
    refusal = send(service, f"id,text\n1,{'x' * 20_001}\n2,\n3,roses\n3,oven\n")
    assert [fault["values"]["line"] for fault in refusal["faults"]] == [2, 3, 5]
    assert waiting(service) == []
