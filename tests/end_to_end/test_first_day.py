"""docs/first-day.md, as a newcomer follows it. With PICTURES=1, this takes its pictures anew."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.servers import COMMAND, Client, free_port, wait_for

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "first-day.md").read_text()
STEPS = dict(re.findall(r"^## \d+\. (.*)\n((?:(?!## ).*\n)*)", PAGE, re.MULTILINE))
DONE = "-- done --"


class Terminal:
    def __init__(self, folder):
        self.port = free_port()
        self.url, self.left = f"http://127.0.0.1:{self.port}", dict(STEPS)
        own = {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}", "REPLAYDESK_PORT": str(self.port)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        environment = os.environ | own | {"no_proxy": "localhost"}
        self.shell = subprocess.Popen(["bash", "-e"], cwd=folder, env=environment, start_new_session=True, **pipes)

    def type(self, commands):
        print(commands.replace(":8000", f":{self.port}"), f"echo {DONE}", sep="\n", file=self.shell.stdin, flush=True)
        output = ""
        while not output.endswith(f"{DONE}\n"):
            output += (line := self.shell.stdout.readline())
            assert line, f"A command failed:\n{commands}\n{output}"
        return output

    def follow(self, title):
        """Runs the step's commands, which must print what the page shows below them."""
        blocks = re.findall(r"```sh\n(.*?)```\n(?:```\n(.*?)\n```)?", self.left.pop(title), re.DOTALL)
        outputs = [self.type(commands) for commands, _ in blocks]
        assert [shown for (_, shown), output in zip(blocks, outputs, strict=True) if shown not in output] == []
        return "".join(outputs)


@pytest.fixture
def terminal(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    terminal = Terminal(tmp_path)
    yield terminal
    with suppress(ProcessLookupError):
        os.killpg(terminal.shell.pid, signal.SIGKILL)
    terminal.shell.communicate()


def picture(part, name):
    if os.environ.get("PICTURES"):
        part.screenshot(path=ROOT / "docs" / "images" / f"{name}.png")


@pytest.mark.usefixtures("default_encoder")
def test_the_first_day(terminal, visit):
    del terminal.left["Install"]  # `make test` has done the same.
    terminal.follow("Set up the form")
    terminal.follow("Import last year's workbook")
    admin_key, officer_key, _ = re.findall(r"rd_\w+", terminal.follow("Make keys"))
    terminal.type("export REPLAYDESK_BLIND_SHARE=0")  # Or the report might come without a suggestion.
    terminal.follow("Start the service")
    with Client(terminal.url, admin_key) as admin:
        admin.url = terminal.url
        learned = admin.settled(300)
        terminal.follow("Decide")
        page = visit(admin, officer_key, viewport={"width": 1100, "height": 640})
        expect(page.locator("#suggestion strong")).to_have_text(["insult", "mind"])
        expect(page.locator("#similar li")).to_have_count(3)
        picture(page, "desk")
        page.keyboard.press("a")
        wait_for(lambda: admin.get("/labels/r-1").is_success)
        assert admin.get("/labels/r-1").json()["answers"] == {"verdict": "insult", "about": ["mind"]}

        terminal.follow("Read the dashboard")
        page.set_viewport_size({"width": 1100, "height": 1300})
        page.goto("/dashboard")
        for words in "Held-out F1", "Backward transfer":
            expect(page.get_by_text(words, exact=True).filter(visible=True).first).to_be_visible()
        expect(page.locator("#curve canvas")).to_be_visible()
        picture(page, "dashboard")
        assert learned["macro_f1"] > 0.8

        page = visit(admin, admin_key, viewport={"width": 1100, "height": 900})
        page.goto("/admin")
        page.get_by_role("button", name="Edit the form").click()
        expect(page.get_by_role("button", name="Save the form")).to_be_visible()
        picture(page.locator("section", has=page.get_by_role("button", name="Save the form")).first, "form")

    terminal.follow("Back up")
    assert "Wrote 901 labels" in terminal.type("replaydesk export all.csv --data-dir restored-data")
    terminal.type("kill %1; wait %1")
    assert terminal.left == {}
