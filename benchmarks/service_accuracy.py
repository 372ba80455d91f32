"""Macro-F1 through HTTP with default settings: python -m benchmarks.service_accuracy DATA [--cached]"""

from pathlib import Path
from typing import Annotated

import typer
from sklearn.metrics import f1_score

from benchmarks.served import LONGEST_WAIT_SECONDS, scores_of, served
from benchmarks.streams import read_rows


def germeval(data: Path, preset: str, cached: bool) -> None:
    """As an office would: labels without a split, so a tenth is held out; then the official test set to /predict."""
    rows = read_rows(data, "germeval2018")
    train = [{"id": row["id"], "text": row["text"], "label": row["label"]} for row in rows if row["split"] == "train"]
    test = [row for row in rows if row["split"] == "test"]
    texts = [row["text"] for row in test]
    with served(preset, encoded=[row["text"] for row in train] if cached else []) as server:
        server.client.label(train)
        metrics = server.client.settled(LONGEST_WAIT_SECONDS, flush=True)
        scores = scores_of(server.client, texts)
        f1 = f1_score(
            [row["label"] for row in test], [max(each, key=each.__getitem__) for each in scores], average="macro"
        )
        server.stop()
        same = server.start().client.scores(texts[:100]) == scores[:100]
    print(f"germeval2018 {preset}: {f1:.3f} on the test set, {metrics['macro_f1']:.3f} in /metrics on", end=" ")
    print(f"{metrics['labels']['held_out']} held-out labels; the same scores after a restart: {same}", flush=True)


def with_official_split(data: Path, name: str, preset: str, strategy: str, cached: bool) -> None:
    """Every row sent with its split, so that /metrics scores the official test rows."""
    rows = read_rows(data, name)
    with served(
        preset, f"--set=strategy={strategy}", encoded=[row["text"] for row in rows] if cached else []
    ) as server:
        server.client.label(rows)
        metrics = server.client.settled(LONGEST_WAIT_SECONDS, flush=True)
    forgetting = "" if metrics["forgetting"] is None else f", forgetting {metrics['forgetting']:.3f}"
    print(f"{name} {preset} {strategy}, official split: {metrics['macro_f1']:.3f}{forgetting}", flush=True)


def main(
    data: Path, cached: Annotated[bool, typer.Option(help="Reuse the labels' embeddings in runs/.")] = False
) -> None:
    for preset in "fast", "balanced":
        germeval(data, preset, cached)
        with_official_split(data, "germeval2018", preset, "replay", cached)
        for strategy in "replay", "naive":
            with_official_split(data, "banking77", preset, strategy, cached)


if __name__ == "__main__":
    typer.run(main)
