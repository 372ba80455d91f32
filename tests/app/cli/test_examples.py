"""The forms in examples/, through the commands that its README gives."""

import json
from pathlib import Path

from typer.testing import CliRunner

from app.cli import cli

EXAMPLES = Path(__file__).parents[3] / "examples"


def run(folder, *arguments):
    return CliRunner().invoke(cli, [*map(str, arguments), "--data-dir", str(folder)], catch_exceptions=False).stdout


def test_the_reviews_answer_their_form(tmp_path):
    run(tmp_path, "form", "apply", EXAMPLES / "reviews.form.json")
    said = run(tmp_path, "import", EXAMPLES / "reviews.csv")
    assert "40 queued" in said
    assert "dropped" not in said
    assert "Wrote 20 labels" in run(tmp_path, "export", tmp_path / "wishes.csv", "--question", "wish")


def test_the_reporting_offices_form_takes_its_sheet(tmp_path):
    run(tmp_path, "form", "apply", EXAMPLES / "meldestelle.form.json")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("Text;Hassrede;Frauen;Sinti und Roma;Strafbar;StGB\nBeispiel;Ja;x;;Ja;§ 130, § 185\n", "utf-8")
    run(tmp_path, "import", sheet, "--answer", "gruppen=Frauen,Sinti und Roma", "--answer", "paragrafen=StGB")
    run(tmp_path, "export", tmp_path / "cases.jsonl")
    case = json.loads((tmp_path / "cases.jsonl").read_bytes())
    assert (case["hassrede"], case["gruppen"], case["paragrafen"]) == ("ja", ["Frauen"], ["§ 130", "§ 185"])
