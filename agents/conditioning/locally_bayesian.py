"""Kruschke's network of cues, hidden attention and an outcome, learnt by layer or as a whole."""

from functools import cache
from itertools import product
from typing import ClassVar

import numpy as np
from scipy.special import expit, log_expit, softmax

from ...environments import TIE, Floats, Parameter
from .base import BinaryLearner

OWN_WEIGHTS, OTHER_WEIGHTS, OUTPUT_WEIGHTS = (4, 6), (-4, 0), (-5, 0, 5)
SHARPNESS = 6  # The power to which a hidden node's sigmoid is raised.


class Network(BinaryLearner):
    """One hidden node a cue, and a network for each outcome. Beliefs are kept as logarithms."""

    citation = "Kruschke (2006)"
    defaults: ClassVar = {"prior_mean": "auto"}

    prior_mean = Parameter(
        None,
        -100,
        100,
        "Mean of the prior on output weights; auto is -5, or 0 between two rival outcomes",
        words=("auto",),
        fit=(-10, 10),
    )
    prior_sd = Parameter(5, 0.01, 1000, "Standard deviation of that prior", fit=(1, 20))

    def start(self) -> None:
        super().start()
        cues = len(self.rules.cues)
        self.outputs = _grid(OUTPUT_WEIGHTS, cues)  # Every v.
        self.hidden = _grid((0, 1), cues)  # Every h.
        self.inputs = _input_weights(cues)  # Every W_j, for each node j.
        mean = self.params["prior_mean"]
        if isinstance(mean, str):
            mean = np.full(self.subjects, 0 if self.low and self.high else -5)
        distance = ((self.outputs - mean[:, None, None]) ** 2).sum(2)
        self.output_prior = -distance / (2 * self.prior_sd[:, None] ** 2)

    def firing(self, x: Floats) -> Floats:
        """(rows of x, nodes, hypotheses): the chance that a hidden node is on."""
        return np.asarray(expit(np.tensordot(x, self.inputs, (1, 2))) ** SHARPNESS)

    def state(self) -> dict[str, Floats]:
        """A cue's weight is the prediction for that cue alone."""
        alone = self.low + (self.high - self.low) * self.predict(np.eye(len(self.rules.cues)))
        return super().state() | self.by_cue("weight", alone)


class LocallyBayesian(Network):
    """Each layer learns by Bayes' rule, the lower from the attention that best suits the upper."""

    name = "locally_bayesian"
    most_cues = 8

    def start(self) -> None:
        super().start()
        self.upper = self.output_prior[:, None].repeat(self.shape[1], 1)
        self.lower = np.zeros((*self.shape, self.inputs.shape[1]))
        self.given_hidden = _given_hidden(self.shape[2])

    def learn(self, x: Floats, r: Floats) -> None:
        shown, sign = (x.sum(1) > 0)[:, None, None], 2 * r[..., None] - 1
        firing = self.firing(x)[:, None]
        drive = (softmax(self.lower, -1) * firing).sum(-1) @ self.outputs.T
        self.error = r - (softmax(self.upper, -1) * expit(drive)).sum(-1)
        self.upper += shown * log_expit(sign * drive)

        fit = sign * np.tensordot(softmax(self.upper, -1), self.given_hidden, 1)
        target = self.hidden[(fit >= fit.max(-1, keepdims=True) - TIE).argmax(-1)]
        self.lower += shown[..., None] * np.log(np.where(target[..., None], firing, 1 - firing))

    def attention(self, x: Floats) -> Floats:
        """(subjects, outcomes, rows of x, nodes): the mean activation of the hidden nodes."""
        return np.asarray(np.einsum("sonh,xnh->soxn", softmax(self.lower, -1), self.firing(x)))

    def predict(self, x: Floats) -> Floats:
        belief, attention = softmax(self.upper, -1), np.moveaxis(self.attention(x), 2, 0)
        return np.stack([(belief * expit(h @ self.outputs.T)).sum(-1) for h in attention], -1)

    def state(self) -> dict[str, Floats]:
        """Attention to a cue is its node's activation when every cue is shown."""
        everything = np.ones((1, len(self.rules.cues)))
        return super().state() | self.by_cue("attention", self.attention(everything)[:, :, 0])

    def memory(self) -> float:
        return self.held(self.upper, self.lower)


class GloballyBayesian(Network):
    """The same network with one posterior over both layers, which ignores the order of trials."""

    name = "globally_bayesian"
    most_cues = 3

    def start(self) -> None:
        super().start()
        nodes, each = self.inputs.shape[:2]
        self.networks = np.array(list(product(range(each), repeat=nodes)))  # Every W.
        self.joint = np.tile(self.output_prior[:, None], (1, self.shape[1], len(self.networks)))

    def likelihood(self, x: Floats) -> Floats:
        """(rows of x, W × v): the chance of the outcome, summed over the hidden nodes."""
        on = self.firing(x)[:, np.arange(x.shape[1]), self.networks][:, :, None]
        states = np.where(self.hidden, on, 1 - on).prod(-1)
        return np.asarray(states @ _given_hidden(x.shape[1]).T).reshape(len(x), -1)

    def learn(self, x: Floats, r: Floats) -> None:
        compounds, which = np.unique(x, axis=0, return_inverse=True)
        chance = self.likelihood(compounds)
        self.error = r - np.einsum("soh,sh->so", softmax(self.joint, -1), chance[which])
        evidence = np.log([1 - chance, chance]) * compounds.any(1, keepdims=True)
        self.joint += evidence[r.astype(int), which[:, None]]

    def predict(self, x: Floats) -> Floats:
        return np.tensordot(softmax(self.joint, -1), self.likelihood(x), (2, 1))

    def memory(self) -> float:
        return self.held(self.joint)


@cache
def _grid(values: tuple[int, ...], size: int) -> Floats:
    """Every vector of these values, in counting order: the last place changes fastest."""
    return np.array(list(product(values, repeat=size)), float)


@cache
def _input_weights(cues: int) -> Floats:
    """(nodes, hypotheses, cues)."""
    high = _grid((0, 1), cues).astype(int)
    own = np.eye(cues, dtype=bool)[:, None]
    return np.where(own, np.take(OWN_WEIGHTS, high), np.take(OTHER_WEIGHTS, high)).astype(float)


@cache
def _given_hidden(cues: int) -> Floats:
    """(v, h): the chance of the outcome."""
    return np.asarray(expit(_grid(OUTPUT_WEIGHTS, cues) @ _grid((0, 1), cues).T))
