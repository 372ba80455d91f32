"""The presets beside SetFit and adaptive-classifier, all on the default encoder, after a stream's first labels.

python -m benchmarks.tuning_peers DATA [--only NAME]...
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import torch
import typer
from adaptive_classifier import AdaptiveClassifier
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.scoring import macro_f1, print_cells, print_header
from benchmarks.streams import labels_of, read_stream
from cl_engine import Example, Learner
from cl_engine.settings import ENCODER

Predict = Callable[[list[str]], list[str | None]]

NAME = ENCODER.partition("@")[0]
LABELS = 100, 2000
# The 20 rounds of pairs of SetFit's paper, at 100 labels. Its default, all pairs, would take days at 2,000.
SETFIT_STEPS = 250


def preset(name: str, examples: Sequence[Example]) -> Predict:
    learner = Learner(name)
    learner.learn(examples)
    if learner.settings.tuning.enabled and len(examples) >= learner.settings.tuning.least:
        learner.tune()
    return lambda texts: [each.label for each in learner.predict(texts)]


def setfit(examples: Sequence[Example]) -> Predict:
    model = SetFitModel.from_pretrained(NAME)
    rows = Dataset.from_dict({"text": [each.text for each in examples], "label": labels_of(examples)})
    with TemporaryDirectory() as folder:
        quiet = {"output_dir": folder, "save_strategy": "no", "report_to": "none", "show_progress_bar": False}
        Trainer(model, TrainingArguments(num_iterations=20, max_steps=SETFIT_STEPS, **quiet), rows).train()
    return lambda texts: list(map(str, model.predict(texts)))


def adaptive_classifier(examples: Sequence[Example]) -> Predict:
    model = AdaptiveClassifier(NAME, use_onnx=False)
    model.add_examples([each.text for each in examples], labels_of(examples))
    return lambda texts: [scores[0][0] for scores in model.predict_batch(texts)]


CONTENDERS: dict[str, Callable[[Sequence[Example]], Predict]] = {
    **{name: partial(preset, name) for name in ("fast", "balanced", "accurate")},
    "adaptive-classifier": adaptive_classifier,
    "SetFit": setfit,
}


def main(data: Path, only: Annotated[list[str] | None, typer.Option(help=", ".join(CONTENDERS))] = None) -> None:
    torch.set_num_threads(1)
    stream = read_stream(data, "germeval2018")
    print_header("", *(f"{figure} after {count:,} labels" for count in LABELS for figure in ("F1", "seconds")))
    for name in only or CONTENDERS:
        cells = []
        for count in LABELS:
            started, predict = time.process_time(), CONTENDERS[name](stream.train[:count])
            seconds = time.process_time() - started
            cells += [f"{macro_f1(stream.test, predict([each.text for each in stream.test])):.3f}", f"{seconds:,.0f}"]
        print_cells(name, *cells)


if __name__ == "__main__":
    typer.run(main)
