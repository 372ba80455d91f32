"""What the server stores or raises reaches a page in its reader's language, and a program in English."""

import pickle

import pytest

from app.access import audit
from app.database.tables import learning
from cl_engine import EngineError, Settings
from tests.corpus import labels
from tests.servers import wait_for
from tests.stores import damage

GERMAN = {"Replaydesk-Page": "user=local%20user", "Accept-Language": "de"}


def test_the_trainers_messages_are_worded_for_each_reader(start):
    service = start()
    service.label(labels(10))
    version = service.settled()["latest_version"]
    damage(service.database, version)
    start(service.database_url, trainer=False)  # It finds the damage.
    wait_for(lambda: service.settled()["trainer"]["notice"])
    service.post("/rebuild", json={"preset": "thesis-mlp"}).raise_for_status()
    wait_for(lambda: service.metrics()["trainer"]["rebuild_error"])
    english, german = (service.get("/metrics", headers=each).json()["trainer"] for each in ({}, GERMAN))
    assert english["rebuild_error"].startswith("fastText features need word vectors. Make them with `replaydesk")
    assert german["rebuild_error"] == "Für fastText-Merkmale werden Wortvektoren gebraucht."
    assert f" UTC: the checkpoint of version {version} was damaged." in english["notice"]
    assert f" UTC: Der Speicherstand von Version {version} war beschädigt." in german["notice"]
    assert english["notice"][4] + german["notice"][2] == "-."

    with service.database.writing() as connection:
        connection.execute(learning.update().values(notice="As the first release wrote it, with {braces}."))
    assert service.get("/metrics", headers=GERMAN).json()["trainer"]["notice"].endswith("with {braces}.")


def test_refused_settings_are_worded_for_the_page(start):
    body = {"settings": {"update_every": 0, "model": "tree"}}
    assert start(trainer=False).post("/rebuild", json=body, headers=GERMAN).json()["detail"] == (
        "Bei model=tree muss der Wert 'linear', 'mlp', 'lstm' oder 'svm' sein. "
        "Bei update_every=0.0 muss der Wert mindestens 1 sein."
    )


def test_an_engine_error_keeps_its_sentence_also_on_the_way_from_another_process():
    with pytest.raises(EngineError) as refused:
        Settings.of("fast", {"update_every": 0})
    for error, code, sentence in [
        (refused.value, "setting_too_small", "update_every=0: Input should be greater than or equal to 1."),
        (EngineError("With {braces}."), "engine_error", "With {braces}."),
    ]:
        copy = pickle.loads(pickle.dumps(error))
        assert (copy.code, str(copy), copy.args) == (code, sentence, (sentence,))


def test_the_audit_log_is_worded_for_a_page_and_stays_as_stored_for_a_program(start):
    service = start(trainer=False)
    entries = {
        ("command line", "imported", "1200 labels as import 3"): (
            "Kommandozeile",
            "importiert",
            "1.200 Labels als Import 3",
        ),
        ("ana (through crm)", "erased", "1200"): ("ana (über crm)", "gelöscht", "1200"),
        ("ben", "set retention", "1 days"): ("ben", "Aufbewahrungsfrist festgelegt", "1 Tag"),
        ("ben", "made a backup", None): ("ben", "Sicherung erstellt", None),
    }
    with service.database.writing() as connection:
        audit.record_many(connection, entries)
    for headers, expected in ({}, entries.keys()), (GERMAN, entries.values()):
        items = service.get("/audit", headers=headers).json()["items"]
        assert [(each["actor"], each["action"], each["subject"]) for each in reversed(items)] == list(expected)
