"""Real `replaydesk` processes and a real PostgreSQL, for tests and benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import psycopg

COMMAND = str(Path(sys.executable).with_name("replaydesk"))
POSTGRES_USER = "postgres" if os.geteuid() == 0 else None  # Neither PostgreSQL nor PgBouncer runs as root.


def wait_for(condition, seconds=60, what="the condition", pause=0.03):
    """Poll until `condition` gives something true, and return that. The pauses grow, to leave the cores to the work."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(pause)
        pause = min(1.3 * pause, 0.15)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run(*arguments, check=True):
    """Run a command to its end."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600)
    assert not check or done.returncode == 0, done.stderr
    return done


class Client(httpx.Client):
    """An HTTP client with the steps that most tests share."""

    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)

    def label(self, rows):
        """Send labels and return their receipts."""
        receipts = []
        for start in range(0, len(rows), 1000):
            response = self.post("/label", json={"items": rows[start : start + 1000]})
            assert response.status_code == 202, response.text
            receipts += response.json()["items"]
        return receipts

    def metrics(self):
        return self.get("/metrics").raise_for_status().json()

    def scores(self, texts):
        answer = self.post("/predict", json={"texts": texts}).raise_for_status().json()
        return [prediction["scores"] for prediction in answer["predictions"]]

    def settled(self, seconds=60, *, flush=False):
        """The metrics, once all that can be learned is learned and evaluated."""
        if flush:
            self.post("/update").raise_for_status()

        def done():
            metrics = self.metrics()
            return (
                metrics["labels"]["pending"] < (1 if flush else metrics["update_every"])
                and not (metrics["erasures_pending"] or metrics["trainer"]["rebuilding"])
                and metrics["evaluated_version"] == metrics["latest_version"]
                and metrics
            )

        return wait_for(done, seconds, "the trainer")

    def order_candidate(self, **fields):
        self.post("/rebuild", json={"candidate": True, **fields}).raise_for_status()

    def compared(self, seconds=60):
        """GET /candidate, once its comparison is current."""

        def done():
            candidate = self.get("/candidate").raise_for_status().json()
            return candidate["current"] and candidate

        return wait_for(done, seconds, "the comparison")


class Process:
    """`replaydesk serve` on a port of its own. Its output goes to `log`."""

    def __init__(self, log, *arguments):
        self.log, self.port = Path(log), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.arguments = [COMMAND, "serve", "--port", str(self.port), *map(str, arguments)]
        self.client = Client(self.url)
        self.process = None

    def start(self, *, wait=True, **options):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.arguments, stdout=log, stderr=log, **options)
        if wait:
            wait_for(self.is_ready, 300, "the server")
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.get("/ready").is_success
        except httpx.TransportError:
            return False

    def tuners(self):
        """The ids of the processes that it has started for tunings."""
        return [int(pid) for pid in re.findall(r"runs in process (\d+)", self.log.read_text())]

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.client.close()


class Postgres:
    """A PostgreSQL server in a temporary folder."""

    def __init__(self, *, durable=True):
        """Unless `durable`, its data outlasts a crash of the server but not of the machine, and autovacuum is off."""
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="replaydesk-postgres-")), free_port()
        self._settings = "-c listen_addresses=127.0.0.1 -c max_connections=200"
        if not durable:
            self._settings += " -c fsync=off -c full_page_writes=off -c wal_init_zero=off -c autovacuum=off"
            self._settings += " -c wal_level=minimal -c max_wal_senders=0"
        if POSTGRES_USER:
            shutil.chown(self.folder, POSTGRES_USER)

    @staticmethod
    def programs():
        """The folder of initdb and pg_ctl, or None."""
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        return found and Path(found).resolve().parent

    def __enter__(self):
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -k {self.folder} {self._settings}"
        self._run("pg_ctl", "start", "--wait", "--timeout=300", "--log", self.folder / "log", "-o", options)

    def stop(self):
        """As in a crash: without a last checkpoint."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self, encoding="UTF8", locale="C.UTF-8"):
        """The URL of an empty database."""
        server, name = f"postgresql://postgres@127.0.0.1:{self.port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE '{locale}'")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self.programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=POSTGRES_USER, cwd=self.folder, stdout=subprocess.DEVNULL)


class PgBouncer:
    """In transaction mode before a `Postgres`. It wipes the connection after each transaction."""

    def __init__(self, postgres):
        self._postgres, self._port = postgres, free_port()

    @staticmethod
    def program():
        return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

    def __enter__(self):
        settings = self._postgres.folder / f"pgbouncer-{self._port}.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self._port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 4\nserver_reset_query_always = 1\n"
        )
        settings.chmod(0o644)
        self._process = subprocess.Popen([self.program(), "--quiet", settings], user=POSTGRES_USER)
        wait_for(lambda: is_listening(self._port), what="PgBouncer")
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def new_database(self):
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self._port}/")
