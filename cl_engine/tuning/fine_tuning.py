"""Fine-tuning a published encoder on all questions at once, in steps that can be saved and resumed.

Each question gets a linear layer on the mean of the top tuned layer's states. Those layers are thrown away afterwards:
the learner's discriminant scores the tuned embedding as well as they do, and goes on learning new labels and classes.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from cl_engine.checkpoint import State
from cl_engine.errors import DivergedError
from cl_engine.examples import LABEL, Example, Given, Targets, stacked
from cl_engine.features.bert import Architecture, fused
from cl_engine.features.encoder import PublishedEncoder, Window, packs
from cl_engine.kinds import Kind, kind_of
from cl_engine.settings import Settings
from cl_engine.tuning.encoder import TunedEncoder

RECIPE = 1  # Changes with anything here that changes the result, so that no earlier saved step is resumed.
BATCH = 32
PACK = 1024  # Tokens per forward pass on a CPU, which bounds the memory that a batch of long texts takes.
WARM_UP = 0.1  # The share of the steps over which the rate rises. It then falls to zero.
DROPOUT = 0.1
WEIGHT_DECAY = 0.01
REFERENCE_WIDTH = 384  # `tuning.rate` is for an encoder of this width. A wider one needs a lower rate.
HEAD_RATE = 20  # Times the encoder's, since the questions' layers start from zero.
KEPT = 0.8  # The share of each weight's change that the result keeps. All of it fits the labels too closely.
PRIOR = 0.65  # How much of the classes' log-frequencies the loss is told, so that the encoder need not learn them.


def tuned_layers(architecture: Architecture) -> range:
    """The upper two thirds, counted from 0. The word embeddings stay frozen, since tuning them memorises the labels."""
    return range(architecture.depth // 3, architecture.depth)


class _Question(NamedTuple):
    kind: Kind
    rows: NDArray[np.int64]  # For each example, its row of `targets`, or -1 if it has no answer.
    targets: Targets
    offsets: Tensor


class FineTuning:
    """Equal settings and examples give an equal encoder on one platform, whether or not it was resumed on the way."""

    def __init__(self, settings: Settings, published: PublishedEncoder, examples: Sequence[Example]) -> None:
        """The examples have distinct ids."""
        self._settings, self._published, self._examples = settings, published, examples
        self._device, architecture = published.bert.device, published.bert.architecture
        self._mixed = self._device != "cpu" and torch.cuda.is_bf16_supported(including_emulation=False)
        self._steps_per_pass = math.ceil(len(examples) / BATCH)
        self.steps, self.done = settings.tuning.passes * self._steps_per_pass, 0

        self._layers = {name: each.to(self._device, copy=True).requires_grad_() for name, each in self._start().items()}
        self._bert = published.bert.with_layers(self._layers)
        keys = dict.fromkeys(key for example in examples for key in example.given(LABEL))
        questions = (self._question([example.given(LABEL).get(key) for example in examples]) for key in keys)
        self._questions = [question for question in questions if len(question.offsets)]
        shapes = [(len(question.offsets), architecture.width + 1) for question in self._questions]
        self._heads = [torch.zeros(shape, device=self._device, requires_grad=True) for shape in shapes]
        self._parameters = [*self._layers.values(), *self._heads]
        groups = [{"params": list(self._layers.values())}, {"params": self._heads}]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)

        recipe = RECIPE, settings.seed, settings.tuning.passes, settings.tuning.rate, published.version
        digest = hashlib.sha256(json.dumps([recipe, [example.text for example in examples]]).encode())
        for question in self._questions:
            digest.update(question.rows.tobytes() + question.targets.tobytes())
        self.digest = digest.hexdigest()  # Of all that the result depends on.

    def step(self) -> None:
        """Learn one batch. Raises `DivergedError` if the weights would no longer be finite."""
        number, start = divmod(self.done, self._steps_per_pass)
        order = np.random.default_rng([self._settings.seed, 0, number]).permutation(len(self._examples))
        random = np.random.default_rng([self._settings.seed, 1, self.done])
        generator = torch.Generator(self._device).manual_seed(int(random.integers(2**63)))
        rows = order[start * BATCH : (start + 1) * BATCH].tolist()
        # Of a long text, each pass reads one window.
        choices = (self._published.windows(self._examples[row].text) for row in rows)
        windows = zip(rows, (each[random.integers(len(each))] for each in choices), strict=True)
        for pack in packs(windows, PACK if self._device == "cpu" else BATCH * PACK):
            (self._loss(pack, generator) / len(rows)).backward()
        if not torch.nn.utils.clip_grad_norm_(self._parameters, 1.0).isfinite():
            raise _diverged()
        for group, factor in zip(self._optimiser.param_groups, (1, HEAD_RATE), strict=True):
            group["lr"] = factor * self._rate()
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.done += 1

    def result(self) -> TunedEncoder:
        """In half precision, which halves what is stored."""
        moved = ((name, start.lerp(self._layers[name].detach().cpu(), KEPT)) for name, start in self._start().items())
        weights = {name: each.half().numpy() for name, each in moved}
        if not all(np.isfinite(each).all() for each in weights.values()):
            raise _diverged()
        return TunedEncoder(self._published, weights, [example.id for example in self._examples if example.id])

    def state(self) -> State:
        """The arrays may be views that the next `step` changes."""
        moments = self._optimiser.state_dict()["state"] if self.done < self.steps else {}
        parameters = [
            {name: each.detach().cpu().numpy() for name, each in {"value": value, **moments.get(place, {})}.items()}
            for place, value in enumerate(self._parameters)
        ]
        return {"digest": self.digest, "done": self.done, "parameters": parameters}

    def resume(self, state: State) -> None:
        """Go on from that state, unless it is of another tuning."""
        if state["digest"] != self.digest:
            return
        moments = [{name: torch.tensor(array) for name, array in each.items()} for each in state["parameters"]]
        for parameter, own in zip(self._parameters, moments, strict=True):
            parameter.detach().copy_(own.pop("value"))
        stepped = {place: own for place, own in enumerate(moments) if own}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": stepped})
        self.done = state["done"]

    def _start(self) -> dict[str, Tensor]:
        return fused(self._published.files.weights(tuned_layers(self._published.bert.architecture)))

    def _question(self, answers: Sequence[Given | None]) -> _Question:
        given, classes = [answer for answer in answers if answer is not None], list[str]()
        kind, answered = kind_of(given[0] if given else ""), np.array([answer is not None for answer in answers])
        targets = stacked([kind.target(answer, classes) for answer in given])
        offsets = torch.tensor(PRIOR * kind.prior(targets), dtype=torch.float32, device=self._device)
        return _Question(kind, np.where(answered, answered.cumsum() - 1, -1), targets, offsets)

    def _loss(self, pack: Sequence[tuple[int, Window]], generator: torch.Generator) -> Tensor:
        """Summed over the texts and the questions that they answer."""
        rows, windows = zip(*pack, strict=True)
        with torch.autocast(torch.device(self._device).type, torch.bfloat16, enabled=self._mixed):
            *_, state = self._bert.states(windows, partial(_dropout, generator))
        means = torch.stack([each.mean(dim=0) for each in state.float().split([len(window) for window in windows])])
        loss = 0 * means.sum()  # A pack may have no answer that names a class.
        for question, head in zip(self._questions, self._heads, strict=True):
            own = question.rows[list(rows)]
            if len(answered := np.flatnonzero(own >= 0)):
                logits = F.linear(means[answered], head[:, 1:], head[:, 0]) + question.offsets
                loss = loss + len(answered) * question.kind.loss(logits, question.targets[own[answered]])
        return loss

    def _rate(self) -> float:
        ratio = REFERENCE_WIDTH / self._bert.architecture.width
        peak = self._settings.tuning.rate * min(ratio, ratio**1.5)
        return peak * min(1, (self.done + 1) / self.steps / WARM_UP, (1 - self.done / self.steps) / (1 - WARM_UP))


def _dropout(generator: torch.Generator, state: Tensor) -> Tensor:
    """Torch's own takes no generator."""
    kept = torch.rand(state.shape, generator=generator, device=state.device) >= DROPOUT
    return state * kept / (1 - DROPOUT)


def _diverged() -> DivergedError:
    return DivergedError(
        "tuning_diverged", "The tuning diverged: its weights are no longer finite.", hint="Lower tuning.rate."
    )
