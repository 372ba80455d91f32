import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli import cli
from tests.corpus import FORM, TOPICS, answered, labels
from tests.servers import wait_for

pytest_plugins = ["tests.embeddings"]


def invoke(*arguments):
    return CliRunner().invoke(cli, [str(each) for each in arguments])


@pytest.fixture
def export(tmp_path):
    """Two months of decisions with a new class in the second, newest first and with semicolons."""
    rows = labels(200, ("garden", "railway"), seed=1, date="2024-02-10") + labels(200, date="2024-01-10")
    path = tmp_path / "export.csv"
    path.write_text(
        "Kommentar;Urteil;date\n" + "".join(f"{row['text']};{row['label']};{row['date']}\n" for row in rows)
    )
    return path, "--text-column", "Kommentar", "--label-column", "Urteil", "--time-column", "date"


def test_a_sweep_on_an_offices_export(export, tmp_path):
    options = "--preset", "fast", "--set", "replay.size=0,5", "--set", "holdout=0.3", "--seeds", 2, "--processes", 1
    done = invoke("experiment", *export, "--out", tmp_path / "out", *options)
    assert done.exit_code == 0, done.exception
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert [each["period"] for each in result["stream"]["periods"]] == ["2024-01", "2024-02"]
    assert 70 < result["stream"]["test"] < 110
    assert [(each["name"], len(each["runs"])) for each in result["variants"]] == [
        ("replay.size=0", 2),
        ("replay.size=5", 2),
    ]
    assert result["final"] == result["variants"][0]["final"]
    assert result["variants"][1]["final"]["macro_f1"] > 0.9
    assert "Learning: 100%" in done.stderr
    assert "replay.size=5" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_embeddings_are_trained_and_then_used(export, nltk_data, tmp_path):
    corpus, vectors = tmp_path / "corpus.txt.gz", tmp_path / "new/vectors.bin"
    corpus.write_bytes(gzip.compress("\n".join(row["text"] for row in labels(8000, tuple(TOPICS))).encode()))
    done = invoke("embeddings", "train", corpus, "--out", vectors, "--dimensions", 16, "--buckets", 1000)
    assert f"--set embeddings={vectors}" in done.stdout
    options = "--preset", "thesis-mlp", "--strategy", "cumulative", "--set", f"embeddings={vectors}"
    assert invoke("experiment", *export, "--out", tmp_path / "out", *options).exit_code == 0
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert (result["final"]["macro_f1"] > 0.9, result["baselines"]) == (True, [])


def test_embeddings_from_an_export_take_only_its_texts(export, nltk_data, tmp_path):
    options = "--text-column", "Urteil", "--dimensions", 4, "--buckets", 10, "--out", tmp_path / "vectors.bin"
    assert "for 3 words" in invoke("embeddings", "train", export[0], *options).stdout


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [("corpus.txt", "Häuser".encode("cp1252"), "Save it as UTF-8"), ("corpus.gz", b"plain", "not a whole gzip")],
)
def test_a_corpus_that_cannot_be_read(name, data, message, nltk_data, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert message in str(invoke("embeddings", "train", tmp_path / name, "--out", tmp_path / "vectors.bin").exception)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "replay.sise=5"], "replay.size"),
        (["--strategy", "magic"], "cumulative"),
        (["--strategy", "naive", "--set", "strategy=replay"], "contradicts"),
        (["--set", "period=decade"], "quarter"),
        (["--benchmark", "disjoint"], "folder of images"),
    ],
)
def test_mistakes_are_refused_before_any_work(options, message, export, tmp_path):
    done = invoke("experiment", *export, "--out", tmp_path / "out", "--preset", "fast", *options)
    assert message in str(done.exception)
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_workers_end_with_the_command(ending, export, tmp_path):
    options = "--preset", "fast", "--seeds", "3", "--set", "replay.iterations=1,1000000", "--processes", "2"
    command = [Path(sys.executable).with_name("replaydesk"), "experiment", *export, "--out", tmp_path, *options]
    # A shell's background job ignores SIGINT, and the command would inherit that. A handler is not inherited.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    try:
        wait_for(lambda: list(tmp_path.glob("runs/*.json")), 300, "a first run")
        process.send_signal(ending)
        process.communicate(timeout=60)  # The pipe stays open while any worker lives.
    finally:
        process.kill()
    assert not (tmp_path / "result.json").exists()


def test_an_experiment_learns_each_question_of_a_form(tmp_path):
    rows, form, file = answered(200), tmp_path / "form.json", tmp_path / "answers.jsonl"
    rows[1]["answers"] |= {"topic": "KITCHEN", "mood": "glad"}
    form.write_text(json.dumps(FORM))
    file.write_text("\n".join(map(json.dumps, rows)))
    options = "--out", tmp_path / "out", "--preset", "fast", "--set", "holdout=0.5", "--no-baselines", "--every", 0
    done = invoke("experiment", file, "--form", form, *options, "--processes", 1)
    assert done.exit_code == 0, done.exception
    results = json.loads((tmp_path / "out/result.json").read_text())["questions"]
    assert {key: len(own["stream"]["classes"]) for key, own in results.items()} == {"topic": 2, "days": 3, "mood": 2}
    assert all(own["final"]["macro_f1"] > 0.8 and f"bwt  {key}\n" in done.stdout for key, own in results.items())
    assert "does not apply to their rows: 1." in done.stderr

    assert "--form" in str(invoke("experiment", file, *options).exception)
    file.write_text(json.dumps({"text": "roses", "topic": "garden", "mood": "sad"}))
    assert "line 1: answers.mood 'sad' is not" in str(invoke("experiment", file, "--form", form, *options).exception)
