import io
import json
from datetime import datetime

import pyarrow.parquet
import pytest

from app.files.table import FIELDS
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


def particulars(service):
    names = "urgent", "context", "details"
    return [{name: each[name] for name in names if each.get(name)} for each in service.get("/reports").json()["items"]]


def test_a_file_gives_its_reports_particulars(start, database_url):
    service = start(database_url, trainer=False)
    send(
        service,
        'Text;Datum;Eilig;Kontext;details;details.Von\nroses;3.2.2025;x;above;"{""likes"": 3}"; Ada \noven;;nein;;;\n',
    )
    send(service, '{"text": "violin", "urgent": true, "thread": "below", "details": {"a": "b", "c": null}}', "a.json")
    assert sorted(particulars(service), key=str) == [
        {"urgent": True, "context": "above", "details": {"likes": "3", "Von": "Ada"}},
        {"urgent": True, "context": "below", "details": {"a": "b"}},
        {},
    ]
    dates = {each["text"]: each.get("occurred_at") for each in service.get("/reports").json()["items"]}
    assert dates == {"roses": "2025-02-03T00:00:00Z", "oven": None, "violin": None}


def test_their_columns_can_be_chosen_or_ignored(start):
    service, content = start(trainer=False), "text,Prio,Verlauf,Netz,details,urgent\nroses,ja,above,Forum,rude,nein\n"
    send(service, content, urgent_column="Prio", context_column="3", detail_columns="Netz,details")
    send(
        service,
        "text,urgent,context,details.a\noven,x,b,c\n",
        urgent_column="none",
        context_column="none",
        detail_columns="none",
    )
    assert particulars(service) == [
        {"urgent": True, "context": "above", "details": {"Netz": "Forum", "details": "rude"}},
        {},
    ]


@pytest.mark.parametrize(
    ("column", "option", "cell"),
    [
        ("dringend", "urgent_column", "sehr"),
        ("urgent", "urgent_column", 0.5),
        ("thread", "context_column", ["a", "b"]),
        ("context", "context_column", "x" * 20_001),
        ("details", "detail_columns", {"a": {"b": "c"}}),
        ("details", "detail_columns", dict.fromkeys("abcdefghijklmnopqrstu", "x")),
        ("details.a", "detail_columns", "x" * 1001),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_column_is_a_fault_only_if_it_was_chosen(start, column, option, cell):
    service, content = (
        start(trainer=False),
        json.dumps([{"text": "roses", "details.b": "c"}, {"text": "oven", column: cell}]),
    )
    assert send(service, content, "a.json", **{option: column})["faults"][0]["values"]["item"] == 2
    assert f"{column!r} is left out, because of item 2: " in send(service, content, "a.json")["notes"][0]
    assert particulars(service) == [{"details": {"b": "c"}}, {}]


def test_one_odd_mark_leaves_the_other_rows_urgent(start):
    service = start(trainer=False)
    note = send(service, "text;Dringend?\nroses;ja\noven;vielleicht\nviolin;JA!!\n")["notes"][0]
    assert "without 'Dringend?': 2. The first is line 3: " in note and "'vielleicht'" in note
    assert particulars(service) == [{"urgent": True}, {}, {}]


def test_the_new_names_make_no_header_and_no_other_id(start):
    service = start(trainer=False)

    assert len(send(service, "a rose is a rose,urgent,thread\nthe oven,no,none\n", text_column="1")["items"]) == 2
    before = send(service, "text,url\nviolin,a\n")["items"][0]["id"]
    assert send(service, "text,url,context,details.a\nviolin,a,b,c\n")["items"][0]["id"] == before


def test_a_long_context_that_a_parquet_file_repeats_counts_towards_its_size(start, monkeypatch):
    monkeypatch.setattr("app.files.table.MAX_BYTES", 2**20)
    service, out = start(trainer=False), io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"text": ["roses"] * 60, "context": ["x" * 20_000] * 60}), out)
    assert send(service, out.getvalue())["code"] == "file_too_large"
    assert len(send(service, out.getvalue(), context_column="none")["items"]) == 60


def test_a_known_row_can_become_urgent(start):
    service = start(trainer=False)
    send(service, 'id,text,urgent\n1,"a\r\nb",\n')
    assert statuses(send(service, 'id,text,urgent\n1,"a\nb",x\n')) == ["duplicate"]
    send(service, 'id,text,urgent\n1,"a\nb",no\n')
    assert particulars(service) == [{"urgent": True}]


def test_a_known_row_gives_the_particulars_that_its_report_lacks(start):
    service = start(trainer=False)
    send(service, "id,text,context\n1,roses,above\n")
    assert statuses(send(service, "id,text,context,details.by\n1,roses,below,Ada\n")) == ["duplicate"]
    assert particulars(service) == [{"context": "above", "details": {"by": "Ada"}}]


def test_an_export_gives_its_fields_and_not_the_answers_of_their_names(start):
    row = dict.fromkeys(FIELDS) | {"id": "a", "text": "roses", "link": "yes", "context": "chat"}
    send(
        service := start(trainer=False), json.dumps(row | {"case.link": "a.example", "case.context": "above"}), "a.json"
    )
    assert (waiting(service, "link"), particulars(service)) == (["a.example"], [{"context": "above"}])
