import pytest

from app.access.roles import COMMAND_LINE
from app.errors import Conflict, Invalid
from app.files.exporting import export_labels
from tests.app.files.loading import load, stored

FILE = "id,text,label,date\n1,roses,garden,2025-03-01\n2,oven,kitchen,2024-03-01\n3,soil,garden,2024-06-01\n"


def test_rows_go_oldest_first_and_a_second_import_undoes_nothing(start, database_url):
    service = start(database_url)
    assert load(service, FILE, dry_run=True).queued == 3
    assert stored(service, "id") == []
    assert load(service, FILE).new_classes == ["kitchen", "garden"]
    assert stored(service, "id", "period") == [("2", "2024-03"), ("3", "2024-06"), ("1", "2025-03")]

    service.label([{"id": "2", "text": "oven", "label": "garden"}])
    service.delete("/labels/3").raise_for_status()
    again = load(service, FILE)
    assert (again.import_id, again.known, again.erased) == (None, 2, 1)
    assert stored(service, "id", "label") == [("1", "garden"), ("2", "garden")]


def test_repeated_rows_are_kept_once_each_however_the_file_was_saved(start):
    service, content = start(), 'text,label\n"schön\nda",a\n"schön\nda",a\n'
    assert load(service, content).queued == 2
    assert load(service, content.replace("\n", "\r\n").replace("ö", "o\u0308")).known == 2


def test_next_years_workbook_needs_a_source_and_a_word_on_its_classes(start):
    service, next_year = start(), "id,text,label\n1,tulips,Garten\n2,violin,Musik\n"
    load(service, FILE)
    with pytest.raises(Invalid, match=r"(?s)line 2: 'Garten'.*line 3: 'Musik'.*--map.*--new-classes"):
        load(service, next_year, read={"source": "2026"})
    with pytest.raises(Conflict, match=r"line 2: id '1'.*--source"):
        load(service, next_year, new_classes=True)
    assert len(stored(service, "id")) == 3
    result = load(service, next_year, read={"source": "2026", "mapping": {"Garten": "garden"}}, new_classes=True)
    assert (result.queued, result.new_classes) == (2, ["Musik"])


def test_bad_rows_are_listed_and_nothing_is_imported(start):
    service = start()
    with pytest.raises(Invalid, match=r"(?s)line 5: text has 20,001.*line 6: occurred_at 2099"):
        load(service, FILE + f"4,{'x' * 20_001},garden,2024-01-01\n5,weeds,garden,2099-01-01\n")
    assert stored(service, "id") == []


def test_the_faults_of_all_stages_are_listed_at_once_in_the_files_order(start):
    service = start()
    load(service, FILE)
    rows = [
        "1,tulips,garden,2024-01-01",
        f"5,{'x' * 20_001},garden,someday",
        "6,violin,music,2024-01-01",
        "7,well, well,garden,2024-01-01",
        "8,weeds,,2024-01-01",
        "9,moss,garden,2099-01-01",
        "9,ferns,garden,2020-01-01",
    ]
    with pytest.raises(Conflict) as refused:
        load(service, "\n".join(["id,text,label,date", *rows]))
    assert [(each.place.number, each.code) for each in refused.value.messages] == [
        (2, "file_id_taken"),
        (3, "not_a_date"),
        (3, "too_long"),
        (4, "new_class"),
        (5, "row_too_wide"),
        (6, "empty_label"),
        (7, "date_ahead"),
        (8, "id_repeated"),
    ]


def test_one_kind_of_fault_hides_no_other(start):
    with pytest.raises(Invalid, match=r"(?s)line 20: The label.*line 52: occurred_at 2099.*and 31 more"):
        load(start(), "text,label,date\n" + "a,,\n" * 50 + "b,x,2099-01-01\n")


def test_turkish_capitals_make_no_class_of_their_own(start):
    assert load(start(), "text,label\na,kırıcı\nb,KIRICI\nc,iyi\nd,İYİ\n").new_classes == ["kırıcı", "iyi"]


@pytest.mark.parametrize("read", [{}, {"id_column": "none"}])
@pytest.mark.parametrize("wrong", [FILE.replace(",date", ",due"), FILE.replace("2025-03", "2015-03")])
def test_dates_are_mended_only_when_asked(start, wrong, read):
    service = start()
    load(service, wrong, read=read)
    before = stored(service, "id", "occurred_at")
    assert "--mend-dates" in load(service, FILE, read=read, dry_run=True).notes[-1]
    assert load(service, FILE, read=read, mend_dates=True, dry_run=True).dates_mended
    assert stored(service, "id", "occurred_at") == before

    assert load(service, FILE, read=read, mend_dates=True).queued == 0
    assert dict(stored(service, "text", "period")) == {"roses": "2025-03", "oven": "2024-03", "soil": "2024-06"}
    again = load(service, FILE, read=read)
    assert again.known == 3 and "--mend-dates" not in "".join(again.notes)
    assert len(service.get("/imports").json()["items"]) == 1


READINGS = [{}, {"id_column": "none"}, {"time_column": "none"}, {"id_column": "none", "time_column": "none"}]


def test_a_file_read_with_and_without_its_ids_and_dates_adds_its_cases_once(start, database_url):
    service = start(database_url, trainer=False)
    for number, first in enumerate(READINGS):
        content, source = FILE + "4,soil,garden,2024-06-01\n", {"source": str(number)}
        assert load(service, content, read=first | source).queued == 4
        assert [load(service, content, read=second | source).known for second in READINGS] == [4] * 4


def test_an_erased_case_does_not_come_back_with_the_id_column(start):
    service = start()
    load(service, FILE, read={"id_column": "none"})
    service.delete(f"/labels/{stored(service, 'id')[0][0]}").raise_for_status()
    again = load(service, FILE)
    assert (again.queued, again.known, again.erased) == (0, 2, 1)


def test_a_text_that_is_reported_again_is_a_new_case_with_a_note(start):
    service = start()
    load(service, "text,label\nroses,garden\n")
    result = load(service, FILE, new_classes=True)
    assert result.queued == 3 and "already stored as another case: 1" in result.notes[-1]


def erase(service, text):
    service.delete(f"/labels/{dict(stored(service, 'text', 'id'))[text]}").raise_for_status()


@pytest.mark.parametrize("erased", [["oven"], ["roses", "oven", "soil"]])
def test_an_erased_case_stays_out_whichever_columns_are_ignored(start, erased):
    service = start(trainer=False)
    for number, first in enumerate(READINGS):
        source = {"source": str(number)}
        load(service, FILE.replace("2025", "2023"), read=first | source, new_classes=True)
        for text in erased:
            erase(service, text)
        for second in READINGS:
            again = load(service, FILE.replace("2025", "2023"), read=second | source)
            assert (again.queued, again.erased) == (0, len(erased))


def test_an_erased_id_of_another_file_keeps_no_row_out(start):
    service = start(trainer=False)
    load(service, FILE)
    erase(service, "oven")
    assert load(service, "id,text,label\n1,moss,garden\n2,ferns,garden\n", read={"id_column": "none"}).queued == 2


@pytest.mark.parametrize("corrected", ["2016-", "2016-01-02"])
def test_a_row_that_may_be_erased_is_held_back_when_dates_are_mended(start, database_url, corrected):
    service = start(database_url, trainer=False)
    content = "text,label,date\na,x,2016-01-01\nb,y,2016-01-02\nc,x,2016-01-03\n"
    load(service, content)
    erase(service, "b")
    mended = content.replace(corrected, corrected.replace("2016", "2025"))
    again = load(service, mended, mend_dates=True)
    assert sorted(stored(service, "text")) == [("a",), ("c",)]
    assert again.erased == 1 and "(line 3)" in again.notes[-1] and "--source" in again.notes[-1]
    assert load(service, mended, mend_dates=True).queued == 0


@pytest.mark.parametrize("year", ["2016", "2025"])
def test_mending_dates_leaves_other_imports_alone(start, year):
    service, content = start(trainer=False), "text,label,date\na,x,2016-03-01\nb,x,2025-03-02\nc,x,2025-03-02\n"
    load(service, "text,label,date\nagain,x,2024-01-01\n")
    load(service, content + "again,x,2016-03-05\n" * (year == "2016"))
    load(service, content.replace("2016", "2025") + "again,x,2025-03-05\n", mend_dates=True)
    periods = sorted(stored(service, "text", "period"))
    assert periods[:3] == [("a", "2025-03"), ("again", "2024-01"), ("again", "2025-03")] and len(periods) == 5


@pytest.mark.parametrize("before", [FILE, "id,text,label,date\n"])
def test_a_new_case_with_the_text_of_an_old_import_is_added(start, before):
    service = start(trainer=False)
    load(service, FILE)
    load(service, "text,label\nmoss,garden\nferns,garden\n")
    assert load(service, before + "4,moss,garden,2025-04-01\n").queued == 1


def test_a_file_that_has_gained_ids_and_many_rows_adds_only_those(start):
    service = start(trainer=False)
    load(service, "text,label\n" + "".join(f"t{n},x\n" for n in range(3)))
    grown = load(service, "id,text,label\n" + "".join(f"{n},t{n},x\n" for n in range(9)))
    assert (grown.known, grown.queued) == (3, 6)


def test_a_withdrawn_import_can_be_mended_and_imported_again(start):
    service = start()
    wrong = load(service, FILE.replace("soil,garden", "soil,kitchen"))
    assert service.post("/withdrawals", json={"import_id": wrong.import_id}).json() == {"labels": 3}
    assert load(service, FILE).queued == 3
    assert sorted(stored(service, "text", "label")) == [("oven", "kitchen"), ("roses", "garden"), ("soil", "garden")]


def test_the_file_of_a_withdrawn_import_still_undoes_no_correction(start):
    service = start()
    first = load(service, FILE)
    service.label([{"id": "1", "text": "roses", "label": "kitchen"}])
    service.post("/withdrawals", json={"import_id": first.import_id}).raise_for_status()
    again = load(service, FILE)
    assert (again.queued, again.known, service.get("/labels/1").json()["label"]) == (2, 1, "kitchen")


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx"])
def test_export_then_import_gives_the_same_labels(start, suffix):
    service, other = start(), start()
    texts = ['=1+1, "quoted"; and\nmore', "007", " NA ", "'tis", "@someone -3"]
    service.label(
        [
            {"text": text, "label": "TRUE", "officer": "+a.k", "suggested": "0", "split": "test" if place else "train"}
            for place, text in enumerate(texts)
        ]
    )
    service.put(f"/holds/{stored(service, 'id')[0][0]}").raise_for_status()
    data, count = export_labels(service.database, COMMAND_LINE, suffix)
    assert load(other, data, f"labels{suffix}").queued == count == 5
    fields = "id", "text", "label", "officer", "suggested", "split", "period", "occurred_at", "decided_at", "legal_hold"
    assert stored(other, *fields) == stored(service, *fields)
    assert load(service, data, f"labels{suffix}").known == 5
