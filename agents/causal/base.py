"""What learners of a causal graph have in common."""

from abc import abstractmethod
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from ...environments import Bools, Floats, InputError, Parameter, Rules, Trial
from ...environments.graphs.rules import GraphRules, GraphTrial
from ...environments.lights import LightsRules, LightsTrial
from ..learner import Learner


class GraphLearner(Learner[GraphRules, GraphTrial]):
    """A learner for any task with a hidden graph."""

    understands = GraphRules


class LikelihoodLearner(GraphLearner):
    """A graph learner that has beliefs about the rates of the apparatus."""

    @cached_property
    def believed_rates(self) -> list[Floats]:
        """The rates that each subject believes in, for `rules.likelihood`."""
        for name in self.rules.rates:
            if isinstance(self.params[name], str):
                raise InputError(f"{name} must be a number here; only bayes can infer it")
        return [self.params[name] for name in self.rules.rates]


class LightsLearner(Learner[LightsRules, LightsTrial]):
    """A learner for the lights game."""

    understands = LightsRules


class Fading[R: Rules, T: Trial](Learner[R, T]):
    """A learner whose memory fades as simulated time passes."""

    fading = Parameter(0, 0, inf, "Rate at which memory fades, for each second")
    _intervals: Any = 0  # How many times each subject has had time pass.

    @abstractmethod
    def fade(self, retention: Floats) -> None:
        """Keep only this share of what was remembered."""

    def elapse(self, seconds: Floats) -> None:
        if self.fading.any():
            self._intervals = self._intervals + (seconds > 0)
            self.fade(np.exp(-self.fading * seconds))

    def survives(self, memory_kind: str, retention: Floats, *shape: int) -> Bools:
        """Which of some separate memories outlast this interval of time."""
        uniform = self.draws.nth_uniform(f"{memory_kind} fades", self._intervals, *shape)
        return uniform < retention.reshape(-1, *[1] * len(shape))
