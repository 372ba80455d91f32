"""The benchmarks of Lesort et al. (2019, section 2.2), from MNIST or FashionMNIST. Each task is a period."""

import gzip
import zlib
from collections.abc import Callable
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional as F

from cl_engine.errors import SettingsError
from cl_engine.examples import Example
from cl_engine.experiment.stream import Stream
from cl_engine.features.base import Floats

KINDS = "disjoint", "rotations", "permutations"
TASKS = 5  # Of rotations and permutations. Disjoint has one for each class.
VALIDATION = 12  # One training image in twelve is set aside: the paper's 5,000 of 60,000.

Bytes = NDArray[np.uint8]
Change = Callable[[Floats], Floats]


def image_stream(
    folder: Path, kind: str, *, update_every: int = 10, size: int | None = None, seed: int = 0, validation: bool = False
) -> Stream:
    """Tasks from the four gzipped IDX files in `folder`, with each image as a vector of pixels from 0 to 1.

    A task has at most `size` training and `size` test images. Its training images fill whole updates, so that no update
    straddles two tasks. `seed` picks the images, their order, the angles and the permutations. With `validation`, the
    test split is the training images that were set aside, for choosing settings.
    """
    if kind not in KINDS:
        raise SettingsError(f"There is no benchmark {kind!r}. Choose from {', '.join(KINDS)}.")
    images, labels = _read_split(folder, "train")
    cut = len(labels) - len(labels) // VALIDATION
    splits = (images[:cut], labels[:cut]), ((images[cut:], labels[cut:]) if validation else _read_split(folder, "t10k"))
    random = np.random.default_rng(seed)
    train: list[Example] = []
    test: list[Example] = []
    for period, classes, change in _tasks(kind, np.unique(labels), images[0].size, random):
        for examples, (images, labels), step in zip((train, test), splits, (update_every, 1), strict=True):
            rows = random.permutation(np.flatnonzero(np.isin(labels, classes)))[:size]
            if len(rows) < step:
                raise SettingsError(f"The task {period!r} has only {len(rows)} images where it needs {step}.")
            rows = rows[: len(rows) - len(rows) % step]
            vectors = change(images[rows] / np.float32(255)).reshape(len(rows), -1)
            pairs = zip(labels[rows], vectors, strict=True)
            examples += [Example("", str(label), period=period, vector=vector) for label, vector in pairs]
    return Stream(train, test)


def _tasks(kind: str, classes: Bytes, pixels: int, random: np.random.Generator) -> list[tuple[str, Bytes, Change]]:
    """Each task's name, its classes, and what it does to the images."""
    if kind == "disjoint":
        return [(f"class {label}", np.array([label]), np.asarray) for label in classes]
    tasks: list[tuple[str, Bytes, Change]] = [("original", classes, np.asarray)]
    for number in range(1, TASKS):
        if kind == "rotations":  # A quarter turn at most, since more would turn a 6 into a 9.
            tasks.append((f"rotation {number}", classes, partial(_rotate, angle=random.uniform(0, np.pi / 2))))
        else:
            tasks.append((f"permutation {number}", classes, partial(_permute, order=random.permutation(pixels))))
    return tasks


def _rotate(images: Floats, angle: float) -> Floats:
    batch = torch.from_numpy(images)[None]  # As the channels of one image, they share one grid.
    turn = torch.tensor([[[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0]]], dtype=torch.float32)
    grid = F.affine_grid(turn, list(batch.shape), align_corners=False)
    return F.grid_sample(batch, grid, align_corners=False)[0].clamp(0, 1).numpy()


def _permute(images: Floats, order: NDArray[np.int64]) -> Floats:
    return images.reshape(len(images), -1).take(order, axis=1)


def _read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    images = _read_idx(folder / f"{split}-images-idx3-ubyte.gz", dimensions=3)
    labels = _read_idx(folder / f"{split}-labels-idx1-ubyte.gz", dimensions=1)
    if len(images) != len(labels) or not len(labels):
        raise SettingsError(f"The {split} files in {folder} hold {len(images)} images and {len(labels)} labels.")
    return images, labels


def _read_idx(path: Path, dimensions: int) -> Bytes:
    """The format: two zero bytes, 8 for unsigned bytes, the number of dimensions, their big-endian sizes, the data."""
    remedy = "Name a folder with the four .gz files of MNIST or FashionMNIST, as they are published."
    try:
        data = gzip.decompress(path.read_bytes())
    except (OSError, EOFError, zlib.error) as error:
        raise SettingsError(f"Cannot read {path} ({error}). {remedy}") from error
    start = 4 + 4 * dimensions
    shape = [int.from_bytes(data[place : place + 4]) for place in range(4, start, 4)]
    if data[:4] != bytes([0, 0, 8, dimensions]) or len(data) != start + prod(shape):
        raise SettingsError(f"{path} is not a whole IDX file of bytes. {remedy}")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)
