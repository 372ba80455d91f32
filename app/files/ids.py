"""Case ids for the rows of one file."""

import json
import unicodedata
from collections import Counter
from datetime import datetime

from app.errors import Invalid
from app.files.table import shown
from app.text import clean, digest, fold


class Ids:
    def __init__(self, source: str | None) -> None:
        self._prefix = f"{clean(source.strip())}:" if source and source.strip() else ""
        self._first: dict[str, tuple[str, str]] = {}
        self._occurrences: Counter[str] = Counter()

    def given(self, case_id: str, text: str, place: str) -> str:
        """An id from the file. It may come again with the same text, as a duplicate or a correction."""
        first_place, first_text = self._first.setdefault(case_id, (place, text))
        if text != first_text:
            raise Invalid(
                f"the id {shown(case_id)} is also on {first_place}, with another text. "
                "Mend it, or choose another column, or none, with --id-column."
            )
        return self._prefix + case_id

    def made(self, text: str, label: str, occurred_at: datetime | None) -> str:
        """An id from a row's content. Stored cases carry these: a change here would import old files a second time."""
        spelling = unicodedata.normalize("NFC", text.replace("\r\n", "\n"))
        content = [spelling, fold(label), occurred_at and occurred_at.isoformat()]
        name = digest(json.dumps(content))[:24]
        self._occurrences[name] += 1
        return f"{self._prefix}{name}-{self._occurrences[name]}"
