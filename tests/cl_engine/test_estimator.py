import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from cl_engine import EngineError, Example, Learner, ReplayClassifier
from tests.corpus import labels

FRAME = pd.DataFrame(labels(90, ("railway", "garden", "kitchen")), index=range(900, 0, -10))
TEXTS, LABELS = FRAME["text"].tolist(), FRAME["label"].tolist()


def fast(**changes):
    return ReplayClassifier("fast", changes)


def test_importing_the_engine_leaves_scikit_learn_alone():
    code = "import sys, cl_engine; print([name for name in ('sklearn', 'pandas', 'torch') if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_partial_fit_is_the_learner_with_sorted_columns():
    model, learner = fast().partial_fit(TEXTS[:50], LABELS[:50]).partial_fit(TEXTS[50:], LABELS[50:]), Learner("fast")
    learner.learn(map(Example, TEXTS, LABELS))
    assert model.classes_.tolist() == ["garden", "kitchen", "railway"]
    expected = [[each.scores[name] for name in model.classes_] for each in learner.predict(TEXTS * 4)]
    assert model.predict_proba(TEXTS * 4) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    "column",
    [
        FRAME["label"],
        FRAME["label"].astype(pd.CategoricalDtype(["railway", "unused", "kitchen", "garden"])),
        FRAME["label"].map({"railway": 10, "garden": 9, "kitchen": -1}).astype("int16"),
        FRAME["label"].map({"railway": 10, "garden": 9, "kitchen": -1}).astype("Int64"),
        FRAME["label"].map({"railway": 10, "garden": 9, "kitchen": -1}).astype("category"),
        FRAME["label"] == "garden",
        (FRAME["label"] == "garden").astype("boolean"),
        (FRAME["label"] == "garden").astype(object),
    ],
    ids=lambda column: str(column.dtype),
)
def test_labels_come_back_in_their_own_type(column):
    model = fast().fit(FRAME[["text"]], column)
    assert repr(model.classes_.tolist()) == repr(sorted(set(column.tolist())))
    assert repr(model.predict(FRAME["text"]).tolist()) == repr(column.tolist())


def test_it_works_in_a_pipeline_and_in_searches():
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["text"])), fast())
    assert is_classifier(pipeline)
    assert cross_val_score(pipeline, FRAME, FRAME["label"], cv=3).min() > 0.9
    useless = {"linear.bayes": 0, "linear.rate": 1e-9}
    search = GridSearchCV(fast(), {"changes": [useless, {}]}, scoring="neg_log_loss", cv=2, n_jobs=2)
    assert search.fit(FRAME["text"], FRAME["label"]).best_params_ == {"changes": {}}
    assert search.predict(TEXTS).tolist() == LABELS


def test_rows_sorted_by_class_do_not_ruin_fit():
    """With a half-life, the class that came first would have faded by the end."""
    rows = pd.DataFrame(labels(600, ("railway", "garden", "kitchen"))).sort_values("label")
    assert fast(half_life=20).partial_fit(rows["text"], rows["label"]).score(TEXTS, LABELS) < 0.9
    assert fast(half_life=20).fit(rows["text"], rows["label"]).score(TEXTS, LABELS) > 0.95


def test_fit_starts_afresh_and_trains_a_strategy_that_waits_for_a_period():
    used = fast(strategy="cumulative").fit(["one", "two"], [1, 2])
    new = clone(used)
    assert not hasattr(new, "classes_")
    assert (used.fit(TEXTS, LABELS).predict_proba(TEXTS) == new.fit(TEXTS, LABELS).predict_proba(TEXTS)).all()
    assert new.score(TEXTS, LABELS) == 1


def test_classes_may_be_named_ahead_or_come_later():
    model = fast().partial_fit(["roses", "oven"], [5, 7], classes=[7, 5, 6])
    assert model.predict_proba(["roses"])[0, 1] == 0
    with pytest.raises(ValueError, match=r"not in classes: \[1\]"):
        model.partial_fit(["violin"], [1], classes=[5, 6, 7])
    with pytest.raises(ValueError, match="string and number"):
        model.partial_fit(["violin"], ["music"])
    assert model.partial_fit(["violin"], [1]).classes_.tolist() == [1, 5, 6, 7]
    assert model.predict(["violin", "oven"]).tolist() == [1, 7]


def test_a_pickle_goes_on_learning_alike_and_holds_no_encoder(tiny_encoder):
    model = ReplayClassifier(changes={"encoder": str(tiny_encoder)}).fit(TEXTS[:50], LABELS[:50])
    pickled = pickle.dumps(model)
    assert b"tokenizers" not in pickled
    first, second = (each.partial_fit(TEXTS[50:], LABELS[50:]) for each in (model, pickle.loads(pickled)))
    assert (first.predict_proba(TEXTS) == second.predict_proba(TEXTS)).all()


@pytest.mark.parametrize(
    ("texts", "column", "message"),
    [
        ("ab", [0, 1], "a list of texts"),
        (FRAME, LABELS, "a single column"),
        (pd.Series(["a", None]), [0, 1], "at position 1"),
        (["a", "b"], ["x", np.nan], "none may be missing"),
        (["a", "b"], pd.Series([1, None], dtype="Int64"), "none may be missing"),
        (["a", "b"], [0.5, 0.7], "Unknown label type"),
        (["a", "b"], [0], "inconsistent numbers"),
        ([], [], "no texts"),
    ],
)
def test_bad_input_is_refused_and_learns_nothing(texts, column, message):
    with pytest.raises(ValueError, match=message):
        (model := fast()).fit(texts, column)
    with pytest.raises(NotFittedError):
        model.predict(["a"])


def test_an_unknown_setting_is_refused_when_fitting():
    with pytest.raises(EngineError, match="no setting 'sead'"):
        fast(sead=1).fit(TEXTS, LABELS)
