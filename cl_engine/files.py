"""Writing a file so that nobody can find half of it."""

import os
from pathlib import Path


def write_whole(path: Path, content: bytes | str) -> None:
    """An interruption leaves the earlier file, or none. Text is written as UTF-8."""
    unfinished = Path(f"{path}.{os.getpid()}.partial")
    try:
        unfinished.write_bytes(content.encode() if isinstance(content, str) else content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
