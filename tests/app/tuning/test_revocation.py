"""What erasures, withdrawals, retention and damage do to an encoder."""

import gc
import shutil
import weakref
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy import select

from app.database.lease import Duty, Lease
from app.database.tables import cases, tuning_cases, tuning_chunks, tunings, vectors
from app.labels.rebuilds import Reason, request_rebuild
from app.training import succession
from app.tuning.requests import request_tuning
from cl_engine import checkpoint
from cl_engine.features.encoder import Encoder
from cl_engine.tuning.encoder import TunedEncoder
from tests.app.tuning.steps import (
    ENDLESS,
    HELD_OUT,
    KEPT_OUT,
    ROWS,
    SEEN,
    TEXTS,
    accuracy,
    ask,
    listed,
    remains,
    tuners,
    tuning,
)
from tests.corpus import negated
from tests.encoder import write_tiny_encoder
from tests.forked import run
from tests.servers import wait_for

GONE = SEEN[-1]


def falls_back(service):
    wait_for(lambda: remains(service.database, 1) == (0, 0, 0) and accuracy(service) < 0.7)
    assert (listed(service)[0]["status"], listed(service)[0]["in_use"]) == ("revoked", False)


def test_an_erasure_leaves_the_model_that_never_had_the_case(tuned, labelled, database_url, monkeypatch):
    service = tuned(database_url, search_doubtful=False)
    encoder = weakref.ref(service.service.serving.snapshot.classifier.encoder)
    assert isinstance(encoder(), TunedEncoder)
    embedded, windows = [], Encoder.windows
    with monkeypatch.context() as patched:
        patched.setattr(Encoder, "windows", lambda self, text: embedded.append(text) or windows(self, text))
        service.delete(f"/labels/{GONE['id']}").raise_for_status()
        service.settled(flush=True)
    # The fallback's vectors were kept. A trainer that was loading its buffer may have missed the erased case's.
    assert set(embedded) <= {"", GONE["text"]}
    assert remains(service.database, 1) == (0, 0, 0)  # As soon as the erasure no longer counts as pending.
    assert [each["serving"] for each in service.get("/models").json()["items"] if each["last_event"] == 340] == []
    falls_back(service)
    gc.disable()
    try:
        wait_for(lambda: encoder() is None)
    finally:
        gc.enable()
    without = labelled(changes={"tuning.enabled": False}, rows=[row for row in HELD_OUT + ROWS if row != GONE])
    without.settled(flush=True)
    wait_for(lambda: service.scores(TEXTS) == without.scores(TEXTS))


def test_no_byte_of_the_encoder_stays_in_sqlites_files(tuned):
    service = tuned()
    with service.database.reading() as connection:
        state = checkpoint.assemble(connection.scalars(select(tuning_chunks.c.data)))
        vector = connection.scalar(select(vectors.c.vector).where(vectors.c.embedding == tunings.c.embedding))
    traces = state["weights"]["encoder.layer.1.output.dense.bias"].tobytes(), vector

    def found():
        files = Path(service.database.engine.url.database).parent.iterdir()
        data = b"".join(file.read_bytes() for file in files)
        return [trace in data for trace in traces]

    assert found() == [True, True]
    service.delete(f"/labels/{GONE['id']}").raise_for_status()
    service.settled()
    assert found() == [False, False]


def test_it_tunes_again_without_the_case(tuned):
    service = tuned(run_tuner=True)
    service.delete(f"/labels/{GONE['id']}").raise_for_status()
    assert len(SEEN) - 10 <= tuning(service, 2, status="promoted")["cases"] < len(SEEN)  # Up to nine await an update.
    assert service.settled()["macro_f1"] > 0.9


def test_erasing_a_case_that_it_has_not_seen_or_correcting_one_keeps_the_encoder(tuned):
    service = tuned()
    service.label([GONE | {"label": "railway"}])
    for row in KEPT_OUT[0], HELD_OUT[0]:
        service.delete(f"/labels/{row['id']}").raise_for_status()
    assert (service.settled()["macro_f1"] > 0.95, listed(service)[0]["in_use"]) == (True, True)


def withdraw_one_label(service):
    service.label([{"id": GONE["id"], "text": GONE["text"], "answers": {"label": None}}])


def withdraw_an_officers_correction(service):
    service.label([GONE | {"label": "railway", "officer": "night shift"}])
    service.post("/withdrawals", json={"officer": "night shift"}).raise_for_status()


@pytest.mark.parametrize("withdraw", [withdraw_one_label, withdraw_an_officers_correction])
def test_a_withdrawal_revokes_it_too(tuned, withdraw):
    withdraw(service := tuned())
    falls_back(service)


@pytest.mark.parametrize("holder", ["rollback", "candidate", "pause"])
def test_whatever_else_uses_the_encoder_lets_go_of_it(tuned, holder):
    service = tuned()
    if holder == "rollback":
        service.post(f"/models/{service.metrics()['model_version']}/rollback").raise_for_status()
    elif holder == "candidate":
        service.order_candidate(settings={"seed": 1})
        service.compared()
    else:
        service.post("/learning/pause").raise_for_status()
    withdraw_one_label(service)
    falls_back(service)
    assert service.metrics()["rolled_back"] == (holder == "rollback")
    assert holder != "candidate" or service.compared()["f1"] < 0.7


def test_a_version_is_not_saved_while_its_encoder_knows_an_erased_case(start, restored, tmp_path):
    service = start(restored(), None, trainer=False)
    with service.database.writing() as connection:  # As for a version from before the case, in a tuned lineage.
        connection.exec_driver_sql("UPDATE versions SET last_event = 1")
    service.delete(f"/labels/{GONE['id']}").raise_for_status()
    refusal = run("model", "save", tmp_path / "model", "--database-url", service.database_url, check=False)
    assert "still knows a case that was erased" in refusal.stderr


def test_an_erasure_ends_a_running_tuner_and_a_trickle_makes_tunings_shorter(labelled):
    service = labelled(changes=ENDLESS)
    ask(service)
    sizes = []
    for id in 1, 2, 3:
        sizes.append(tuning(service, id, status="running")["cases"])
        [process] = tuners()
        with service.database.reading() as connection:
            seen = connection.scalar(select(cases.c.public_id).join(tuning_cases).filter_by(tuning_id=id))
        service.delete(f"/labels/{seen}").raise_for_status()
        service.settled()
        assert (process.is_alive(), remains(service.database, id)) == (False, (0, 0, 0))
    assert [round(size / len(SEEN), 1) for size in sizes] == [1, 1, 0.5]


def test_a_short_tuning_is_followed_by_a_longer_one(tuned):
    service = tuned(run_tuner=True)
    with service.database.writing() as connection:
        connection.execute(tunings.update().values(share=0.25))
    assert tuning(service, 2, lambda found: found["cases"])["cases"] == round(len(SEEN) / 2)


def test_an_erasure_is_pending_while_a_trial_may_hold_its_case_and_not_after_its_tuner_has_gone(tuned):
    service = tuned()
    (lease := Lease(service.database, 600, Duty.TUNER)).renew()
    with service.database.writing() as connection:
        trial = {"status": "running", "embedding": "tuned1-0", "held_since": 0, "labels": 300, "share": 1}
        own = connection.execute(select(*tunings.c["encoder", "requested_at", "last_event"])).one()
        connection.execute(tunings.insert().values(trial | own._asdict()))
    service.delete(f"/labels/{KEPT_OUT[0]['id']}").raise_for_status()
    wait_for(lambda: not service.metrics()["trainer"]["rebuilding"])
    with pytest.raises(AssertionError):
        service.settled(2)
    assert service.metrics()["erasures_pending"] == 1
    lease.release()
    service.settled()


def test_rebuilds_without_a_break_do_not_keep_a_revoked_encoder(tuned, monkeypatch):
    service, begin = tuned(), succession._begin_rebuild

    def begin_and_ask_for_another(connection, *arguments):
        begin(connection, *arguments)
        request_rebuild(connection, Reason.ERASURE)

    monkeypatch.setattr(succession, "_begin_rebuild", begin_and_ask_for_another)
    service.delete(f"/labels/{GONE['id']}").raise_for_status()
    wait_for(lambda: remains(service.database, 1) == (0, 0, 0))


def test_cases_that_retention_will_soon_erase_are_left_out(labelled):
    def aged(days, seed):
        return negated(100, seed=seed, split="train", occurred_at=(datetime.now(UTC) - timedelta(days)).isoformat())

    service = labelled(changes=ENDLESS, rows=aged(364.5, 0) + aged(300, 1))
    service.put(f"/holds/{SEEN[0]['id']}").raise_for_status()
    service.put("/retention", json={"days": 365}).raise_for_status()
    tuning(service, ask(service), status="running")
    with service.database.reading() as connection:
        seen = set(connection.scalars(select(cases.c.public_id).join(tuning_cases)))
    assert ({id for id in seen if id.startswith("0-")}, len(seen) > 80) == ({SEEN[0]["id"]}, True)


def test_a_damaged_encoder_is_replaced_by_the_published_one(start, restored):
    first = start(url := restored(), None, trainer=False)
    with first.database.writing() as connection:
        connection.execute(tuning_chunks.update().values(data=b"damaged"))
    service = start(url, None, {"run_tuner": False})
    falls_back(service)
    assert "damaged" in listed(service)[0]["reason"]
    assert service.settled()["labels"]["trained"] == 300


def test_an_encoder_may_move_and_another_one_takes_its_place(restored, tmp_path, tiny_encoder, start):
    url, moved = restored(), shutil.copytree(tiny_encoder, tmp_path / "moved")
    assert accuracy(start(url, None, {"encoder": moved}, trainer=False)) > 0.95
    run("rebuild", "--database-url", url, "--set", f"encoder={write_tiny_encoder(tmp_path / 'other', 3)}")
    service = start(url, None, {"run_tuner": False})
    assert (accuracy(service) < 0.7, listed(service)[0]["in_use"]) == (True, False)
    assert service.get("/tunings").json()["next_at"] == 50


def test_a_rebuild_mends_other_files_under_the_encoders_name(labelled, tmp_path):
    service = labelled(changes={"encoder": str(write_tiny_encoder(tmp_path / "encoder"))})
    tuning(service, ask(service), status="promoted")
    service.close()
    write_tiny_encoder(tmp_path / "encoder", 3)
    run("rebuild", "--database-url", service.database_url)
    with service.database.reading() as connection:
        assert connection.scalar(select(tunings.c.status).filter_by(id=1)) == "revoked"


@pytest.mark.parametrize(("figures", "share"), [(None, 0.5), ({"kept_out": 30}, 1)])
def test_only_tunings_that_were_revoked_before_their_end_make_the_next_shorter(tuned, figures, share):
    service = tuned()
    with service.database.writing() as connection:
        own = connection.execute(select(*tunings.c["encoder", "requested_at", "last_event", "labels", "share"])).one()
        connection.execute(tunings.insert(), [own._asdict() | {"status": "revoked", "figures": figures}] * 2)
        id = request_tuning(connection, succession.settings_ahead(connection))
        assert connection.scalar(select(tunings.c.share).filter_by(id=id)) == share
