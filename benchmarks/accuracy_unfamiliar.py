"""The share of texts that a model takes for unlike all that it has learned. `balanced` and `fast` agree on that.

python -m benchmarks.accuracy_unfamiliar DATA
"""

import random
from pathlib import Path

import typer

from benchmarks.accuracy import taught
from benchmarks.scoring import print_header, print_row
from benchmarks.streams import NAMES, read_stream
from cl_engine import Settings

TEXTS = 2000


def made_up(consonants: str, vowels: str, lot: random.Random) -> str:
    """One to eight words of two to four syllables."""
    lengths = lot.choices(range(2, 5), k=lot.randint(1, 8))
    words = ("".join(lot.choice(consonants) + lot.choice(vowels) for _ in range(length)) for length in lengths)
    return " ".join(words) + lot.choice(["", ".", "!"])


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
        for kind, texts in {"test rows": [each.text for each in stream.test], **foreign}.items():
            familiar = classifier.first.model.are_familiar(classifier.featurizer(texts))
            rows.setdefault(kind, []).append(1 - float(familiar.mean()))
    print_header("", *NAMES, "mean")
    for kind, shares in rows.items():
        print_row(kind, shares)


if __name__ == "__main__":
    typer.run(main)
