"""Kruschke's network, learnt one layer at a time."""

from functools import cache

import numpy as np

from ...environments import TIE, Array, Floats, Ints
from ...environments.support.arrays import kernel
from .network import (
    OUTPUT_WEIGHTS,
    Network,
    firing,
    hidden_states,
    outcome_given_hidden,
)

WEIGHT_STEP = float(OUTPUT_WEIGHTS[-1])  # An output weight is minus this, 0 or this.
BATCH = 32  # Subjects who learn at once, few enough to stay in the processor's cache.
# A probability is kept as mantissa · RESCALING ** exponent. Ruling a hypothesis out on hundreds of
# trials then cannot underflow, and later trials can still bring it back. Sums leave out the
# probabilities whose exponent is above 0.
RESCALING = 1e-150


class LocallyBayesian(Network):
    """Each layer learns by Bayes' rule, the lower from the attention that best suits the upper."""

    name = "locally_bayesian"
    most_cues = 8

    def start(self) -> None:
        super().start()
        nodes = self.hidden.shape[1]
        hypotheses = len(self.hidden)
        # Each has an axis of two before its hypotheses, for the mantissa and the exponent.
        self.upper = _belief(self.output_prior)[:, None].repeat(self.shape[1], 1)
        self.lower = np.tile(_belief(np.zeros((nodes, hypotheses))), (*self.shape[:2], 1, 1, 1))

    def learn(self, x: Floats, r: Floats) -> None:
        nodes = self.hidden.shape[1]
        pattern = self.pattern_numbers(x)
        firing_chances = _firing(nodes)
        given_hidden = outcome_given_hidden(nodes)
        self.error = np.empty(r.shape)
        for start in range(0, len(x), BATCH):
            batch = slice(start, start + BATCH)
            lower = self.lower[batch]
            attention = _attention(lower, firing_chances, pattern[batch])
            chances, belief = _learn_upper(self.upper[batch], attention, r[batch], pattern[batch])
            by_hidden = belief.reshape(-1, len(given_hidden)) @ given_hidden
            by_hidden = by_hidden.reshape(*chances.shape, -1)
            _learn_lower(lower, firing_chances, pattern[batch], by_hidden, r[batch])
            self.error[batch] = r[batch] - chances

    def attention(self, patterns: Ints) -> Floats:
        """(subjects, outcomes, nodes): the mean activation, given a pattern for each subject."""
        return _attention(self.lower, _firing(self.hidden.shape[1]), patterns)

    def predict(self, x: Floats) -> Floats:
        predictions = []
        for pattern in self.pattern_numbers(x):
            attention = self.attention(np.full(self.subjects, pattern))
            predictions.append(_predict(self.upper, attention))
        return np.stack(predictions, -1)

    def state(self) -> dict[str, Floats]:
        """Attention to a cue is its node's activation when every cue is shown."""
        everything = self.pattern_numbers(np.ones((self.subjects, len(self.rules.cues))))
        names = [self.rules.cues[cue] for cue in self.rules.trained_cues]
        attention = self.attention(everything)[..., : len(names)]
        return super().state() | self.by_name("attention", names, attention)

    def memory(self) -> float:
        return self.numbers_per_subject(self.upper, self.lower) // 2


@cache
def _firing(nodes: int) -> Floats:
    return firing(hidden_states(nodes))


def _belief(log_weights: Floats) -> Floats:
    """The normalised probabilities, as mantissas and exponents on a new axis before the last."""
    log_weights = log_weights - log_weights.max(-1, keepdims=True)
    exponent = log_weights // np.log(RESCALING)
    mantissa = np.exp(log_weights - exponent * np.log(RESCALING))
    total = (mantissa * (exponent == 0)).sum(-1, keepdims=True)
    return np.stack([mantissa / total, exponent], -2)


@kernel
def _update_belief(belief: Array, likelihood: Array) -> None:
    """Bayes' rule, in place."""
    total = _expectation(belief, likelihood)
    for i in range(len(likelihood)):
        mantissa = belief[0, i] * likelihood[i] * (1 / total)
        exponent = belief[1, i]
        too_small = mantissa < RESCALING
        too_large = (mantissa > 1) & (exponent > 0)
        belief[0, i] = mantissa * (1 / RESCALING if too_small else RESCALING if too_large else 1.0)
        belief[1, i] = exponent + (1.0 if too_small else -1.0 if too_large else 0.0)


@kernel
def _attention(lower: Array, firing_chances: Array, patterns: Array) -> Array:
    """(subjects, outcomes, nodes): each hidden node's chance of firing, averaged over beliefs."""
    means = np.empty(lower.shape[:3])
    for subject, outcome, node in np.ndindex(means.shape):
        pattern = np.uint64(patterns[subject])
        total = 0.0
        for i in range(firing_chances.shape[2]):
            total += (
                lower[subject, outcome, node, 0, i] * firing_chances[pattern, node, i]
                if lower[subject, outcome, node, 1, i] == 0
                else 0.0
            )
        means[subject, outcome, node] = total
    return means


@kernel
def _outcome_chances(attention: Array, sign: float, out: Array) -> None:
    """sigmoid(sign · v·h) for every v. exp(−v·h) is a product over the nodes, so few are needed."""
    out[0] = 1.0
    size = 1
    for node in range(len(attention) - 1, -1, -1):
        factor = np.exp(sign * WEIGHT_STEP * attention[node])
        low = out[:size]
        middle = out[size : 2 * size]
        high = out[2 * size : 3 * size]
        for i in range(size):
            middle[i] = low[i]
            high[i] = low[i] * (1 / factor)
        for i in range(size):
            low[i] *= factor
        size *= 3
    for i in range(len(out)):
        out[i] = 1 / (1 + out[i])


@kernel
def _expectation(belief: Array, values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += belief[0, i] * values[i] if belief[1, i] == 0 else 0.0
    return total


@kernel
def _predict(upper: Array, attention: Array) -> Array:
    predictions = np.empty(upper.shape[:2])
    chances = np.empty(upper.shape[3])
    for subject, outcome in np.ndindex(predictions.shape):
        _outcome_chances(attention[subject, outcome], 1.0, chances)
        predictions[subject, outcome] = _expectation(upper[subject, outcome], chances)
    return predictions


@kernel
def _learn_upper(upper: Array, attention: Array, r: Array, pattern: Array) -> tuple[Array, Array]:
    """Update the belief about the output weights v, in place.

    Gives the chance of the outcome before the trial, and the belief after it as plain numbers.
    """
    chance_before = np.empty(r.shape)
    probabilities = np.empty((*r.shape, upper.shape[3]))
    for subject, outcome in np.ndindex(r.shape):
        belief = upper[subject, outcome]
        likelihood = probabilities[subject, outcome]  # The row is scratch space until the end.
        _outcome_chances(attention[subject, outcome], 2 * r[subject, outcome] - 1, likelihood)
        evidence = _expectation(belief, likelihood)
        chance_before[subject, outcome] = abs(1 - r[subject, outcome] - evidence)
        if pattern[subject]:
            _update_belief(belief, likelihood)
        for i in range(len(likelihood)):
            probabilities[subject, outcome, i] = belief[0, i] if belief[1, i] == 0 else 0.0
    return chance_before, probabilities


@kernel
def _learn_lower(
    lower: Array, firing_chances: Array, pattern: Array, by_hidden: Array, r: Array
) -> None:
    """Update the beliefs about the input weights, in place, as if a target state had been seen.

    `by_hidden` is the chance of the outcome given each hidden state. The target is the first state
    that makes what happened most probable.
    """
    nodes = lower.shape[2]
    likelihood = np.empty(firing_chances.shape[2])
    for subject, outcome in np.ndindex(r.shape):
        if not pattern[subject]:
            continue
        sign = 2 * r[subject, outcome] - 1
        best = -np.inf
        for hidden in range(by_hidden.shape[2]):
            best = max(best, sign * by_hidden[subject, outcome, hidden])
        target = 0
        while sign * by_hidden[subject, outcome, target] < best - TIE:
            target += 1
        for node in range(nodes):
            chances = firing_chances[pattern[subject], node]
            fires = (target >> (nodes - 1 - node)) & 1
            for i in range(len(likelihood)):
                likelihood[i] = chances[i] if fires else 1 - chances[i]
            _update_belief(lower[subject, outcome, node], likelihood)
