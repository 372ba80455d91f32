"""Krippendorff's alpha beside NLTK's on the GerMS file, and how often its interval holds the truth.

python -m benchmarks.agreement DATA
"""

import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import typer

from app.metrics.reliability import JudgedCases
from tests.embedded import Embedded
from tests.opinions import drawn, germs_cases, import_germs, nltk_alpha

# The classes' shares, the opinions on each case, and whether the question is of the kind `many`.
OFFICES = {
    "two even classes, 2 opinions": ([0.5, 0.5], 2, False),
    "one class of 10%, 2 opinions": ([0.9, 0.1], 2, False),
    "five uneven classes, 5 opinions": ([0.6, 0.2, 0.1, 0.07, 0.03], 5, False),
    "`many` of four classes, 2 opinions": ([0.3, 0.2, 0.1, 0.05], 2, True),
}
ALPHAS = 0.3, 0.7, 0.95
CASES = 20, 100, 500


def compare(data: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Embedded(f"sqlite:///{folder}/replaydesk.sqlite", trainer=False)) as service,
    ):
        import_germs(service, data)
        seconds = []
        for _ in range(8):
            started = time.perf_counter()
            found = service.get("/agreement").raise_for_status().json()
            seconds.append(time.perf_counter() - started)
    expected = nltk_alpha(germs_cases(data))
    print(f"{found['opinions']:,} opinions on {found['cases']:,} cases; the officers' F1 is {found['macro_f1']:.3f}")
    print(f"alpha {found['alpha']:.12f} {found['alpha_interval']}, NLTK {expected:.12f}")
    print(f"the first request took {seconds[0]:.3f} s, and later ones {np.median(seconds[1:]):.3f} s (median)\n")
    assert abs(found["alpha"] - expected) < 1e-9


def coverage(office: str, alpha: float, cases: int, seeds: int, draws: int) -> float:
    """Among the draws that get an interval."""
    shares, officers, many = OFFICES[office]
    generators = map(np.random.default_rng, range(seeds))
    samples = (drawn(rng, cases, officers, shares, alpha, many=many) for rng in generators for _ in range(draws))
    intervals = filter(None, (JudgedCases(each).alpha().interval for each in samples))
    return float(np.mean([low <= alpha <= high for low, high in intervals]))


def main(data: Path, seeds: int = 3, draws: int = 500) -> None:
    compare(data)
    print("| office | alpha |", " | ".join(f"{cases} cases" for cases in CASES), "|")
    print("|---" * (2 + len(CASES)) + "|")
    for office, alpha in product(OFFICES, ALPHAS):
        shares = (f"{coverage(office, alpha, cases, seeds, draws):.3f}" for cases in CASES)
        print(f"| {office} | {alpha} |", " | ".join(shares), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
