"""The manual names every command and setting, its links lead somewhere, and its glossary has the product's words."""

import json
import re
from pathlib import Path

from typer.main import get_command

from app.application import create_app
from app.cli import cli
from app.settings import ServiceSettings
from cl_engine import Settings

ROOT = Path(__file__).parents[1]
FILES = [file for files in ("*.md", "docs/*.md", "examples/*.md", "benchmarks/**/*.md") for file in ROOT.glob(files)]
PAGES = {page: page.read_text() for page in FILES}
MANUAL = "\n".join(text for page, text in PAGES.items() if page.parent.name == "docs")
WORDS = set(re.findall(r"[\w.-]*\w", " ".join(re.findall(r"```.*?```|`[^`]+`", MANUAL, re.DOTALL))))


def commands(command, name):
    yield name, command
    for own, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{name} {own}")


def test_every_command_and_flag_is_documented():
    found = dict(commands(get_command(cli), "replaydesk"))
    assert [name for name in found if not re.search(rf"{name}(?![\w-])", MANUAL)] == []
    options = [{*each.opts, *each.secondary_opts} for command in found.values() for each in command.params]
    assert [names for names in options if min(names).startswith("--") and not names & WORDS] == []


def test_every_setting_is_documented():
    names = {*ServiceSettings.model_fields, *Settings().flat()}
    assert names - WORDS == set()


def test_the_glossary_has_the_words_of_the_api_and_the_pages(start):
    rows = re.findall(r"^\| (.+?) \| .+ \| `(\w+)` \| (.+?) \|$", PAGES[ROOT / "docs" / "glossary.md"], re.MULTILINE)
    api = set(re.findall(r"\w+", json.dumps(without_prose(create_app(start(trainer=False).service).openapi()))))
    catalogue = (ROOT / "app" / "wording" / "de" / "messages.po").read_text()
    assert len(rows) > 40
    assert [name for _, name, _ in rows if name not in api] == []
    shown = [each for word, _, german in rows for each in (word, german)]
    assert [word for word in shown if not re.search(rf"\b{word}", catalogue, re.IGNORECASE)] == []


def without_prose(document):
    if isinstance(document, dict):
        return {key: without_prose(each) for key, each in document.items() if key not in {"description", "summary"}}
    return list(map(without_prose, document)) if isinstance(document, list) else document


def test_links_lead_to_files_and_headings():
    broken = []
    for page, text in PAGES.items():
        for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}
            if not target.exists() or (heading and heading not in anchors):
                broken.append(f"{page.name}: {file}#{heading}")
    assert broken == []
