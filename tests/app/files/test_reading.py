import gzip
import json
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from app.errors import Invalid
from app.files.options import ReadOptions
from app.files.preview import preview
from app.files.reading import read_labels, read_reports
from app.files.table import MAX_BYTES
from app.wording.audiences import COMMAND

CLEAN = 'text,label\n"Grüße, „Maß“ für 5 €",other\nnull,spam\n007,other\n'
PAIRS = [("Grüße, „Maß“ für 5 €", "other"), ("null", "spam"), ("007", "other")]
NUMBERED = {"text_column": "1", "label_column": "2"}


def read(content, name="labels.csv", **options):
    return read_labels(content.encode() if isinstance(content, str) else content, name, ReadOptions(**options))


def pairs(content, name="labels.csv", **options):
    return [(row.text, row.label) for row in read(content, name, **options).rows]


def refusal(content, name="labels.csv", **options):
    with pytest.raises(Invalid) as caught:
        read(content, name, **options)
    return str(caught.value)


def separated(by, header=("text", "label")):
    return "".join(by.join(row) + "\n" for row in [header, *PAIRS])


OBJECTS = [{"text": text, "label": label} for text, label in PAIRS]
SAME = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16be.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "packed.CSV.GZ": gzip.compress(CLEAN.encode()),
    "semicolons.csv": separated(";"),
    "tabs.txt": separated("\t"),
    "bars.csv": separated("|"),
    "hint.csv": "sep=|\n" + separated("|"),
    "german.csv": separated(";", (" KOMMENTAR ", "Kategorie")),
    "title.csv": "Reports, spring\nDate:,2025-04-01\n\n" + CLEAN,
    "padded-title.csv": "Text;\n" + separated(";"),
    "gaps.csv": CLEAN.replace("\nnull", "\n\n  \n,\nnull") + ",,\n",
    "typed.csv": 'text, label\n"Grüße, „Maß“ für 5 €", other\nnull, spam\n007, other\n',
    "trailing.csv": CLEAN.replace("other", "other,").replace("spam", "spam,"),
    "joined.csv": CLEAN.replace("null", "text,label\nnull"),
    "array.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"items": OBJECTS}),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "misnamed.txt": "\r\n".join(map(json.dumps, OBJECTS)),
    "keys.jsonl": "\n".join(map(json.dumps, OBJECTS)).replace('"label"', '"Label"', 1),
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_of_a_table_gives_the_same_rows_and_ids(name):
    assert pairs(SAME[name], name) == PAIRS
    assert [row.id for row in read(SAME[name], name).rows] == [row.id for row in read(CLEAN).rows]


@pytest.mark.parametrize("text", ["ä", "Tür", "Maß", "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_letter_is_enough_to_tell_the_encoding(text, encoding):
    assert pairs(f"text;label\n{text};a".encode(encoding)) == [(text, "a")]


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("windows-1251", ["Сегодня хорошая погода", "Мы читаем новую книгу"]),
        ("windows-1256", ["الطقس جميل اليوم", "نحن نقرأ كتابا جديدا"]),
        ("gb18030", ["今天天气很好", "我们在读一本新书"]),
        ("mac-roman", ["Frühstück für die Gäste", "Die Größe der Äpfel"]),
        ("iso8859-2", ["Dziś świeci słońce", "Czytamy nową książkę"]),
        ("iso8859-5", ["Сегодня хорошая погода", "Мы читаем новую книгу"]),
        ("cp866", ["Сегодня хорошая погода", "Мы читаем новую книгу"]),
        ("windows-1252", ["it’s ok", "5 °C"]),
        ("cp850", ["Frühstück für die Gäste", "Die Größe der Äpfel"]),
    ],
)
def test_the_encoding_is_found_and_named_with_a_line(encoding, texts):
    file = read("".join(f"{text};x\n" for text in ["text;label\nplain", *texts]).encode(encoding))
    assert [row.text for row in file.rows[1:]] == texts
    assert f"read as {encoding}, so that line 3 says '{texts[0]};x'" in COMMAND.word(file.notes[0])


def test_the_encoding_is_told_from_the_whole_file():
    content = "text,label\n" + "plain words " * 30_000 + ",x\nGrüße für alle,x\n"
    assert pairs(content.encode("cp1252"))[1] == pairs(content)[1] == ("Grüße für alle", "x")


@pytest.mark.parametrize(
    "texts", [["Très bien", "Ça va", "plain words here"], [*["Das ist ein Satz ohne Umlaute"] * 800, "Es ist blöd"]]
)
def test_few_accented_letters_are_read_as_western(texts):
    content = "text;label\n" + "".join(f"{text};ok\n" for text in texts)
    assert pairs(content.encode("cp1252")) == pairs(content)


def test_a_named_encoding_is_obeyed_and_a_stray_byte_is_located():
    assert pairs("text,label\n£5,x".encode("cp1252"), encoding="Latin-1") == [("£5", "x")]
    assert pairs(CLEAN.encode("utf-8-sig"), encoding="UTF8") == PAIRS
    stray = CLEAN.encode() + b"caf\xe9,x\n"
    assert refusal(stray, encoding="utf-8").startswith("line 5: The line is not valid utf-8")
    assert f"line 2 says '\"{read(stray).rows[0].text}" in COMMAND.word(read(stray).notes[0])
    for name in "klingon", "rot13", "idna":
        assert "--encoding: the file cannot be read as" in refusal(CLEAN, encoding=name)


def test_other_names_of_splits():
    content = "text,label,split\na,x,Training\nb,x,dev\nc,x,validation\nd,x,\n"
    assert [row.split for row in read(content).rows] == ["train", "test", "test", None]
    assert read(content, split="train").rows[3].split == "train"


def test_the_officer_is_recognised_or_chosen_and_unread_columns_are_named():
    content = "Text;Label;Bearbeiter;Kürzel;Notiz\nhi;x;Anna;ak;\n"
    assert read(content).rows[0].officer == "Anna"
    assert "Not read: 'Kürzel', 'Notiz'." in COMMAND.lines(read(content).notes)
    assert [read(content, officer_column=name).rows[0].officer for name in ("kürzel", "none")] == ["ak", None]


@pytest.mark.parametrize("value", [{"name": "Anna"}, [1, 2], "a" * 500])
def test_an_unusable_officer_or_date_of_a_report_is_left_out_unless_chosen(value):
    content = json.dumps({"text": "a", "label": "x", "reviewer": value})
    assert read(content).rows[0].officer is None
    assert "'reviewer' is not read as the officer" in COMMAND.lines(read(content).notes)
    dated = json.dumps({"text": "a", "created_at": value}).encode()
    assert read_reports(dated, "a.json", ReadOptions()).notes[0].code == "column_unusable"
    with pytest.raises(Invalid, match="line 1"):
        read_reports(dated, "a.json", ReadOptions(time_column="created_at"))


@pytest.mark.parametrize("decided_at", ["pending", "01/14/2025"])
def test_only_an_export_gives_the_time_of_decision_and_holds(decided_at):
    row = read(f"text,label,date,decided_at,legal_hold\na,x,13/01/2025,{decided_at},x").rows[0]
    assert (row.occurred_at.day, row.decided_at, row.legal_hold) == (13, None, False)


@pytest.mark.parametrize(
    ("labels", "noted"),
    [(["0.0", "0.25", "1.0"], True), (["0,5", "1"], True), (["0", "1", "2"], False), (["1.1", "2.3"], False)],
)
def test_labels_that_look_like_scores_get_a_note(labels, noted):
    notes = read("text;label\n" + "".join(f"a;{label}\n" for label in labels)).notes
    assert ("labels_like_scores" in [note.code for note in notes]) == noted


def test_a_header_in_unfamiliar_words_is_found_below_a_title():
    content = "Meldungen im Frühjahr;\n\nWortlaut;Urteil\none;x\ntwo;x\n"
    assert preview(content.encode(), "a.csv", ReadOptions(), COMMAND).columns == ["Wortlaut", "Urteil"]
    assert "line 3: This may be a header" in refusal(content, skip_unlabelled=True, **NUMBERED)
    assert pairs(content, header=True, **NUMBERED) == [("one", "x"), ("two", "x")]
    assert "The columns are: 1 'Wortlaut', 2 'Urteil'" in refusal(content)


def test_values_stay_text():
    assert pairs("text,label\nNA,0\n'=1,TRUE\n 1.50 ,1\n") == [("NA", "0"), ("'=1", "TRUE"), (" 1.50 ", "1")]
    row = read('{"id": 12345678901234567890, "text": 1.50, "label": false}', "a.jsonl").rows[0]
    assert (row.id, row.text, row.label) == ("12345678901234567890", "1.50", "false")


def test_whole_numbers_lose_the_point_that_data_tools_add():
    rows = read("id,text,label\n1.0,1.0,0.0\n2.0,2.0,1.0\n").rows
    assert [(row.id, row.text, row.label) for row in rows] == [("1", "1.0", "0"), ("2", "2.0", "1")]
    assert pairs("text,label\na,1.0\nb,1.1\n") == [("a", "1.0"), ("b", "1.1")]


def test_spaces_typed_after_most_delimiters_are_dropped():
    assert pairs('id, text, label\n1,"a, b", x\n2, c, y\n') == [("a, b", "x"), ("c", "y")]


def test_made_ids_ignore_how_a_system_stores_accents_and_line_ends():
    assert read('text,label\n"\u00e4\nb",x').rows[0].id == read('text,label\n"a\u0308\r\nb",x').rows[0].id


def test_unstorable_characters_are_replaced():
    assert pairs(r'{"text": "a\u0000\ud83d \\u0000", "label": "x"}', "a.json") == [("a\ufffd\ufffd \\u0000", "x")]
    assert pairs("text,label\na\0b,x") == [("a\ufffdb", "x")]


def test_optional_columns_are_read():
    header = "ID,Text,Label,Occurred at,Period,Split,Officer,Suggested\n"
    row = read(header + "7,hi, Spam ,2025-03-01T10:00+01:00,Q1,TEST,a.k,fine", mapping={"FINE": "other"}).rows[0]
    assert (COMMAND.place(row.place), row.id, row.label, row.period, row.split) == ("line 2", "7", "Spam", "Q1", "test")
    assert (row.occurred_at, row.officer, row.suggested) == (datetime(2025, 3, 1, 9, tzinfo=UTC), "a.k", "other")


def test_made_ids_keep_repeats_and_survive_mapping():
    content = "text,label\nhi,ＳＰＡＭ\nhi,spam\nho,spam\n"
    plain, mapped = read(content).rows, read(content, mapping={" Spam": "advert"}).rows
    assert len({row.id for row in plain}) == 3
    assert mapped == [replace(row, answers={"label": ("advert",)}) for row in plain]


def test_made_ids_never_change():
    assert read("text,label,date\nhi,spam,2025-12-31").rows[0].id == "44d5fb5ce8d36df5075f2821-1"


def test_source_prefixes_given_and_made_ids():
    rows = read("id,text,label\n1,a,x\n,b,x\n", source="2024").rows
    assert [row.id for row in rows] == ["2024:1", "2024:" + read("text,label\nb,x").rows[0].id]


def test_an_id_may_repeat_only_with_its_text():
    assert pairs("id,text,label\n1,a,x\n1,a,y\n") == [("a", "x"), ("a", "y")]
    content = 'id,text,label\n1,"a\nb",x\n1,c,x\n'
    assert refusal(content).startswith("line 4: The id '1' is also on line 2")
    assert len({row.id for row in read(content, id_column="none").rows}) == 2


def test_notes_tell_what_was_assumed():
    content = "text,label,Frist\na,x,31.12.2025\nb,x,\n"
    notes = COMMAND.lines(read(content, mapping={"typo": "y"}).notes)
    for part in ("text from 'text'", "2 undated rows", "'Frist' seems to hold dates", "no row has the label 'typo'"):
        assert part in notes
    dated = read(content, period="2025")
    assert [row.period for row in dated.rows] == ["2025", "2025"]
    assert "undated" not in COMMAND.lines(dated.notes)


def test_a_file_without_a_header_keeps_its_first_row():
    rows = [("what a fine day", "comment"), ("buy now, cheap", "spam"), ("see you", "spam")]
    assert pairs("\n".join(map(";".join, rows)), **NUMBERED) == rows


@pytest.mark.parametrize(
    "content", ["hello,ok,\nyou fool,hate,checked\nfine,ok,seen", "hello,ok,a,b\nhi,ok,moderator,tweet\nho,ok,c,d"]
)
def test_no_row_of_data_is_taken_for_the_header(content):
    assert pairs(content, **NUMBERED) == [tuple(line.split(",")[:2]) for line in content.splitlines()]


def test_a_header_in_unfamiliar_words_is_asked_about():
    content = "Wortlaut;Urteil\none;x\ntwo;x\n"
    assert "--header or --no-header" in refusal(content, **NUMBERED)
    assert pairs(content, text_column="wortlaut", label_column="URTEIL") == [("one", "x"), ("two", "x")]
    assert pairs(content, header=True, **NUMBERED) == [("one", "x"), ("two", "x")]
    assert len(pairs(content, header=False, **NUMBERED)) == 3


def test_quotation_marks_between_tabs():
    literal = [('"So" she said', "x"), ('"never closed', "x"), ("plain", "x")]
    assert pairs("\n".join(map("\t".join, literal)), **NUMBERED) == literal
    assert pairs('text\tlabel\n"two\nlines, ""quoted"""\tx\n') == [('two\nlines, "quoted"', "x")]
    unclear = 'text\tlabel\n"open\tx\nclosed"\ty\n'
    assert refusal(unclear).startswith("line 3: This is either a row")
    assert pairs(unclear, quotes=False) == [('"open', "x"), ('closed"', "y")]
    assert pairs(unclear, quotes=True) == [("open\tx\nclosed", "y")]


def test_rows_that_quotation_marks_may_have_merged_get_a_note():
    merged = 'text;label\n"Go;x\nHello;y\nSo he said";y\nmore;y\n'
    assert "one row of 3 lines, starting at line 2" in COMMAND.lines(read(merged).notes)
    for file in read(merged, quotes=True), read('text;label\n"two\nlines";x\n'):
        assert "rows_merged" not in [note.code for note in file.notes]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        ("text,label\n", {}, "no rows below its header"),
        ("a,b\nc,d\n", {}, "No column is clearly the text.*--text-column"),
        ("comment,message,label\na,b,c\n", {}, "Columns 1, 2 could each be the text"),
        ("text,Text,label\na,b,c\n", {"text_column": "text"}, "several columns are named"),
        ("text~label\na~b\n", {}, "--delimiter"),
        (CLEAN, {"label_column": "3"}, "no column '3'"),
        (CLEAN, {"label_column": "0"}, "no column '0'"),
        (CLEAN, {"text_column": "2", "label_column": "label"}, "the same column"),
        (CLEAN, {"delimiter": ";;"}, "give one character"),
        (CLEAN, {"mapping": {"spam": " "}}, "--map needs"),
        (CLEAN, {"sheet": "2024"}, "--sheet is for workbooks"),
        ("text,label\na,x\nwell, well,x\n", {}, "line 3: There are 3 cells where the table has 2"),
        ("text,label,note\na,x,\nwell, well,x,\nb,x,\n", {}, "line 3: There are 4 cells"),
        ('text,label\na,x\n"open,x\nb,x\n', {}, "line 3: A quotation mark.*--no-quotes"),
        ("text,label\n  ,x\n", {}, "line 2: text is empty"),
        ("text,label,split\na,x,other\n", {}, "line 2: split is 'other'"),
        ('{"text": "a", "label": "x"}\n{"text": \n', {}, "line 2: This is not valid JSON"),
        ('{"text": "a", "label": "x"}\n[1]\n', {}, "line 2: This is not a JSON object"),
        ('[{"text": "a", "label": ["x", "y"]}]', {}, "item 1: label .* must be a single value"),
        pytest.param('{"text":' + "[" * 100_000, {}, "nested too deeply", id="deep"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", {}, r"old \.xls"),
        (b"%PDF-1.7\n", {}, "not CSV"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01", {}, "not CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "gzip file is damaged"),
    ],
)
def test_a_refusal_names_the_cause(content, options, message):
    with pytest.raises(Invalid, match=message):
        read(content, **options)


def test_a_screenful_of_bad_rows_is_listed():
    lines = refusal("text,label\n" + "a,\n" * 25).splitlines()
    assert [line.split(":")[0] for line in lines] == [f"line {n}" for n in range(2, 22)] + ["… and 5 more."]


def test_a_gzip_that_unpacks_past_the_limit_is_refused():
    assert "more than 256 MiB" in refusal(gzip.compress(bytes(2**20)) * (MAX_BYTES // 2**20 + 1))


def test_reports_from_a_table():
    rows = read_reports(b"ID;Kommentar;URL\n1;hi;https://example.org/1\n;ho;\n", "a.csv", ReadOptions(source="s")).rows
    assert [(row.text, row.own_id, row.link) for row in rows] == [
        ("hi", "1", "https://example.org/1"),
        ("ho", None, None),
    ]
    assert rows[0].id == "s:1"


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", 'text\n\n"one, two\r\nthree\tfour\n', ['"one, two', "three\tfour"]),
        ("a.txt", "id\ttext\n1\tone\n", ["one"]),
        ("a.csv", "text\none, two\nthree, four\nfive, six\n", ["one, two", "three, four", "five, six"]),
        ("a.csv", 'Kommentar\n"one, two"\nthree\n', ["one, two", "three"]),
        ("a.csv", "Hi\nYou are a fool\nGo away now\n", ["Hi", "You are a fool", "Go away now"]),
        ("a.csv", "a | news\nb | sports\nplain\n", ["a | news", "b | sports", "plain"]),
        ("a.csv", "one\ntwo, three\nfour\n", ["one", "two, three", "four"]),
    ],
)
def test_reports_with_one_column(name, content, texts):
    assert [row.text for row in read_reports(content.encode(), name, ReadOptions()).rows] == texts


def test_preview_shows_a_table_whose_columns_are_unclear():
    shown = preview(b"Kommentar;Urteil;;Datum\n" + b"a;x\n" * 9, "a.csv", ReadOptions(), COMMAND)
    assert (shown.columns, shown.rows) == (["Kommentar", "Urteil", "3", "Datum"], [["a", "x", "", ""]] * 5)
    assert (shown.text_column, shown.label_column, shown.time_column) == ("Kommentar", None, "Datum")
    assert preview(b"a\tx\nb\ty\n", "a.txt", ReadOptions(), COMMAND).columns == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "options", "count", "labels"),
    [
        ("raw/germeval2018.training.txt", NUMBERED, 5009, {}),
        ("raw/germeval2018.test.txt", NUMBERED, 3532, {}),
        ("raw/def_train.csv", {"label_column": "DEF"}, 3263, {"TRUE": 415}),
        ("raw/hasoc_2020_de_train_new_a.xlsx", {"label_column": "task1"}, 2373, {"HOF": 673}),
        ("raw/banking77_train.csv", {}, 10003, {}),
        ("streams/germeval2018.jsonl.gz", {}, 5009 + 3530, {}),
    ],
)
def test_published_files(shared, name, options, count, labels):
    rows = read((shared / name).read_bytes(), name, **options).rows
    assert len(rows) == len({row.id for row in rows}) == count
    assert labels.items() <= Counter(row.label for row in rows).items()
