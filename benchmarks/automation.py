"""Streams replayed as reports. The true label stands in for the officer, on those that reach the inbox alone.

It runs the engine and the service's thresholds without a database. `automation_service` runs a real server.

python -m benchmarks.automation DATA
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from app.automation.thresholds import CHECKED, MEMORY
from app.automation.watches import Evidence
from app.labels.rules import ALWAYS_TRAINED, is_held_out
from benchmarks.accuracy import embedded
from benchmarks.scoring import print_cells, print_header
from benchmarks.streams import read_stream
from cl_engine import Example, Settings
from cl_engine.classifier import Classifier
from cl_engine.examples import featurize
from cl_engine.experiment.held_out import HeldOutSet
from cl_engine.experiment.stream import Stream
from cl_engine.features.encoder import Encoder
from cl_engine.training import Training

AUDIT_SHARE, HOLDOUT = 0.1, 0.1
AT_ONCE = 10  # Reports that arrive together, and labels in an update.
ENOUGH = 200  # Automatic decisions of a class, from which its precision is judged.

# For each stream: the wanted precisions, of all classes alike or of the named one and the rest.
WANTED: dict[str, list[dict[str, float]]] = {
    "edos": [{"sexist": 0.75, "": 0.9}, {"sexist": 0.85, "": 0.95}, {"sexist": 0.9, "": 0.97}],
    "germeval2018": [{"": 0.8}, {"": 0.9}, {"": 0.95}],
    "news": [{"": 0.8}, {"": 0.9}, {"": 0.95}],
    "banking77": [{"": 0.8}, {"": 0.9}, {"": 0.95}],
}


def for_each_class(stream: Stream, wanted: Mapping[str, float]) -> dict[str, float]:
    return {name: wanted.get(name, wanted[""]) for name in sorted({each.label or "" for each in stream.train})}


def in_random_order(stream: Stream, seed: int) -> list[Example]:
    """The periods keep their order, and each is shuffled."""
    periods, lot = list(dict.fromkeys(each.period for each in stream.train)), random.Random(seed)
    return sorted(stream.train, key=lambda each: (periods.index(each.period), lot.random()))


@dataclass
class Outcome:
    reports: int = 0
    automatic: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)
    f1: float = 0.0

    @property
    def share(self) -> float:
        return self.automatic.total() / self.reports

    def precision(self, name: str) -> float:
        return self.right[name] / self.automatic[name]

    @property
    def wrong(self) -> int:
        return self.automatic.total() - self.right.total()

    def by_class(self) -> str:
        """Each class's share of all reports, and its precision."""
        counts = self.automatic.most_common()
        return "; ".join(f"{name} {count / self.reports:.1%} at {self.precision(name):.3f}" for name, count in counts)


class Office:
    def __init__(
        self, settings: Settings, wanted: Mapping[str, float], size: int, encoder: Encoder | None = None
    ) -> None:
        self.training, self.outcome = Training(Classifier(settings, encoder)), Outcome()
        self._lot, self._wanted = random.Random(settings.seed), wanted
        self._ids = {name: id for id, name in enumerate(wanted)}
        self._predictions, self._audits = np.zeros((2, size), CHECKED)
        self._predicted = self._audited = self._cases = 0
        self._unlearned: list[tuple[int, Example]] = []
        self._thresholds: dict[str, float] = {}

    def receive(self, reports: Sequence[Example]) -> None:
        head = self.training.classifier.first
        features = featurize(self.training.classifier.featurizer, reports)
        self.outcome.reports += len(reports)
        familiar = head.model.are_familiar(features)
        for report, answer, is_familiar in zip(reports, head.answers(features), familiar, strict=True):
            name, confidence = answer.label or "", answer.confidence or 0
            if not (is_familiar and confidence >= self._thresholds.get(name, np.inf)):
                self.review(report)
            elif self._lot.random() < AUDIT_SHARE:
                self.review(replace(report, weight=1 / AUDIT_SHARE))
                self._audits[self._audited] = self._cases, self._ids[name], confidence, name == report.label, 1
                self._audited += 1
            else:
                self.outcome.automatic[name] += 1
                self.outcome.right[name] += name == report.label

    def review(self, example: Example) -> None:
        self._cases += 1
        if self._cases <= ALWAYS_TRAINED or not is_held_out(example.text, HOLDOUT):
            self._unlearned.append((self._cases, example))
        if self._cases % AT_ONCE == 0:
            self._learn()

    def _learn(self) -> None:
        guesses = self.training.update([example for _, example in self._unlearned])
        for (case, example), own in zip(self._unlearned, guesses, strict=True):
            for [name], confidence in own.values() if self._wanted else ():
                row = case, self._ids[name], confidence, name == example.label, example.weight
                self._predictions[self._predicted] = row
                self._predicted += 1
        self._unlearned = []
        wanted = {self._ids[name]: precision for name, precision in self._wanted.items()}
        evidence = Evidence(self._predictions[: self._predicted][-MEMORY:], self._audits[: self._audited], wanted)
        found = {name: evidence.of(id).threshold(wanted[id]) for name, id in self._ids.items()}
        self._thresholds = {name: threshold.confidence for name, threshold in found.items() if threshold}


def replay(stream: Stream, settings: Settings, wanted: Mapping[str, float]) -> Outcome:
    office, reports = Office(settings, wanted, len(stream.train)), in_random_order(stream, settings.seed)
    for start in range(0, len(reports), AT_ONCE):
        office.receive(reports[start : start + AT_ONCE])
    office.outcome.f1 = HeldOutSet(stream, office.training.classifier).macro_f1(stream.questions[0]) or 0
    return office.outcome


def main(
    data: Path,
    preset: str = "balanced",
    seeds: int = 3,
    names: Annotated[list[str] | None, typer.Option("--stream")] = None,
) -> None:
    print_header(
        "stream", "wanted", "automatic", "right", "macro-F1", "less than reviewing all", "worst margin", "by class"
    )
    for name in names or WANTED:
        stream = embedded(read_stream(data, name), Settings.of(preset))
        runs = [Settings.of(preset, {"seed": seed}) for seed in range(seeds)]
        reviewed = np.array([replay(stream, settings, {}).f1 for settings in runs])
        for choice in WANTED[name]:
            wanted = for_each_class(stream, choice)
            outcomes = [replay(stream, settings, wanted) for settings in runs]
            print_cells(name, ", ".join(map(str, choice.values())), *cells(outcomes, wanted, reviewed))


def cells(outcomes: Sequence[Outcome], wanted: Mapping[str, float], reviewed: np.ndarray) -> list[str]:
    """The worst margin is the least that a class with enough decisions in one run lies above its wanted precision."""
    pooled = Outcome(
        *(sum(parts[1:], parts[0]) for parts in zip(*(vars(each).values() for each in outcomes), strict=True))
    )
    shares, losses = [each.share for each in outcomes], reviewed - [each.f1 for each in outcomes]
    margins = [
        each.precision(name) - wanted[name] for each in outcomes for name in wanted if each.automatic[name] >= ENOUGH
    ]
    return [
        f"{pooled.share:.1%} ({min(shares):.1%} to {max(shares):.1%})",
        f"{pooled.right.total() / pooled.automatic.total():.3f}" if pooled.automatic else "–",
        f"{pooled.f1 / len(outcomes):.3f}",
        f"{losses.mean():.3f} (at most {losses.max():.3f})",
        f"{min(margins):+.3f}" if margins else "–",
        pooled.by_class(),
    ]


if __name__ == "__main__":
    typer.run(main)
