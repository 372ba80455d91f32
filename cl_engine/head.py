"""The part of a classifier that answers one question. All heads read the same features."""

import numpy as np

from cl_engine.assembly import make_model
from cl_engine.calibration import Probabilities
from cl_engine.checkpoint import State
from cl_engine.features.base import Features
from cl_engine.kinds import Kind
from cl_engine.predictions import Answer, answers_from, no_answers
from cl_engine.settings import Settings


class Head:
    def __init__(self, settings: Settings, kind: Kind, *, further: bool = False) -> None:
        """`further` says that another question was answered before this one."""
        self.kind, self.further = kind, further
        self.random = np.random.default_rng(settings.seed)  # Its own, so that no other question changes what it learns.
        self.model = make_model(settings, kind, self.random, further=further)
        self.calibration = kind.calibration(settings.half_life)
        self.classes: list[str] = []

    def probabilities(self, features: Features) -> Probabilities:
        """(texts, classes)"""
        if not self.classes or not len(features):
            return np.empty((len(features), len(self.classes)))
        return self.calibration.probabilities(self.model.logits(features))

    def decide(self, probabilities: Probabilities) -> list[list[int]]:
        """Each text's classes, the likeliest first."""
        return self.kind.decide(probabilities, self.calibration.cutoffs(probabilities.shape[1]))

    def answers(self, features: Features) -> list[Answer]:
        if not self.classes:
            return no_answers(len(features))
        probabilities = self.probabilities(features)
        return answers_from(self.classes, probabilities, self.decide(probabilities))

    def state(self) -> State:
        return {
            "classes": self.classes,
            "random": self.random.bit_generator.state,
            "model": self.model.state(),
            "calibration": self.calibration.state(),
        }

    def restore(self, state: State) -> None:
        self.classes = state["classes"]
        self.model.restore(state["model"])
        self.calibration.restore(state["calibration"])
        self.random.bit_generator.state = state["random"]
