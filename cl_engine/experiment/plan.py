"""An experiment: the variants of a sweep, each on several seeds, between two baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from math import prod
from typing import Self

from cl_engine.errors import EngineError, SettingsError
from cl_engine.evaluation.vocabulary import Vocabulary
from cl_engine.experiment.run import Record
from cl_engine.experiment.runs import Progress, Runner
from cl_engine.experiment.stream import Question, Stream
from cl_engine.experiment.summary import Json, summarise
from cl_engine.settings import Settings

FORMAT = 1
BASELINES = "naive", "cumulative"
MOST_VARIANTS = 200
MOST_CLASSES = 1000
MOST_PERIODS = 200  # The matrix and the time to fill it grow with the square.


@dataclass(frozen=True)
class Plan:
    variants: Mapping[str, Settings]  # By name.
    seeds: int
    baselines: Mapping[str, Settings]

    @classmethod
    def of(cls, preset: str, sweep: Mapping[str, Sequence[object]], seeds: int = 1, *, baselines: bool = True) -> Self:
        """Every combination of the values in `sweep`. Raises `SettingsError` if any is impossible.

        The baselines are the first variant under another strategy, on its first seed and without tuning. An experiment
        whose subject is itself one baseline has none.
        """
        if (count := prod(map(len, sweep.values()))) > MOST_VARIANTS:
            raise SettingsError(f"The sweep has {count} combinations. Split it into parts of at most {MOST_VARIANTS}.")
        variants = {}
        for values in product(*sweep.values()):
            changes = dict(zip(sweep, values, strict=True))
            settings = Settings.of(preset, changes)
            name = ", ".join(f"{key}={value}" for key, value in changes.items() if len(sweep[key]) > 1)
            variants[name or settings.strategy] = settings
        first = next(iter(variants.values()))
        wanted = BASELINES if baselines and first.strategy not in BASELINES else ()
        untuned = first.changed({"tuning.enabled": False})
        return cls(variants, seeds, {name: untuned.changed({"strategy": name}) for name in wanted})

    @property
    def first(self) -> Settings:
        return next(iter(self.variants.values()))

    def carry_out(self, runner: Runner, processes: int = 1, progress: Progress = lambda name, steps: int) -> Json:
        """The content of result.json."""
        self._check(runner.stream)
        seeded = [
            settings.changed({"seed": settings.seed + step})
            for settings in self.variants.values()
            for step in range(self.seeds)
        ]
        runs = [*seeded, *self.baselines.values()]
        records = runner.records(runs, processes, progress)
        results = {
            each.key: self._result(runner, each, [record.further.get(each.key, record) for record in records])
            for each in runner.stream.questions
        }
        first = next(iter(results.values()))
        return first | {"questions": results} if runner.stream.has_form else first

    def _result(self, runner: Runner, question: Question, records: Sequence[Record]) -> Json:
        """`records` are each variant's on each seed, then the baselines'."""
        seeded = len(self.variants) * self.seeds
        baselines = dict(zip(self.baselines, records[seeded:], strict=True))
        joint = baselines.get("cumulative")
        variants = [
            {"name": name, "preset": settings.preset, "settings": settings.flat()}
            | summarise(records[start : start + self.seeds], joint)
            for start, (name, settings) in zip(range(0, seeded, self.seeds), self.variants.items(), strict=True)
        ]
        return {
            "format": FORMAT,
            "final": variants[0]["final"],
            "seeds": self.seeds,
            "protocol": asdict(runner.protocol),
            "stream": _describe(runner.stream, question),
            "variants": variants,
            "baselines": [{"name": name} | summarise([record], joint) for name, record in baselines.items()],
        }

    def _check(self, stream: Stream) -> None:
        if not stream.train:
            raise EngineError("There is nothing to learn from: every row is a test row.")
        if not (first := stream.questions[0]).train:
            raise EngineError(f"No training row answers the first question, {first.key!r}. Check its column.")
        for question in stream.questions:
            if (count := len(question.classes)) > MOST_CLASSES:
                subject = f"The question {question.key!r}" if stream.has_form else "The stream"
                flag = "--answer" if stream.has_form else "--label-column"
                raise EngineError(f"{subject} has {count:,} classes; the limit is {MOST_CLASSES:,}. Check {flag}.")
        for settings, (key, kind) in product([*self.variants.values(), *self.baselines.values()], stream.kinds.items()):
            settings.check_kind(key, kind.name)
        if len(stream.periods) > MOST_PERIODS:
            raise EngineError(
                f"The stream has {len(stream.periods):,} periods; the limit is {MOST_PERIODS}. Try --set period=year."
            )
        has_vectors = stream.train[0].vector is not None
        for settings in self.variants.values():
            if settings.features == "vectors" and not has_vectors:
                raise SettingsError("features=vectors is for images. For texts choose encoder, ngrams or fasttext.")
            if settings.features != "vectors" and not any(example.text for example in stream.train):
                raise SettingsError(f"features={settings.features} needs texts. For images choose --preset images.")


def _describe(stream: Stream, question: Question) -> Json:
    vocabulary, train, test = Vocabulary(), question.train, question.test
    for example, _ in stream.answered(stream.train, question.key):
        vocabulary.add(example.period, example.text)
    periods = [
        {"period": period, "train": train[period], "test": test[period], "new_tokens": share}
        for period, share in vocabulary.new_shares(question.periods).items()
    ]
    described = {"train": train.total(), "test": test.total(), "classes": question.classes, "periods": periods}
    return described | {"kind": stream.kinds[question.key].name} if stream.has_form else described
