"""The tuner's process, and the machines that may run it."""

import multiprocessing
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from sqlalchemy import select

from app.database.tables import tunings
from app.tuning.tuner import _unexpected
from tests.app.tuning.steps import ENDLESS, TEXTS, accuracy, ask, listed, tuners, tuning
from tests.corpus import labels
from tests.forked import Server, run
from tests.servers import wait_for


def embedding(service):
    with service.database.reading() as connection:
        return connection.scalar(select(tunings.c.embedding))


def test_a_killed_tuner_goes_on_from_its_saved_step_to_the_same_encoder(labelled, capfd, monkeypatch):
    monkeypatch.setattr("app.tuning.process.PROCESSES", multiprocessing.get_context("spawn"))  # As outside tests.
    changes = {"tuning.passes": 100}
    service, undisturbed = labelled(changes=changes), labelled(changes=changes)
    saved = tuning(service, ask(service), lambda found: found["saved_step"])
    [process] = wait_for(tuners)
    assert os.getpriority(os.PRIO_PROCESS, process.pid) > os.getpriority(os.PRIO_PROCESS, 0)
    process.kill()
    tuning(undisturbed, ask(undisturbed), status="promoted")
    tuning(service, 1, status="promoted")
    resumed_at = max(map(int, re.findall(r"runs from step (\d+)", capfd.readouterr().err)))
    assert saved["saved_step"] <= resumed_at < saved["steps"]
    assert embedding(service) == embedding(undisturbed)


def test_a_tuner_that_is_killed_again_and_again_fails(labelled):
    service, killed = labelled(changes=ENDLESS), []
    before = service.scores(TEXTS)
    ask(service)
    for _ in range(3):
        [process] = wait_for(lambda: [each for each in wait_for(tuners) if each not in killed])
        killed.append(process)
        process.kill()
    assert "most likely for lack of memory" in tuning(service, 1, status="failed")["reason"]
    assert service.scores(TEXTS) == before


def test_a_database_that_refuses_its_steps_fails_a_tuning(labelled, postgres):
    service = labelled(postgres.new_database(), ENDLESS)
    with service.database.writing() as connection:
        connection.exec_driver_sql(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
            "CREATE TRIGGER full_disk BEFORE INSERT ON tuning_chunks EXECUTE FUNCTION refuse()"
        )
    assert "The disk may be full" in tuning(service, ask(service), status="failed")["reason"]


def test_a_tuner_with_other_files_for_the_encoder_fails_at_once(labelled, tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    service = labelled(changes={"encoder": folder})
    (folder / "tokenizer.json").write_text((folder / "tokenizer.json").read_text().replace("roses", "lilies"))
    failed = tuning(service, ask(service), status="failed")
    assert ("was learned with the features" in failed["reason"], failed["step"]) == (True, 0)


def test_running_out_of_memory_is_named_and_no_other_errors_text_is():
    import torch

    with pytest.raises(RuntimeError) as refused:
        torch.empty(2**60, dtype=torch.uint8)
    assert {_unexpected(error).code for error in (refused.value, MemoryError())} == {"tuner_out_of_memory"}
    assert _unexpected(ValueError("a reported text")).values == {"kind": "ValueError"}


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def test_another_machine_takes_over_and_hands_back(labelled, postgres, tmp_path):
    service = labelled(postgres.new_database(), ENDLESS | {"lease_seconds": 8})
    first = tuning(service, ask(service), lambda found: found["saved_step"])
    [own] = wait_for(tuners)
    with Server(tmp_path / "log", "--database-url", service.database_url, "--role", "tuner") as machine:
        assert machine.client.post("/predict", json={"text": "roses"}).status_code == 404
        [pid] = wait_for(machine.tuners)
        resumed = wait_for(lambda: re.search(r"from step (\d+)", machine.log.read_text()), 180)
        assert int(resumed[1]) >= first["saved_step"]
        wait_for(lambda: not own.is_alive())
        service.label(labels(10, seed=3, split="train"))
        assert service.settled()["labels"]["trained"] == 310
        assert tuners() == []
        machine.process.kill()
        wait_for(lambda: not is_running(pid))
    left = listed(service)[0]["saved_step"]
    tuning(service, 1, lambda found: found["saved_step"] > left, status="running")


def test_the_command_tunes_with_or_without_a_server(labelled, start):
    service = labelled(changes={"run_tuner": False})
    tuning(service, ask(service), waits_for="tuner")
    service.post("/learning/pause").raise_for_status()
    assert "promoted once the pause ends" in run("tune", "--database-url", service.database_url).stdout
    service.delete("/tunings/1").raise_for_status()
    service.post("/learning/resume").raise_for_status()
    service.close()
    output = run("tune", "--database-url", service.database_url).stdout
    assert re.search(r"this encoder +macro-F1 1\.000, .*\n.*\nIt is better, and the model has", output)
    assert accuracy(start(service.database_url, None, trainer=False)) > 0.95


@pytest.mark.parametrize(
    ("setting", "message"), [("device=cuda:99", "torch sees no GPU"), ("tuning.passes=1", "has no setting")]
)
def test_the_command_asks_for_nothing_that_it_cannot_do(labelled, setting, message):
    service = labelled()
    assert message in run("tune", "--database-url", service.database_url, "--set", setting, check=False).stderr
    assert listed(service) == []
