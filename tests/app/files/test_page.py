import os
import re
from pathlib import Path

from playwright.sync_api import expect
from typer.main import get_command

import app.files
from app.cli import cli
from app.web.routes.files import LabelUpload, ReportUpload
from app.wording.audiences import COMMAND
from app.wording.captions import CAPTIONS
from app.wording.message import Option
from tests.app.files.loading import stored, workbook
from tests.browser import MARKUP, serious_faults


def controls(service, path):
    return set(re.findall(r'<(?:input|select|textarea)[^>]* name="(\w+)"', service.get(path).text))


def test_every_remedy_has_a_flag_a_field_and_a_control(start, with_form):
    source = "".join(file.read_text() for file in Path(app.files.__file__).parent.rglob("*.py"))
    for_reports = ReportUpload.model_fields.keys() - LabelUpload.model_fields.keys() - {"automate"}
    named = set(re.findall(r'\bOption\("(\w+)"', source)) - for_reports
    flags = {flag for each in get_command(cli).commands["import"].params for flag in each.opts}
    service = start(trainer=False)
    assert {"encoding", "mend_dates"} <= named <= CAPTIONS.keys() & LabelUpload.model_fields.keys()
    assert for_reports <= CAPTIONS.keys()
    assert {COMMAND.option(Option(name)) for name in named} <= flags
    assert named <= controls(service, "/files") | controls(with_form(trainer=False), "/files")
    assert ReportUpload.model_fields.keys() - controls(service, "/") == {"automate"}  # Hidden while it is off.


def files_page(start, visit, **options):
    service = start(trainer=False)
    page = visit(service, **options)
    page.goto("/files")
    return service, page


def test_a_refused_file_is_mended_and_chosen_again(start, visit, tmp_path):
    (service, page), file = files_page(start, visit), tmp_path / "labels.csv"
    file.write_text("Wortlaut;Label;Datum\nroses;garden;03/04/2025\noven;;\n")
    page.set_input_files("#file", file)
    page.locator("#import").get_by_label("Text column").select_option("Wortlaut")
    button, outcome = page.get_by_role("button", name="Import", exact=True), page.locator("#outcome")
    button.click()
    expect(outcome).to_contain_text(re.compile("Line 2: .*“Dates: day first”.*Line 3: .*“Skip rows", re.DOTALL))
    page.locator("[name=date_order]").select_option("dmy")

    file.write_text(file.read_text().replace(";;", ";kitchen;"))
    os.utime(file, (0, file.stat().st_mtime + 5))
    button.click()
    expect(outcome).to_contain_text("Choose it again")
    page.set_input_files("#file", file)
    expect(page.locator("#sample")).to_contain_text("kitchen")
    button.click()
    expect(outcome).to_contain_text("New: 2")
    assert stored(service, "text", "period")[0] == ("roses", "2025-04")


def test_a_click_right_after_typing_an_encoding_imports(start, visit):
    service, page = files_page(start, visit)
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"text,label\n\x8e,x\n"})
    page.click("summary")
    page.locator("#import").get_by_label("Encoding").fill("cp437")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#outcome")).to_contain_text("The import is done")
    assert stored(service, "text") == [("Ä",)]


def test_chosen_columns_outlast_a_change_of_sheet(start, visit):
    service, page = files_page(start, visit)
    header = ["Text", "Label", "Nr", "Frist"]
    data = workbook(one=[header, ["roses", "garden", 1, "1.1.2024"]], two=[header, ["oven", "kitchen", 2, "1.2.2024"]])
    page.set_input_files("#file", {"name": "a.xlsx", "mimeType": "application/zip", "buffer": data})
    page.get_by_label("Id column").select_option("Nr")
    page.get_by_label("Date column").select_option("Frist")
    page.locator("#sheet").select_option("two")
    expect(page.locator("#sample")).to_contain_text("oven")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#outcome")).to_contain_text("The import is done")
    assert stored(service, "id", "period") == [("2", "2024-02")]


def test_an_import_whose_answer_is_lost_can_be_repeated(start, visit):
    service, page = files_page(start, visit, locale="de-DE")
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"text,label\nroses,garden\n"})
    page.route("**/import", lambda route: route.fetch() and route.abort(), times=1)
    for outcome in "kann trotzdem erfolgt sein", "1 Zeile ohne Datum":
        page.get_by_role("button", name="Importieren", exact=True).click()
        expect(page.locator("#outcome")).to_contain_text(outcome)
    assert len(stored(service, "id")) == 1


def test_each_question_gets_its_columns_and_shows_its_answers(with_form, visit):
    form = {"questions": [{"key": "topic", "kind": "one", "title": MARKUP}, {"key": "days", "kind": "many"}]}
    service = with_form(form=form, trainer=False)
    page = visit(service)
    page.goto("/files")
    data = b'text,topic,monday,"friday, late"\nroses,garden,1,0.6\noven,kitchen,0,0\nflour,kitchen,,\n'
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": data})
    expect(page.get_by_role("combobox", name=MARKUP)).to_have_value("topic")
    page.get_by_role("combobox", name="days").select_option("A column for each class")
    page.get_by_role("checkbox", name="monday").check()
    page.get_by_role("checkbox", name="friday, late").check()
    days = page.locator("#answers td:nth-child(3)")
    expect(days).to_have_text(["mondayfriday, late", "none", "unanswered"])
    expect(page.get_by_role("checkbox", name="friday, late")).to_be_focused()
    assert not serious_faults(page)

    page.click("summary")
    page.get_by_label("Share of votes for yes").fill("0,7")
    expect(days.first).to_have_text("monday")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#outcome")).to_contain_text("New: 3")
    assert dict(stored(service, "text", "answers")) == {
        "roses": {"topic": "garden", "days": ["monday"]},
        "oven": {"topic": "kitchen", "days": []},
        "flour": {"topic": "kitchen"},
    }


def test_annotators_columns_give_the_label(start, visit):
    service, page = files_page(start, visit)
    data = b"text,Bewertung,Ada,Ben\nroses,garden,garden,kitchen\noven,,kitchen,garden\n"
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": data})
    expect(page.locator("#label_column")).to_have_value("Bewertung")
    page.click("summary")
    page.get_by_label("Columns of several annotators").fill("Bewertung, Ada, Ben")
    expect(page.locator("#label_column option:checked")).to_have_text("Most frequent answer")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#outcome")).to_contain_text("Opinions: 5. Conflicts: 1.")
    expect(page.locator("#imports .number")).to_have_text(["2", "5"])
    assert stored(service, "label") == [("garden",), ("kitchen",)]


def test_without_a_form_the_page_and_its_preview_name_no_questions(start):
    service = start(trainer=False)
    assert not {"answer", "threshold", "list_separator", "blank_is_none"} & controls(service, "/files")
    assert "questions" not in service.post("/import/preview", files={"file": ("a.csv", b"text,label\na,b\n")}).json()
