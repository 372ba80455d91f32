from datetime import datetime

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


def test_all_faults_are_listed_and_nothing_is_stored(start):
    service = start(trainer=False)
    refusal = send(service, f"id,text\n1,{'x' * 20_001}\n2,\n3,roses\n3,oven\n")
    assert [fault["values"]["line"] for fault in refusal["faults"]] == [2, 3, 5]
    assert waiting(service) == []
