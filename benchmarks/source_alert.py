"""Whom the alert about a source names, and how soon; and whether its remedy leaves a trace.

The first table is from real servers. The second runs the engine and the service's test without a database. It gives the
wrong labels until their officer is named, and for each honest course the runs that name somebody and the highest score.

python -m benchmarks.source_alert DATA
"""

import copy
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from app.labels.rules import ALWAYS_TRAINED, is_held_out
from app.training.contradictions import FEWEST, THRESHOLD, Mark, Observation, SourceEvidence, SourceWatch
from app.versions.source_alert import LabelSource
from benchmarks.accuracy import embedded
from benchmarks.automation import AT_ONCE, HOLDOUT, in_random_order
from benchmarks.scoring import print_cells, print_header
from benchmarks.served import served
from benchmarks.streams import NAMES, read_stream
from cl_engine import Example, Settings, checkpoint
from cl_engine.classifier import Classifier
from cl_engine.examples import featurize
from cl_engine.experiment.stream import Stream
from cl_engine.training import Training

ONSETS = 1000, 2000  # The labels that the model has learned when the trouble begins.
GIVEN = 200  # Labels of a source under trial.
POOL = 1500  # Waiting reports, from which an officer may choose.
OFFICERS = [LabelSource(name) for name in "abcd"]
SUSPECT = OFFICERS[0]
IMPORT = LabelSource(import_id=1)
HONEST = "four officers", "most likely rare", "most uncertain", "rare import", "sorted import", "later import"

Given = tuple[LabelSource, Example]


class Office:
    def __init__(self, settings: Settings, classes: Sequence[str]) -> None:
        self.training, self.watch = Training(Classifier(settings)), SourceWatch({}, Counter())
        self.events, self.highest = 0, 0.0  # The highest score that any source has had with enough labels.
        self._ids = {name: id for id, name in enumerate(classes, 1)}

    def fork(self) -> "Office":
        forked = copy.copy(self)
        forked.training = Training.from_state(checkpoint.unpack(self.training.to_bytes(with_features=True)))
        forked.watch, forked.highest = copy.deepcopy(self.watch), 0.0
        return forked

    def probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        classifier = self.training.classifier
        return classifier.first.probabilities(featurize(classifier.featurizer, examples))

    def learn(self, given: Sequence[Given]) -> Iterator[LabelSource | None]:
        """For each label, the source that it has named."""
        for start in range(0, len(given), AT_ONCE):
            update, is_young = given[start : start + AT_ONCE], self.events < ALWAYS_TRAINED
            trained = [each for _, each in update if is_young or not is_held_out(each.text, HOLDOUT)]
            guesses = dict(zip((each.id for each in trained), self.training.update(trained), strict=True))
            for source, example in update:
                yield self._see(source, example, guesses.get(example.id))

    def _see(self, source: LabelSource, example: Example, guesses: dict[str, Any] | None) -> LabelSource | None:
        self.events += 1
        at, chosen = Mark(self.events, None), [self._ids[example.label or ""]]
        answers = [] if guesses is None else [Observation(1, chosen)]
        for [name], confidence in (guesses or {}).values():
            answers = [Observation(1, chosen, self._ids[name], confidence)]
        evidence = self.watch.evidence.setdefault(source, SourceEvidence(at, at))
        is_named = self.watch.see(source, at, answers) is not None
        self.highest = max([self.highest, *(each.score for each in evidence.tallies.values() if each.labels >= FEWEST)])
        return source if is_named else None


class Trial:
    """One stream and seed. Four honest officers label it, and at each onset the other courses branch off."""

    def __init__(self, stream: Stream, settings: Settings) -> None:
        self._lot, examples = random.Random(settings.seed), in_random_order(stream, settings.seed)
        self.delays: dict[str, list[float]] = {"alone": [], "among three": []}
        self.spared: list[int] = []  # Wrong labels before the mark from which the remedy would withdraw.
        self.lost: list[int] = []  # Sound ones after it.
        self.scores: dict[str, list[float]] = {course: [] for course in HONEST}
        office = Office(settings, sorted({each.label or "" for each in examples}))
        dealt: list[Given] = []
        for start in range(0, len(examples), 2 * AT_ONCE):
            if start in ONSETS:
                self._branch(office, dealt, examples[start:])
            dealt += self._deal(office, examples[start : start + 2 * AT_ONCE])
            list(office.learn(dealt[start:]))
        self.scores["four officers"].append(office.highest)

    def _deal(self, office: Office, reports: Sequence[Example]) -> list[Given]:
        """The last officer gets the quarter of which the model is least sure."""
        hardest = np.argsort(office.probabilities(reports).max(axis=1, initial=0))[: len(reports) // 4]
        return [
            (OFFICERS[-1] if place in hardest else self._lot.choice(OFFICERS[:-1]), each)
            for place, each in enumerate(reports)
        ]

    def _branch(self, office: Office, past: Sequence[Given], rest: Sequence[Example]) -> None:
        known = Counter(each.label or "" for _, each in past)
        for course, turns in ("alone", [SUSPECT]), ("among three", OFFICERS):
            dealt = [(turns[place % len(turns)], each) for place, each in enumerate(rest[: GIVEN * len(turns)])]
            given = [(by, wrong(each, known, self._lot) if by == SUSPECT else each) for by, each in dealt]
            self.delays[course].append(self._delay(office.fork(), past, given))
        for course, (source, examples) in _honest_courses(office, known, rest).items():
            forked = office.fork()
            list(forked.learn([(source, each) for each in examples]))
            self.scores[course].append(forked.highest)

    def _delay(self, office: Office, past: Sequence[Given], given: Sequence[Given]) -> float:
        """How many wrong labels it takes. Infinite if nobody is named, or another first."""
        count = 0
        for (source, _), named in zip(given, office.learn(given), strict=True):
            count += source == SUSPECT
            if named == SUSPECT:
                sources = [by for by, _ in (*past, *given)]
                mark = office.watch.evidence[SUSPECT].baseline.event - 1
                self.spared.append(sources[len(past) : mark].count(SUSPECT))
                self.lost.append(sources[mark : len(past)].count(SUSPECT))
            if named:
                return count if named == SUSPECT else np.inf
        return np.inf


def wrong(example: Example, classes: Iterable[str], lot: random.Random) -> Example:
    return replace(example, label=lot.choice([name for name in classes if name != example.label]))


def _honest_courses(
    office: Office, known: Counter[str], rest: Sequence[Example]
) -> dict[str, tuple[LabelSource, Sequence[Example]]]:
    """True labels of texts that are no fair sample. Nobody else labels meanwhile."""
    rarest, pool = known.most_common()[-1][0], rest[:POOL]
    probabilities = office.probabilities(pool)
    likeliest = np.argsort(-probabilities[:, office.training.classifier.first.classes.index(rarest)])
    return {
        "most likely rare": (SUSPECT, [pool[place] for place in likeliest[:GIVEN]]),
        "most uncertain": (SUSPECT, [pool[place] for place in np.argsort(probabilities.max(axis=1))[:GIVEN]]),
        "rare import": (IMPORT, [each for each in rest if each.label == rarest][:GIVEN]),
        "sorted import": (IMPORT, sorted(rest[: 3 * GIVEN], key=lambda each: (known[each.label or ""], each.label))),
        "later import": (IMPORT, rest[-GIVEN:]),
    }


def row_about(trials: Sequence[Trial]) -> list[str]:
    delays = [_spread(delay for each in trials for delay in each.delays[course]) for course in trials[0].delays]
    spared, lost = sum(sum(each.spared) for each in trials), _spread(count for each in trials for count in each.lost)
    scores = [np.concatenate([each.scores[course] for each in trials]) for course in HONEST]
    named = [f"{(each >= THRESHOLD).sum()} of {len(each)} ({each.max():.0f})" for each in scores]
    return [*delays, str(spared), lost, *named]


def _spread(values: Iterable[float]) -> str:
    own = sorted(values) or [np.nan]
    return f"{own[len(own) // 2]:.0f} ({own[0]:.0f} to {own[-1]:.0f})".replace("inf", "never")


def remedy(stream: Stream, preset: str, seed: int) -> list[object]:
    """Four officers take turns, and one begins to invert. The twin gets only the labels that the remedy leaves."""
    lot, onset = random.Random(seed), ONSETS[-1]
    examples = in_random_order(stream, seed)[: onset + 2 * GIVEN]
    classes = dict.fromkeys(each.label or "" for each in examples[:onset])
    bad = {each.id for each in examples[onset::4]}
    rows = [
        {"id": each.id, "text": each.text, "period": each.period, "officer": OFFICERS[place % 4].officer}
        | {"label": (wrong(each, classes, lot) if each.id in bad else each).label}
        for place, each in enumerate(examples)
    ]
    probes = [each.text for each in stream.test[:500]]
    flags = "--set", f"seed={seed}", "--set", "watch_officers=true"
    encoded = [each.text for each in examples] if Settings.of(preset).features != Settings.of("fast").features else []
    with served(preset, *flags, encoded=encoded) as server:
        client = server.client
        for start in range(0, len(rows), 100):
            client.label(rows[start : start + 100])
            alert = client.settled(600)["source_alert"]
        done = client.post(f"/source-alerts/{alert['id']}/remedy").raise_for_status().json()
        metrics, scores = client.settled(600, flush=True), client.scores(probes)
        left = {row["id"] for row in rows if client.get(f"/labels/{row['id']}").json().get("label")}
    with served(preset, *flags, encoded=encoded) as server:
        server.client.label([row for row in rows if row["id"] in left])
        twin, twins_scores = server.client.settled(600, flush=True), server.client.scores(probes)
    are_equal = scores == twins_scores and all(metrics[name] == twin[name] for name in ("macro_f1", "confusion"))
    return [alert["officer"] == SUSPECT.officer, len(bad), done["labels"], len(bad & left), are_equal]


def main(
    data: Path,
    preset: str = "balanced",
    seeds: int = 3,
    first_seed: int = 0,
    names: Annotated[list[str] | None, typer.Option("--stream")] = None,
    served_stream: Annotated[str, typer.Option(help="For the remedy. Empty leaves that out.")] = "edos",
) -> None:
    runs = [Settings.of(preset, {"seed": seed}) for seed in range(first_seed, first_seed + seeds)]
    if served_stream:
        print_header("seed", "named rightly", "wrong labels", "withdrawn", "wrong ones left", "scores equal the twin's")
        for settings in runs:
            cells = remedy(read_stream(data, served_stream), preset, settings.seed)
            print_cells(settings.seed, *cells)
        print()
    print_header("stream", "alone", "among three", "wrong labels spared", "sound labels withdrawn", *HONEST)
    for name in names or NAMES:
        stream = embedded(read_stream(data, name), runs[0])
        print_cells(name, *row_about([Trial(stream, settings) for settings in runs]))


if __name__ == "__main__":
    typer.run(main)
