"""result.json as one HTML page that needs no network and runs no script."""

from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cl_engine.experiment import charts
from cl_engine.experiment.charts import Chart, Series, line_chart
from cl_engine.experiment.summary import WINDOW, Json

_COLOURS = 8

# By their key in `final`: the name and the meaning.
MEASURES = {
    "macro_f1": ("Macro-F1", "On all test rows, at the end."),
    "forgetting": ("Forgetting", "An earlier period's best F1 from its own end on, minus its last. Lower is better."),
    "bwt": ("Backward transfer", "An earlier period's last F1, minus that at its own end."),
    "class_range": ("Class range", "The best class's F1 minus the worst's. Lower is better."),
    "accuracy": ("Accuracy", "On all test rows, at the end."),
    "first_accuracy": ("Accuracy, first period", "On the first period's test rows, at the end."),
    "prequential_f1": ("Prequential F1", "Each training label, predicted just before it was learned."),
    "acc": ("ACC", "The mean of the periods' last F1."),
    "aia": ("AIA", "The mean of ACC over all period ends."),
    "lca": ("LCA", "The mean F1 on a period over its first updates."),
    "forgetting_all_rows": ("Forgetting, all rows", "With the best F1 taken from before the period, too."),
    "windowed_forgetting": ("Windowed forgetting", f"An earlier period's largest fall within {WINDOW} evaluations."),
    "worst_case": ("Worst case", "An earlier period's lowest F1 from its own end on."),
    "fwt": ("Forward transfer", "F1 on a period just before it was learned, minus chance."),
    "relative_performance": ("Relative performance", "A period's F1 at its end, over that of cumulative training."),
    "intransigence": ("Intransigence", "How far the last period falls short of cumulative training."),
    "model_size": ("Model size efficiency", "1 if the model never grew."),
    "sample_storage": ("Storage efficiency", "1 if no example was kept."),
    "compute_efficiency": ("Compute efficiency", "1 if learning cost no more than one step on each example."),
}

# By their key in `curves`: the title and the caption.
_CURVES = {
    "macro_f1": ("F1 over periods", "Macro-F1 on the test rows of the periods so far."),
    "class_range": ("Range between classes", "The best class's F1 minus the worst's. Lower is better."),
    "forgetting": ("Forgetting", "How far earlier periods are below their best F1. Lower is better."),
    "bwt": ("Backward transfer", "How much earlier periods have gained since their own end."),
    "accuracy": ("Accuracy on all periods", "On all test rows, those of later periods included."),
    "first_accuracy": ("Accuracy on the first period", "What is left of the first thing learned."),
}


def render(result: Json, title: str) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("report.html").render(
        title=title,
        result=result,
        parts=[_part(key, each) for key, each in result.get("questions", {None: result}).items()],
        measures=MEASURES,
        frame=charts,
    )


def _part(key: str | None, result: Json) -> Json:
    """What the page shows of one question. Without a form it has no key."""
    learners = [each | {"style": f"c{number % _COLOURS}"} for number, each in enumerate(result["variants"])]
    learners += [each | {"style": each["name"]} for each in result["baselines"]]
    drawn = list(filter(None, _charts(result, learners)))
    return {"key": key, "stream": result["stream"], "learners": learners, "charts": drawn}


def _charts(result: Json, learners: Sequence[Json]) -> list[Chart | None]:
    first, stream = learners[0], result["stream"]
    trained = [each for each in stream["periods"] if each["train"]]

    def over_periods(title: str, caption: str, series: Sequence[Series]) -> Chart | None:
        return line_chart(title, caption, "period", [each["period"] for each in trained], series)

    # The cumulative baseline learns only at a period's end, so it is no bound for what happens within one.
    online = [each for each in learners if each["style"] != "cumulative"]
    by_class = enumerate(zip(stream["classes"], zip(*first["class_f1"], strict=True), strict=True))
    classes = [Series(name, f"c{number}", scores) for number, (name, scores) in by_class]
    continual = [_series(each, "continual_f1")._replace(at=each["labels"]) for each in online]
    return [
        *(over_periods(*words, [_series(each, "curves", key) for each in learners]) for key, words in _CURVES.items()),
        over_periods(*MEASURES["prequential_f1"], [_series(each, "curves", "prequential_f1") for each in online]),
        over_periods(
            "F1 by class",
            f"Of {first['name']}, on the test rows of the periods so far.",
            classes if len(classes) <= _COLOURS else [],
        ),
        line_chart(
            "F1 over labels",
            "Macro-F1 on the periods so far, at every evaluation.",
            "labels learned",
            [f"{count:,}" for count in range(stream["train"] + 1)],
            continual if result["protocol"]["every"] else [],
        ),
        line_chart(
            "Learning curve",
            "F1 on a period after its first updates, as a mean over the periods.",
            "updates",
            [str(count) for count in range(len(first["learning_curve"]))],
            [_series(each, "learning_curve") for each in online],
        ),
        over_periods(
            "New tokens",
            "The share of a period's tokens that no earlier one had.",
            [Series("new tokens", "c0", [each["new_tokens"] for each in trained])],
        ),
    ]


def _series(learner: Json, *keys: str) -> Series:
    def follow(figures: Any) -> Any:
        return reduce(getitem, keys, figures)

    return Series(learner["name"], learner["style"], follow(learner), follow(learner["spread"]))
