import threading
from contextlib import closing
from datetime import timedelta

import pytest

from app.access.keys import Keyring, create_key, list_keys, revoke_key
from app.access.roles import COMMAND_LINE, Role
from app.database.opening import locate, open_database
from app.database.tables import keys, now
from app.errors import CommandError
from tests.corpus import labels
from tests.servers import Client, wait_for


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_keys_only_this_machines_own_pages_are_answered(start, headers, status):
    assert start(trainer=False).get("/labels", headers=headers).status_code == status


def test_a_key_is_stored_hashed_and_revoking_the_last_does_not_open_the_service(start, database_url):
    service = start(database_url, trainer=False)
    key = service.new_key("officer", "a.k")
    with service.database.reading() as connection:
        assert key not in str(connection.execute(keys.select()).all())
    with pytest.raises(CommandError):
        service.new_key("admin", "a.k")
    officer = Client(service.url, key)
    assert (service.get("/labels").status_code, officer.get("/labels").status_code) == (401, 200)
    with service.database.writing() as connection:
        revoke_key(connection, COMMAND_LINE, "a.k")
    wait_for(lambda: officer.get("/labels").status_code == 401)
    assert service.get("/labels").status_code == 401


def test_a_slow_refresh_does_not_undo_a_later_one(tmp_path, monkeypatch):
    with closing(open_database(locate(tmp_path, None))) as database:
        keyring = Keyring(database)
        later = threading.Thread(target=keyring.refresh)

        def overtaken(connection):
            rows = list_keys(connection)
            monkeypatch.undo()
            with database.writing() as writer:
                create_key(writer, COMMAND_LINE, "first", Role.ADMIN)
            later.start()
            later.join(0.3)  # Long enough to finish, unless it waits its turn.
            return rows

        monkeypatch.setattr("app.access.keys.list_keys", overtaken)
        keyring.refresh()
        later.join()
    assert keyring.required


def test_only_a_system_key_names_the_officer_and_the_audit_log_holds_no_text(start):
    service, rows = start(), labels(2, officer="named")
    officer, system, admin = (Client(service.url, service.new_key(role)) for role in ("officer", "system", "admin"))
    officer.label(rows[:1])
    system.label(rows[1:])
    assert [case["officer"] for case in officer.get("/labels").json()["items"]] == ["officer", "named"]
    officer.label([rows[1] | {"label": "garden"}])
    admin.post(f"/models/{admin.settled(flush=True)['model_version']}/rollback").raise_for_status()
    admin.delete("/labels/0-0").raise_for_status()

    audit = admin.get("/audit")
    assert [(entry["actor"], entry["action"], entry["subject"]) for entry in audit.json()["items"][:6]] == [
        ("admin", "erased", "0-0"),
        ("admin", "rolled back", "1"),
        ("admin", "asked for an update", None),
        ("officer", "corrected", "0-1"),
        ("named (through system)", "labelled", "0-1"),
        ("officer", "labelled", "0-0"),
    ]
    assert not any(row["text"] in audit.text for row in rows)


@pytest.mark.parametrize("end", ["revoked", "expired"])
def test_a_sign_in_ends_with_its_key_and_after_its_time(start, monkeypatch, end):
    service = start(trainer=False)
    service.post("/sign-in", data={"key": service.new_key("officer")})
    assert service.get("/labels").status_code == 200
    if end == "revoked":
        with service.database.writing() as connection:
            revoke_key(connection, COMMAND_LINE, "officer")
    else:
        monkeypatch.setattr("app.access.sessions.now", lambda: now() + timedelta(hours=12))
    assert service.get("/labels").status_code == 401
