"""Kruschke's network of cues, hidden attention and an outcome."""

from functools import cache
from itertools import product
from typing import ClassVar

import numpy as np

from ...environments import Floats, InputError, Ints, Parameter
from ...environments.conditioning import ConditioningRules
from .base import LEAST_CUES, BinaryLearner

# The values that a weight may have.
MATCHING_WEIGHTS = (4, 6)  # In W, from a cue to the hidden node that stands for it.
OTHER_WEIGHTS = (-4, 0)  # In W, from a cue to any other hidden node.
OUTPUT_WEIGHTS = (-5, 0, 5)  # In v, from a hidden node to the outcome.
SHARPNESS = 6  # The power to which a hidden node's sigmoid is raised.


class Network(BinaryLearner):
    """A network for each outcome, with a hidden node for each cue that is trained.

    A cue that is only probed has no node, or else asking about it would change what is learnt.
    """

    citation = "Kruschke (2006)"
    takes: ClassVar = ()
    defaults: ClassVar = {"prior_mean": "auto"}

    initial_weight = None
    prior_mean = Parameter(
        None,
        -100,
        100,
        "Mean of the prior on output weights; auto is -5, or 0 between two rival outcomes",
        words=("auto",),
        fit=(-10, 10),
    )
    prior_sd = Parameter(5, 0.01, 1000, "Standard deviation of that prior", fit=(1, 20))

    least_cues = LEAST_CUES

    @staticmethod
    def cue_count(rules: ConditioningRules) -> int:
        return len(rules.trained_cues)

    def start(self) -> None:
        super().start()
        nodes = max(self.cue_count(self.rules), int(self.least_cues[0]))
        if nodes > self.most_cues:
            raise InputError(f"least_cues: {self.name} takes up to {self.most_cues}, not {nodes}")
        self.hidden = hidden_states(nodes)
        mean = self.params["prior_mean"]
        if isinstance(mean, str):
            mean = np.full(self.subjects, 0 if self.low and self.high else -5)
        v = _grid(OUTPUT_WEIGHTS, nodes)
        distance = (v**2).sum(1) - 2 * np.outer(mean, v.sum(1))  # Squared, less a constant.
        self.output_prior = -distance / (2 * self.prior_sd[:, None] ** 2)  # Its logarithm.

    def pattern_numbers(self, x: Floats) -> Ints:
        """Each row's place in `hidden_states`."""
        cues = self.rules.trained_cues
        place_values = 2 ** np.arange(self.hidden.shape[1])[::-1]
        return (x[:, cues] @ place_values[: len(cues)]).astype(int)

    def errors(self) -> Floats:
        """(subjects, outcomes): the last trial's prediction errors, for the beliefs table."""
        return self.error

    def state(self) -> dict[str, Floats]:
        return self.predictions_as_weights() | self.by_outcome("error", self.errors())


def hidden_states(cues: int) -> Floats:
    """Every state h of the hidden nodes, which is also every pattern of cues."""
    return _grid((0, 1), cues)


def firing(x: Floats) -> Floats:
    """(rows of x, nodes, hypotheses about W_j): the chance that a hidden node is on."""
    high = _grid((0, 1), x.shape[1]).astype(int)
    matching = np.eye(x.shape[1], dtype=bool)[:, None]
    weights = np.where(matching, np.take(MATCHING_WEIGHTS, high), np.take(OTHER_WEIGHTS, high))
    return np.asarray(_sigmoid(np.tensordot(x, weights, (1, 2))) ** SHARPNESS)


@cache
def outcome_given_hidden(cues: int) -> Floats:
    """(v, h): the chance of the outcome."""
    return _sigmoid(_grid(OUTPUT_WEIGHTS, cues) @ hidden_states(cues).T)


@cache
def _grid(values: tuple[int, ...], size: int) -> Floats:
    """Every vector of these values, in counting order: the last place changes fastest."""
    return np.array(list(product(values, repeat=size)), float)


def _sigmoid(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-x)))
