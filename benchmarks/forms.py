"""The presets on the five forms, beside River and an offline SVM: each question's macro-F1.

python -m benchmarks.forms DATA [--validate] [--only NAME]
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.accuracy import embedded, taught
from benchmarks.forms_peers import GRIDS, Choose
from benchmarks.scoring import print_header, print_row
from benchmarks.streams import FORMS, read_form
from cl_engine import Settings
from cl_engine.evaluation.tally import Tally
from cl_engine.examples import chosen_in
from cl_engine.experiment.held_out import HeldOutSet
from cl_engine.experiment.stream import Stream

PRESETS = "fast", "balanced"


def main(
    data: Path,
    only: Annotated[list[str] | None, typer.Option(help="fast, balanced, River or SVM. All, unless given.")] = None,
    seeds: int = 3,
    validate: Annotated[bool, typer.Option(help="Score on a cut of the training rows, to choose settings.")] = False,
) -> None:
    forms = [read_form(data, name) for name in FORMS]
    cuts = [validation(form) for form in forms]
    print_header("validation" if validate else "test", *(key for form in forms for key in form.kinds), "mean")
    for name in only or (*PRESETS, *GRIDS):
        if name in PRESETS:
            scores = [_preset(form, Settings.of(name), seeds) for form in (cuts if validate else forms)]
            print_row(f"`{name}`", np.concatenate(scores))
        else:
            _print_peer(name, cuts, None if validate else forms)


def validation(form: Stream) -> Stream:
    """The form's training rows, with every fourth standing in for the test rows."""
    return replace(form, train=[row for at, row in enumerate(form.train) if at % 4 != 3], test=form.train[3::4])


def _preset(form: Stream, settings: Settings, seeds: int) -> list[float]:
    form = embedded(form, settings)
    runs = (HeldOutSet(form, taught(form, settings.changed({"seed": seed}))) for seed in range(seeds))
    scores: list[float] = np.mean([[run.macro_f1(each) or 0 for each in form.questions] for run in runs], 0).tolist()
    return scores


def _print_peer(name: str, cuts: Sequence[Stream], forms: Sequence[Stream] | None) -> None:
    """For each kind of question, the settings with the best mean on the cuts. Without `forms`, their scores there."""
    scores: dict[str, float] = {}
    chosen = []
    for kind, grid in GRIDS[name].items():
        tried = _scores(grid, cuts, kind)
        best = int(np.mean(list(tried.values()), axis=0).argmax())
        final = _scores([grid[best]], forms, kind) if forms else {key: [row[best]] for key, row in tried.items()}
        scores |= {key: score for key, [score] in final.items()}
        chosen.append(f"{kind}: {', '.join(f'{key}={value}' for key, value in grid[best].keywords.items())}")
    print_row(f"{name} ({'; '.join(chosen)})", [scores[key] for cut in cuts for key in cut.kinds])


def _scores(peers: Sequence[partial[Choose]], forms: Sequence[Stream], kind: str) -> dict[str, list[float]]:
    """Each peer's score on each question of the kind."""
    scores = {}
    for form in forms:
        for key in (key for key, own in form.kinds.items() if own.name == kind):
            train = tuple(
                (example.text, tuple(chosen_in(answer))) for example, answer in form.answered(form.train, key)
            )
            test = list(form.answered(form.test, key))
            texts, answers = tuple(example.text for example, _ in test), [answer for _, answer in test]
            scores[key] = [Tally.of(zip(answers, peer(train)(texts), strict=True)).macro_f1() or 0 for peer in peers]
    return scores


if __name__ == "__main__":
    typer.run(main)
