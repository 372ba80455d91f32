"""The README's path, on real processes."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests import forked
from tests.servers import Client, Process, run, wait_for

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "comments.csv"


def test_from_a_file_to_a_prediction_a_restart_and_a_key(tmp_path):
    store = "--data-dir", tmp_path / "data"
    assert "60 queued" in run("import", EXAMPLE, *store).stdout
    with Process(tmp_path / "log", "--preset", "fast", *store) as server:
        assert server.client.settled()["updates"] == 6
        question = {"text": "Click here and win a free watch"}
        answer = server.client.post("/predict", json=question).json()
        assert answer["label"] == "spam"
        assert "0 queued, 60 already known" in run("import", EXAMPLE, *store).stdout
        assert "Choose another --port" in run("serve", "--port", server.port, *store, check=False).stderr

        assert server.stop() == 0
        assert (
            "replaydesk rebuild --preset balanced"
            in run("serve", "--preset=balanced", "--port=0", *store, check=False).stderr
        )
        server.start()
        assert server.client.post("/predict", json=question).json() == answer

        key = run("keys", "create", "--role", "officer", "--name", "a.k", *store).stdout.strip()
        wait_for(lambda: server.client.get("/labels").status_code == 401)
        assert Client(server.url, key).get("/labels", params={"q": "voucher"}).json()["total"] == 1
        assert run("keys", "list", *store).stdout.split()[:2] == ["a.k", "officer"]
    assert not any(secret in server.log.read_text() for secret in (key, "voucher", "free watch"))
    run("export", tmp_path / "labels.jsonl", *store)
    assert {json.loads(line)["label"] for line in (tmp_path / "labels.jsonl").open()} == {"fine", "insult", "spam"}


def test_mistakes_end_with_a_message_and_no_traceback(tmp_path):
    for arguments, remedy in [
        (["serve", "--host", "0.0.0.0"], "replaydesk keys create"),
        (["serve", "--set", "holdout"], "holdout=VALUE"),
        (["export", tmp_path / "labels.csv", "--data-dir", tmp_path / "mistyped"], "no database"),
    ]:
        done = forked.run(arguments[0], "--data-dir", tmp_path, *arguments[1:], check=False)
        assert done.returncode == 1
        assert done.stderr.splitlines()[-1].startswith("Error: ")
        assert remedy in done.stderr


def test_a_preset_loads_only_the_libraries_that_it_uses():
    program = (
        "import sys, app.cli, app.server, cl_engine; print('torch' in sys.modules);"
        "cl_engine.Learner(cl_engine.Settings.of('fast')); print({'gensim', 'nltk', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "set()"]


def test_checking_a_file_creates_no_database(tmp_path):
    store, bad = ("--data-dir", tmp_path / "data"), tmp_path / "bad.csv"
    assert "60 queued" in run("import", EXAMPLE, "--dry-run", *store).stdout
    bad.write_text("text,label,date\na,,\nb,x,2099-01-01\n")
    assert re.search(r"(?s)line 2: .*--skip-unlabelled.*line 3: ", run("import", bad, *store, check=False).stderr)
    twice = run("import", EXAMPLE, "--label-column=1", "--label-column", "2", *store, check=False)
    assert "--label-column is given more than once" in twice.stderr
    assert not (tmp_path / "data").exists()


def test_names_that_the_terminal_cannot_show_are_escaped_and_an_export_is_filtered(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    store, file = ("--data-dir", tmp_path / "data"), tmp_path / "labels.csv"
    file.write_text("text,label\na,kırıcı\nb,iyi\n", encoding="utf-8")
    assert r"k\u0131r\u0131c\u0131" in run("import", file, *store).stdout
    assert "Wrote 1 labels" in run("export", file, "--label", "iyi", *store).stdout
