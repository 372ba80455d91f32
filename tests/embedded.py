"""The whole service in the test's own process: a real socket, database and trainer, without a start-up's imports."""

import socket
import threading
from contextlib import ExitStack

from app.access.keys import create_key
from app.access.roles import COMMAND_LINE, Role
from app.jobs import Jobs
from app.server import http_server
from app.service import Service
from app.settings import ServiceSettings, gather, validated
from app.versions.settings import adopt_rules
from tests.reuse import app_for, database_at
from tests.servers import Client, wait_for


class Embedded(Client):
    """A running service and a client of it. `settings` are as for --set."""

    def __init__(self, database_url, preset="fast", settings=None, *, trainer=True):
        given = gather({name: str(value) for name, value in (settings or {}).items()}, environment={})
        self.database_url = database_url
        self.database = database_at(database_url)
        self._stack = ExitStack()
        self._stack.callback(self.database.close)
        self.service = Service(self.database, validated(ServiceSettings, given.service), preset, given.learner)
        self.service.record_rules()
        jobs = Jobs(self.database)
        jobs.follow(self.service)
        if trainer:
            jobs.train(adopt_rules(self.database, self.service.settings), self.service.loader, seize=True)
            jobs.tune(self.service.settings, self.service.loader)
        self._stack.enter_context(jobs)

        self.app = app_for(self.service)
        listener = socket.create_server(("127.0.0.1", 0))
        server = http_server(self.app)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        wait_for(lambda: server.started, pause=0.002)
        self._stack.callback(thread.join)
        self._stack.callback(setattr, server, "should_exit", True)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        super().__init__(self.url)

    def new_key(self, role, name=None):
        with self.database.writing() as connection:
            key = create_key(connection, COMMAND_LINE, name or role, Role(role))
        self.service.keyring.refresh()
        return key

    def close(self):
        super().close()
        self._stack.close()
