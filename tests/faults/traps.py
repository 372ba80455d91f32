"""SIGKILL at a chosen SQL statement, for transactions that are too short to hit from outside."""

import os
import re
import signal
import threading
from dataclasses import dataclass

from sqlalchemy import Engine, event

SPRUNG = "Killed before: "


@dataclass
class Trap:
    """The first thread whose statement matches `first` runs so many `statements`, that one included, and no more."""

    first: str
    statements: int
    counted: str = ""  # The pattern of the statements that count.

    def set(self):
        """In the process that is to die."""
        self._thread, self._left = None, self.statements
        event.listen(Engine, "before_cursor_execute", lambda connection, cursor, sql, *_: self._before(sql))
        event.listen(Engine, "commit", lambda connection: self._before("COMMIT"))

    def _before(self, sql):
        if self._thread is None and re.match(self.first, sql, re.DOTALL):
            self._thread = threading.current_thread()
        if self._thread is threading.current_thread() and re.match(self.counted, sql):
            if not self._left:
                print(SPRUNG + sql, flush=True)
                os.kill(os.getpid(), signal.SIGKILL)
            self._left -= 1
