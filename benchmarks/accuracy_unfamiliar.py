"""The share of texts that a model takes for unlike all that it has learned. `balanced` and `fast` agree on that.

python -m benchmarks.accuracy_unfamiliar DATA
"""

import random
import re
from pathlib import Path

import typer

from benchmarks.accuracy import taught
from benchmarks.scoring import print_header, print_row
from benchmarks.streams import NAMES, read_stream
from cl_engine import Settings
from cl_engine.experiment.stream import Stream

TEXTS = 2000
GERMAN = "germeval2018", "gahd", "extremism"


def made_up(consonants: str, vowels: str, lot: random.Random) -> str:
    """One to eight words of two to four syllables."""
    lengths = lot.choices(range(2, 5), k=lot.randint(1, 8))
    words = ("".join(lot.choice(consonants) + lot.choice(vowels) for _ in range(length)) for length in lengths)
    return " ".join(words) + lot.choice(["", ".", "!"])


def of_unknown_words(stream: Stream, lot: random.Random) -> list[str]:
    """Each has one to eight words from the test rows that no training row has."""
    known, tested = (
        {word for each in rows for word in re.findall(r"[^\W\d_]+", each.text.lower())}
        for rows in (stream.train, stream.test)
    )
    unknown = sorted(tested - known)
    return [" ".join(lot.sample(unknown, lot.randint(1, 8))) for _ in range(TEXTS)]


def main(data: Path) -> None:
    lot = random.Random(0)
    foreign = {
        "made-up words": [made_up("bdfgklmnprstvz", "aeiou", lot) for _ in range(TEXTS)],
        "made-up Cyrillic words": [made_up("бвгдзклмнпрст", "аеиоуы", lot) for _ in range(TEXTS)],
    }
    rows: dict[str, list[float]] = {}
    for name in NAMES:
        stream = read_stream(data, name)
        classifier = taught(stream, Settings.of("fast"))
        other = read_stream(data, "edos" if name in GERMAN else "germeval2018")
        real = {
            "test rows": [each.text for each in stream.test],
            "only unknown words": of_unknown_words(stream, lot),
            "English for German, or the reverse": [each.text for each in other.test],
        }
        for kind, texts in (real | foreign).items():
            familiar = classifier.first.model.are_familiar(classifier.featurizer(texts))
            rows.setdefault(kind, []).append(1 - float(familiar.mean()))
    print_header("", *NAMES, "mean")
    for kind, shares in rows.items():
        print_row(kind, shares)


if __name__ == "__main__":
    typer.run(main)
