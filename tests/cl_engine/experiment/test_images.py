import gzip
from collections import Counter

import numpy as np
import pytest

from cl_engine import Settings
from cl_engine.errors import SettingsError
from cl_engine.experiment.images import KINDS, image_stream
from cl_engine.experiment.run import Protocol, run

TRAIN_IMAGES = "train-images-idx3-ubyte.gz"


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.astype(np.uint8).tobytes()


@pytest.fixture
def folder(tmp_path):
    """Three classes of a bar from the centre to the right edge. The centre pixel numbers the image."""
    for split, numbers in ("train", np.arange(120)), ("t10k", np.arange(200, 230)):
        images = np.zeros((len(numbers), 15, 15))
        images[:, 7, 8:14], images[:, 7, 7] = 255, numbers
        (tmp_path / f"{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(images)))
        (tmp_path / f"{split}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(numbers % 3)))
    return tmp_path


def numbers(examples):
    return [round(example.vector[7 * 15 + 7] * 255) for example in examples]


def mean_images(examples):
    periods = dict.fromkeys(example.period for example in examples)
    return [np.mean([each.vector for each in examples if each.period == name], axis=0) for name in periods]


def test_disjoint_has_a_task_for_each_class(folder):
    stream = image_stream(folder, "disjoint")
    assert [(each.period, each.label) for each in stream.train] == [
        (f"class {label}", label) for label in "012" for _ in range(30)
    ]
    assert sorted(numbers(stream.test)) == list(range(200, 230))
    for split in stream.train, stream.test:
        assert [str(number % 3) for number in numbers(split)] == [each.label for each in split]


@pytest.mark.parametrize("kind", KINDS)
def test_tasks_fill_whole_updates_with_pixels_from_0_to_1(folder, kind):
    stream = image_stream(folder, kind, update_every=7, size=25)
    assert set(Counter(each.period for each in stream.train).values()) == {21}
    vectors = np.array([each.vector for each in stream.train])
    assert (vectors.dtype, vectors.shape[1], vectors.min(), vectors.max()) == (np.float32, 225, 0, 1)


def test_validation_images_are_training_images_that_no_task_trains_on(folder):
    stream = image_stream(folder, "disjoint", update_every=1, validation=True)
    assert sorted(numbers(stream.train)) == list(range(110))
    assert sorted(numbers(stream.test)) == list(range(110, 120))


def test_rotations_turn_both_sides_of_a_task_alike_by_at_most_a_quarter(folder):
    def angles(examples):
        rows, columns = np.mgrid[-7:8, -7:8].reshape(2, -1)
        return [np.degrees(np.arctan2(-image @ rows, image @ columns)) for image in mean_images(examples)]

    stream = image_stream(folder, "rotations")
    first, *others = angles(stream.train)
    assert first == 0 and len(set(np.round(others))) == 4 and all(0 < each < 90 for each in others)
    assert angles(stream.test) == pytest.approx([first, *others], abs=0.5)


def test_permutations_move_the_pixels_of_both_sides_of_a_task_alike(folder):
    stream = image_stream(folder, "permutations")
    train, test = (
        [tuple(np.flatnonzero(each == 1)) for each in mean_images(split)] for split in (stream.train, stream.test)
    )
    assert train == test and len(set(train)) == 5 and {len(bar) for bar in train} == {6}


def test_the_seed_fixes_the_stream(folder):
    first, again, other = (image_stream(folder, "rotations", seed=seed).digest for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read .*train-images"),
        (b"<html>", "Cannot read .*train-images"),
        (gzip.compress(idx(np.zeros((120, 15, 15))))[:-20], "Cannot read .*train-images"),
        (gzip.compress(idx(np.zeros((120, 15, 15)))[:-1]), "not a whole IDX file"),
        (gzip.compress(idx(np.zeros(120))), "not a whole IDX file"),
        (gzip.compress(b""), "not a whole IDX file"),
        (gzip.compress(idx(np.zeros((7, 15, 15)))), "7 images and 120 labels"),
    ],
    ids=["missing", "not gzip", "cut download", "cut content", "labels", "empty", "too few"],
)
def test_a_bad_file_is_named(folder, content, message):
    (folder / TRAIN_IMAGES).unlink()
    if content is not None:
        (folder / TRAIN_IMAGES).write_bytes(content)
    with pytest.raises(SettingsError, match=message):
        image_stream(folder, "disjoint")


def test_an_unknown_kind_and_a_task_smaller_than_an_update_are_refused(folder):
    with pytest.raises(SettingsError, match="disjoint, rotations, permutations"):
        image_stream(folder, "split")
    with pytest.raises(SettingsError, match="only 5 images"):
        image_stream(folder, "disjoint", size=5)


def test_on_disjoint_mnist_conditional_replay_keeps_the_digits_and_ewc_does_not(shared):
    stream = image_stream(shared / "mnist", "disjoint", size=200, update_every=100, validation=True)
    small = {"update_every": 100, "mlp.hidden": 64, "generator.steps": 30, "ewc.examples": 20, "periodic.passes": 5}
    conditional, ewc = (
        run(Settings.of("images", small | {"strategy": strategy}), stream, Protocol(shots=0)).accuracy[-1]
        for strategy in ("conditional", "ewc")
    )
    assert conditional > 0.65 and ewc < 0.3
