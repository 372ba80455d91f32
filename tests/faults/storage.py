"""A database that is full, away or damaged."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.corpus import PROBES
from tests.faults.crashes import SHORT_LEASE
from tests.faults.officers import OFFICERS, Officers
from tests.faults.site import Site
from tests.forked import PATIENCE
from tests.servers import Postgres, wait_for
from tests.stores import damage


class Disk:
    """A small tmpfs over `folder`. Where mounting is not allowed, a limit on the writers' file size stands in."""

    def __init__(self, folder):
        self._folder = folder

    def __enter__(self):
        owner = self._folder.stat()
        options = f"size=300m,mode=700,uid={owner.st_uid},gid={owner.st_gid}"
        mount = subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", self._folder], capture_output=True)
        self.is_real = mount.returncode == 0
        return self

    def __exit__(self, *_):
        if self.is_real:
            subprocess.run(["umount", "--lazy", self._folder], check=True)

    @contextmanager
    def full(self, writers):
        ballast = self._folder / "ballast"
        if self.is_real:
            with suppress(OSError), ballast.open("wb", buffering=0) as file:
                while file.write(bytes(1 << 20)):
                    pass
        else:
            self._limit(writers, 1 << 16)
        yield
        if self.is_real:
            ballast.unlink()
        else:
            self._limit(writers, "unlimited")

    def _limit(self, writers, size):
        owner = self._folder.stat()
        for pid in writers:  # One may have ended meanwhile. If none is limited, no label is ever refused.
            command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
            subprocess.run(command, user=owner.st_uid, group=owner.st_gid, capture_output=True)


class PostgresOnDisk(Postgres):
    def __enter__(self):
        self._disk = Disk(self.folder).__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        self._stop_if_running()
        self._disk.__exit__()
        shutil.rmtree(self.folder)

    @contextmanager
    def full(self):
        """PostgreSQL may give up when it cannot write its own log, so making room includes a restart."""
        first = (self.folder / "data" / "postmaster.pid").read_text().split()[0]
        with self._disk.full([first, *Path(f"/proc/{first}/task/{first}/children").read_text().split()]):
            yield
        self._stop_if_running()
        self.start()

    def _stop_if_running(self):
        with suppress(subprocess.CalledProcessError):
            self.stop()


def full_disk_under_sqlite(folder):
    (data := folder / "disk").mkdir(parents=True)
    with Disk(data) as disk, Site(folder, f"sqlite:///{data}/replaydesk.sqlite") as site:
        server = site.serve()
        return _outage(site, server, disk.full([server.process.pid]))


def full_disk_under_postgresql(folder):
    with PostgresOnDisk() as postgres, Site(folder, postgres.new_database()) as site:
        return _outage(site, site.serve(), postgres.full())


def database_restart(site, postgres):
    @contextmanager
    def away():
        postgres.stop()
        try:
            yield
            assert server.client.get("/ready").status_code == 503
        finally:
            postgres.start()

    server = site.serve()
    return _outage(site, server, away())


def _outage(site, server, fault):
    """Labels are refused and predictions go on. Afterwards the same process takes labels and learns again."""
    with Officers(server) as officers:
        wait_for(lambda: server.client.scores(PROBES)[0], PATIENCE, "a model")
        with fault:
            officers.wait_for(lambda: officers.refusals >= 5 * OFFICERS, "refusals")
            assert all(server.client.scores(PROBES))
            assert server.client.get("/health").is_success
        officers.label_more(30)
    outcome = site.outcome(officers.acknowledged, server)
    wait_for(lambda: server.client.metrics()["trainer"]["error"] is None, PATIENCE, "the error to clear")
    assert not any(row["text"] in server.log.read_text() for row in officers.acknowledged)
    return outcome


def damaged_checkpoint(site):
    """One bit of the newest checkpoint flips while the server is down."""
    server = site.serve(*SHORT_LEASE)
    with Officers(server) as officers:
        for _ in range(3):
            site.next_version()
        server.kill()
        damaged = site.state().latest_version
        damage(site.database, damaged)
        assert all(server.start().client.scores(PROBES))
        officers.label_more(20)
    outcome = site.outcome(officers.acknowledged, server)
    for said in server.client.metrics()["trainer"]["notice"], server.log.read_text():
        assert f"version {damaged} was damaged. Fell back to version {damaged - 1}" in said
    return outcome
