"""A process's memory in bytes, as Linux reports it. Without a `pid`, this process's."""

import re
from pathlib import Path


def resident_memory(pid: int | str = "self") -> int:
    return _status(pid, "VmRSS")


def peak_memory(pid: int | str = "self") -> int:
    return _status(pid, "VmHWM")


def reset_peak_memory(pid: int | str = "self") -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def _status(pid: int | str, field: str) -> int:
    if found := re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
        return int(found[1]) * 1024
    raise ProcessLookupError(f"Process {pid} has ended.")  # It keeps its status, without memory, until it is reaped.
