"""Automatic decisions on a real server: what the dashboard says against the truth, and a swap of the classes' meaning.

python -m benchmarks.automation_service DATA [--part dashboard] [--part swap]
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from app.labels.rules import ALWAYS_TRAINED, is_held_out
from benchmarks.automation import AUDIT_SHARE, HOLDOUT, Outcome, for_each_class, in_random_order
from benchmarks.scoring import macro_f1, print_cells, print_header
from benchmarks.served import scores_of, served
from benchmarks.streams import read_stream
from cl_engine import Example
from tests.servers import Client, wait_for

EDOS = {"sexist": 0.85, "": 0.95}
RUNS = [
    ("edos", "balanced", EDOS),
    ("germeval2018", "fast", {"": 0.8}),
    ("news", "fast", {"": 0.8}),
    ("banking77", "fast", {"": 0.9}),
]
AT_ONCE, AT_ONCE_AFTER_SWAP = 50, 10
BEFORE_SWAP, AFTER_SWAP = 6000, 1000


class Office:
    """Its officers decide each report as soon as it is queued."""

    def __init__(self, client: Client) -> None:
        self.client, self.outcome, self.had_alert = client, Outcome(), False

    def receive(self, reports: Sequence[Example], at_once: int) -> None:
        for start in range(0, len(reports), at_once):
            self._receive(reports[start : start + at_once])
            wait_for(self._has_learned)

    def f1(self, examples: Sequence[Example]) -> float:
        scores = scores_of(self.client, [each.text for each in examples])
        return macro_f1(examples, [max(each, key=each.__getitem__) for each in scores])

    def _receive(self, reports: Sequence[Example]) -> None:
        items = [{"id": each.id, "text": each.text, "automate": True} for each in reports]
        receipts, queued = self.client.post("/reports", json={"items": items}).raise_for_status().json()["items"], []
        for report, receipt in zip(reports, receipts, strict=True):
            if receipt["status"] == "automatic":
                self.outcome.automatic[receipt["label"]] += 1
                self.outcome.right[receipt["label"]] += receipt["label"] == report.label
            else:
                queued.append({"id": report.id, "text": report.text, "label": report.label, "period": report.period})
        self.outcome.reports += len(reports)
        self.client.label(queued)

    def _has_learned(self) -> bool:
        metrics = self.client.metrics()
        self.had_alert |= metrics["alert"] is not None
        return bool(metrics["labels"]["pending"] < metrics["update_every"])


@contextmanager
def opened(preset: str, wanted: Mapping[str, float], reports: Sequence[Example]) -> Iterator[Office]:
    encoded = [each.text for each in reports] if preset == "balanced" else []
    with served(preset, f"--set=classes={','.join(wanted)}", encoded=encoded) as server:
        server.client.put("/automation", json={"precision": wanted, "audit_share": AUDIT_SHARE}).raise_for_status()
        yield Office(server.client)


def dashboard(data: Path, seeds: int) -> None:
    """The true F1 is on all reports that would be held out if they were reviewed, the automatic ones too."""
    print_header(
        "stream", "seed", "automatic", "right", "audited", "true F1", "dashboard's", "test rows", "alert", "by class"
    )
    for name, preset, choice in RUNS:
        stream = read_stream(data, name)
        for seed in range(seeds):
            reports = in_random_order(stream, seed)
            with opened(preset, for_each_class(stream, choice), reports) as office:
                office.receive(reports, AT_ONCE)
                metrics, outcome = office.client.settled(flush=True), office.outcome
                audited = office.client.get("/automation").json()["recent"]
                true = office.f1([each for each in reports[ALWAYS_TRAINED:] if is_held_out(each.text, HOLDOUT)])
                cells = [
                    f"{name}, {preset}",
                    seed,
                    f"{outcome.share:.1%}",
                    f"{outcome.right.total() / outcome.automatic.total():.3f}",
                    _with_interval(audited["precision"], audited["precision_interval"]),
                    f"{true:.3f}",
                    _with_interval(metrics["macro_f1"], metrics["macro_f1_interval"]),
                    f"{office.f1(stream.test):.3f}",
                    "yes" if office.had_alert or metrics["alert"] else "no",
                    outcome.by_class(),
                ]
            print_cells(*cells)


def swap(data: Path, seeds: int) -> None:
    print_header(
        "seed", "reports until it stopped", "wrong automatic decisions until then", f"within {AFTER_SWAP} reports"
    )
    stream = read_stream(data, "edos")
    wanted = for_each_class(stream, EDOS)
    other = dict(zip(wanted, reversed(wanted), strict=True))
    for seed in range(seeds):
        reports = in_random_order(stream, seed)[: BEFORE_SWAP + AFTER_SWAP]
        later = [replace(each, label=other[each.label or ""]) for each in reports[BEFORE_SWAP:]]
        with opened("balanced", wanted, reports) as office:
            office.receive(reports[:BEFORE_SWAP], AT_ONCE)
            office.outcome = Outcome()
            while later[office.outcome.reports :] and _is_automating(office.client):
                office.receive(later[office.outcome.reports :][:AT_ONCE_AFTER_SWAP], AT_ONCE_AFTER_SWAP)
            count, wrong = office.outcome.reports, office.outcome.wrong
            office.receive(later[count:], AT_ONCE)
        print_cells(seed, count, wrong, office.outcome.wrong)


def _is_automating(client: Client) -> bool:
    return any(each["state"] == "automatic" for each in client.get("/automation").json()["classes"].values())


def _with_interval(value: float, interval: Sequence[float]) -> str:
    return f"{value:.3f} ({interval[0]:.3f} to {interval[1]:.3f})"


def main(data: Path, seeds: int = 3, parts: Annotated[list[str] | None, typer.Option("--part")] = None) -> None:
    for part in dashboard, swap:
        if not parts or part.__name__ in parts:
            part(data, seeds)


if __name__ == "__main__":
    typer.run(main)
