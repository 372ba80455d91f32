"""Claims beside other transactions on PostgreSQL, where they do without the log's lock."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from sqlalchemy import event, select

from app.access.roles import LOCAL_USER
from app.database import postgresql, waiting
from app.database.tables import reports
from app.desk import claims, decisions
from app.erasure.erasing import erase_report
from tests.app.desk.tab import Tab
from tests.app.desk.test_desk import let_claims_run_out, send
from tests.servers import wait_for


@pytest.fixture
def service(start, postgres, monkeypatch):
    monkeypatch.setattr(postgresql, "FROZEN_AFTER_SECONDS", 600)  # The tests' own transactions are silent on purpose.
    service = start(postgres.new_database(), trainer=False)
    send(service, ["roses", "the oven", "a signal"])
    return service


def seat(name):
    return claims.Seat(LOCAL_USER, name, 300)


def claimed(service):
    with service.database.reading() as connection:
        held = select(reports.c["public_id", "claimed_by"]).where(reports.c.claimed_by.is_not(None))
        return dict(connection.execute(held.where(~reports.c.decided, reports.c.text_id.is_not(None))).all())


@contextmanager
def after_statement(service, words, action):
    """Calls `action` in the thread that has just run a statement with these words, before that goes on."""

    def hook(connection, cursor, statement, *_):
        if words in statement:
            action()

    event.listen(service.database.engine, "after_cursor_execute", hook)
    yield
    event.remove(service.database.engine, "after_cursor_execute", hook)


def test_reports_are_claimed_kept_and_given_back_while_the_log_is_locked(service):
    anna, ben = Tab(service, "anna"), Tab(service, "ben")
    report = anna.next()
    let_claims_run_out(service)
    with psycopg.connect(service.database_url) as writer:
        writer.execute("SELECT * FROM log_head FOR UPDATE")
        assert anna.keeps(report, active=True)
        screen = ben.call("next").raise_for_status().json()
        assert claimed(service) == {"r0": seat("anna").name, "r1": screen["seat"]}
        assert service.post("/desk/leave", json={"seat": screen["seat"]}).status_code == 204
        assert claimed(service) == {"r0": seat("anna").name}


def test_seats_that_ask_at_once_get_different_reports_and_one_each(service):
    send(service, ["roses", "the oven", "a signal", *map(str, range(9))])
    with ThreadPoolExecutor(12) as pool:
        for _ in range(5):
            shown = list(pool.map(lambda number: Tab(service, str(number)).next()["id"], range(12)))
            assert claimed(service) == {id: seat(str(number)).name for number, id in enumerate(shown)}
            assert len(set(shown)) == 12


def test_a_report_that_is_being_erased_is_passed_over(service):
    with service.database.writing() as connection:
        erase_report(connection, LOCAL_USER, "r0")
        assert Tab(service, "anna").next()["id"] == "r1"


def test_a_report_that_is_being_decided_is_not_handed_on_although_its_claim_ran_out(service):
    report, taken = Tab(service, "anna").next(), []
    let_claims_run_out(service)
    with (
        after_statement(service, "INSERT INTO events", lambda: taken.append(Tab(service, "ben").next()["id"])),
        service.database.writing() as connection,
    ):
        decisions.decide(connection, seat("anna"), report["number"], 0, "garden", service.service.settings)
    assert taken == ["r1"]


def test_a_claim_waits_for_locked_reports_instead_of_finding_none_but_not_past_its_deadline(service, monkeypatch):
    rounds = []
    with psycopg.connect(service.database_url) as writer, ThreadPoolExecutor() as pool:
        writer.execute("SELECT * FROM reports FOR UPDATE")
        with monkeypatch.context() as patch:
            patch.setattr(waiting, "WAIT_SECONDS", 0)
            assert Tab(service, "anna").call("next").json()["code"] == "database_busy"
        with after_statement(service, "ORDER BY reports.id", lambda: rounds.append(1)):
            asking = pool.submit(Tab(service, "anna").next)
            wait_for(lambda: len(rounds) > 1)
            writer.commit()
            assert asking.result()


def test_a_process_that_freezes_after_any_statement_of_a_claim_holds_no_lock(service):
    outcomes = []

    def lock_everything():
        with psycopg.connect(service.database_url) as other:
            outcomes.append(len(other.execute("SELECT * FROM reports, log_head FOR UPDATE NOWAIT").fetchall()))

    with after_statement(service, "UPDATE reports", lock_everything):
        assert Tab(service, "anna").next()["id"] == "r0"
    assert set(outcomes) == {3}


def test_a_writer_outwaits_a_slow_claim(service):
    with psycopg.connect(service.database_url) as slow, ThreadPoolExecutor() as pool:
        slow.execute("SELECT * FROM reports FOR UPDATE")
        erasing = pool.submit(service.delete, "/reports/r0")
        wait_for(lambda: slow.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0])
        slow.execute("SELECT pg_sleep(0.7)")  # Longer than one try at the log's lock.
        slow.commit()
        assert erasing.result().status_code == 204


def test_claims_work_behind_pgbouncer(start, pgbouncer):
    service = start(pgbouncer.new_database(), trainer=False)
    send(service, ["roses", "the oven"])
    anna, ben = Tab(service, "anna"), Tab(service, "ben")
    first, second = anna.next(), ben.next()
    anna.decide(first, "garden").raise_for_status()
    assert claimed(service) == {second["id"]: seat("ben").name}
