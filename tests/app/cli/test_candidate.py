"""Candidates on the command line, with and without a server."""

import json
from concurrent.futures import ThreadPoolExecutor

from app.database.lease import Lease
from tests.corpus import PROBES, labels
from tests.forked import run
from tests.servers import wait_for
from tests.trial import LOG, NAIVE, SECOND_SUFFERS, THREE_QUESTIONS

SETTINGS = [f"--set={name}={value}" for name, value in NAIVE.items()]


def test_without_a_trainer_the_command_has_both_models_learn_the_log(start, database_url):
    api, fresh, store = start(database_url, trainer=False), start(settings=NAIVE), ("--database-url", database_url)
    for each in api, fresh:
        each.label(LOG)
    api.post("/classes/rename", json={"name": "garden", "to": "[/bold] :rose:"}).raise_for_status()
    printed = run("rebuild", "--candidate", *SETTINGS, *store).stdout
    found, rows = api.get("/candidate").json(), [" ".join(line.split()) for line in printed.splitlines()]
    assert (found["current"], found["active_pending"], found["held_out"]) == (True, 0, 80)
    assert {"strategy replay naive", f"Verdict: worse. {found['meaning']}"} <= set(rows)
    assert "[/bold] :rose: {active_f1:.3f} {f1:.3f} 20".format(**found["classes"]["[/bold] :rose:"]) in rows
    assert printed.startswith(run("candidate", "show", *store).stdout)

    promoted = run("candidate", "promote", *store).stdout
    assert f"as version {api.metrics()['model_version']}." in promoted and "--preset, --set" in promoted
    assert promoted.startswith("Verdict: worse.") and "which had strategy=replay" in promoted
    assert "End the trial with `replaydesk candidate drop`." in printed
    fresh.settled()
    assert [list(each.values()) for each in api.scores(PROBES)] == [
        list(each.values()) for each in fresh.scores(PROBES)
    ]


def test_with_a_form_each_question_has_its_outcome(with_form):
    service = with_form(form=THREE_QUESTIONS)
    service.label(SECOND_SUFFERS)
    store = "--database-url", service.database_url
    printed = " ".join(run("rebuild", "--candidate", *SETTINGS, *store).stdout.split())
    assert "topic worse {active_f1:.3f} {f1:.3f}".format(**service.compared()["questions"]["topic"]) in printed
    assert "Verdict on read: same." in printed and "It does worse on: topic." in printed
    assert "Nothing here speaks for promoting it." in printed
    shown = run("candidate", "show", "--question=topic", *store).stdout
    assert "Verdict on topic: worse." in shown and "music" in shown


def test_a_candidate_that_cannot_run_ends_the_command_and_can_be_dropped(start):
    service = start()
    service.label(labels(20))
    store = "--database-url", service.database_url
    failed = run("rebuild", "--candidate", "--preset=thesis-mlp", *store, check=False)
    assert failed.returncode == 1 and "The candidate cannot run. fastText features need" in failed.stderr
    shown = run("candidate", "show", *store).stdout
    assert "It cannot learn. fastText" in shown and "0%" not in shown
    assert run("candidate", "drop", *store).stdout == "Dropped the candidate.\n"
    refused = run("candidate", "show", *store, check=False).stderr
    assert "There is no candidate. A rebuild with --candidate starts one." in refused


def test_a_waiting_command_says_that_its_candidate_was_dropped(start):
    api = start(trainer=False)
    Lease(api.database, 600, seize=True).renew()  # A trainer that never gets to it.
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run, "rebuild", "--candidate", "--database-url", api.database_url, check=False)
        wait_for(lambda: api.delete("/candidate").is_success)
    assert "The candidate was dropped or promoted while" in waiting.result().stderr


def test_a_candidate_does_not_become_the_first_model(tmp_path):
    (file := tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, labels(10))))
    run("import", file, "--data-dir", tmp_path)
    refused = run("rebuild", "--candidate", "--preset=fast", "--data-dir", tmp_path, check=False)
    assert refused.returncode == 1 and "no model yet" in refused.stderr
