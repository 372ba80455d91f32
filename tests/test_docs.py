"""The manual names every command and setting, and its links lead somewhere."""

import re
from pathlib import Path

from typer.main import get_command

from app.cli import cli
from app.settings import ServiceSettings
from cl_engine import Settings

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def test_every_command_and_flag_is_documented():
    commands = get_command(cli).commands
    flags = {flag for command in commands.values() for each in command.params for flag in each.opts if flag[:2] == "--"}
    flags = {flag for flag in flags if f"--no-{flag[2:]}" not in MANUAL}
    assert [name for name in [*(f"replaydesk {name}" for name in commands), *flags] if name not in MANUAL] == []


def test_every_setting_is_documented():
    assert [name for name in [*ServiceSettings.model_fields, *Settings().flat()] if f"`{name}" not in MANUAL] == []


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
