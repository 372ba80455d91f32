"""The `replaydesk` command in a real process that skips the imports, which take seconds.

Each is forked from a process that has imported the service and done nothing else. `tests.servers` starts from nothing.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

from app.cli import main
from tests.servers import Process, wait_for

PATIENCE = 300  # Seconds. Nothing here depends on speed, so this is only ever used up by a failure.

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["app.server", "app.tuning.tuner", "cl_engine.models.linear", "torch._dynamo", __name__])


class Command(FORKS.Process):
    """With the verbs of `subprocess.Popen`. Its output goes to `log`, and its errors too unless they have a file."""

    def __init__(self, log, *arguments, errors=None, trap=None):
        super().__init__(daemon=True)
        self.log, self._errors, self._trap = Path(log), Path(errors or log), trap
        self._arguments, self._environment = [str(each) for each in arguments], dict(os.environ)
        self.log.touch()
        self.start()

    def run(self):
        self.daemon = False  # So that it may start a tuner.
        for stream, file in (1, self.log), (2, self._errors):
            with file.open("a") as opened:
                os.dup2(opened.fileno(), stream)
        os.environ.clear()
        os.environ.update(self._environment)
        sys.argv = ["replaydesk", *self._arguments]
        if self._trap:
            self._trap.set()
        main()

    def poll(self):
        return self.exitcode

    def wait(self, seconds=PATIENCE):
        self.join(seconds)
        return self.exitcode

    def output(self):
        """What it printed, once it has succeeded."""
        assert self.wait() == 0, self.log.read_text()
        return self.log.read_text()


class Server(Process):
    def start(self, *, wait=True, trap=None):
        self.process = Command(self.log, *self.arguments[1:], trap=trap)
        if wait:
            wait_for(self.is_ready, PATIENCE, "the server")
        return self


def run(*arguments, check=True):
    """Run a command to its end."""
    with tempfile.TemporaryDirectory() as folder:
        output, errors = Path(folder, "output"), Path(folder, "errors")
        status = Command(output, *arguments, errors=errors).wait()
        done = CompletedProcess(arguments, status, output.read_text(), errors.read_text())
    assert status == 0 or (status and not check), done.stderr
    return done
