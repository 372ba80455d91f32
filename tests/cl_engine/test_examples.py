import numpy as np
import pandas as pd
import pytest

from cl_engine import EngineError, Example, Learner, Settings


@pytest.mark.parametrize("wrong", [{"label": np.int64(0)}, {"label": None}, {"text": np.nan}, {"id": 7}])
def test_an_example_holds_strings(wrong):
    with pytest.raises(TypeError, match=f"{next(iter(wrong))} must be a string"):
        Example(**{"text": "roses", "label": "garden"} | wrong)


@pytest.mark.parametrize("wrong", [3, np.nan, {"a"}, ["a", 1], {"a": 1}, {1: True}])
def test_an_answer_is_a_class_a_list_or_yes_and_no(wrong):
    with pytest.raises(TypeError, match="The answer to 'tags' must be"):
        Example("roses", answers={"tags": wrong})


@pytest.mark.parametrize("wrong", [{"label": "garden", "answers": {}}, {"answers": ["garden"]}])
def test_an_example_has_a_label_or_answers(wrong):
    with pytest.raises(TypeError, match="either a label, or answers"):
        Example("roses", **wrong)


def test_what_is_not_an_example_is_refused_rather_than_passed_over():
    with pytest.raises(TypeError, match=r"Example\(text, label\)"):
        Learner(Settings.of("fast")).learn([("roses", "garden")])


@pytest.mark.parametrize("wrong", ["roses", {"text": ["roses"]}, pd.DataFrame({"text": ["roses"]}), np.eye(2)])
def test_a_lone_text_or_a_table_is_refused_but_a_column_is_answered(wrong):
    learner = Learner("fast")
    learner.learn([Example("roses", "garden"), Example("oven", "kitchen")])
    with pytest.raises(TypeError, match="a list of texts"):
        learner.predict(wrong)
    assert learner.predict(pd.Series(["oven", "roses"], index=[7, 3])) == learner.predict(["oven", "roses"])


def test_an_empty_cell_among_the_texts_is_named():
    with pytest.raises(TypeError, match="got nan at position 1"):
        Learner("fast").predict(pd.Series(["roses", np.nan]))


def test_a_vector_with_nan_teaches_nothing():
    learner = Learner(Settings.of("images"))
    with pytest.raises(EngineError, match="NaN"):
        learner.learn([Example("", "a", vector=np.array([1, np.nan]))])
    assert learner.classes == ()


def test_a_learner_takes_a_presets_name():
    assert Learner("fast").settings == Settings.of("fast")
    with pytest.raises(EngineError, match="no preset 'quick'"):
        Learner("quick")
    with pytest.raises(TypeError, match="a preset's name"):
        Learner({"preset": "fast"})
