"""An exact posterior over the graphs of a hypothesis space."""

from collections.abc import Iterator

import numpy as np

from ...environments import Array, Bools, Floats, Ints
from ...environments.arrays import kernel, surprise
from ...environments.draws import pick
from ...environments.space import Space
from .forecast import Forecast

FLOOR = 1e-250  # What is merely very unlikely must not underflow into being impossible.
NEGLIGIBLE = 1e-15  # Forecasts skip lighter graphs, which together move them by under 1e-10.


class Posterior(Forecast):
    """Each subject's belief, when the likelihood of a trial under a graph is known.

    `prior` is (subjects, graphs) and `values` (subjects, forms). Either may have one row for all.
    """

    def __init__(self, space: Space, subjects: int, prior: Floats, values: Floats) -> None:
        self.space = space
        self.prior = prior
        self.values = values
        self.weights = np.broadcast_to(prior, (subjects, prior.shape[1])).copy()

    @property
    def size(self) -> int:
        """How many numbers one subject's belief has."""
        return len(self.space.graphs)

    def update(self, cell: Ints) -> Bools:
        """Condition on a trial. Those for whom it is impossible keep their belief, and say so."""
        return _weigh(self.weights, self.space.form, cell, self.values)

    def mix(self, kept: Floats) -> None:
        """Keep this share of the belief, and take the rest from the prior."""
        self.weights *= kept[:, None]
        self.weights += (1 - kept[:, None]) * self.prior

    def discount(self, power: Floats) -> None:
        """Raise the likelihood of all the trials so far to a power."""
        self._reweigh(self._discounted(self.weights, self.prior, power))

    def answers(self) -> Floats:
        return np.minimum(self.weights @ self.space.answers, 1)

    def draw(self, uniform: Floats, who: Bools) -> Bools:
        """A graph from the belief of each of some subjects, and the first graph for the rest."""
        drawn = np.zeros(len(who), int)
        drawn[who] = pick(self.weights[who], uniform[who])
        return self.space.graphs[drawn]

    def entropy(self) -> Floats:
        return np.asarray(surprise(self.weights).sum(1))

    def information(self) -> Floats:
        cells, noise = self._predict()
        return self.space.rules.by_intervention(surprise(cells)) - noise

    def joints(self) -> Iterator[tuple[Floats, Floats]]:
        for live, weights, values, forms in self._outlooks():
            yield self.space.answers[live], _joint(live, weights, values, forms)

    def exercised(self) -> Floats:
        return np.array([self.space.exercised[weights > 0].max(0) for weights in self.weights])

    def _predict(self) -> tuple[Floats, Floats]:
        if self.values.shape == (1, self.values.size):
            return self.space.predict(self.weights, self.values[0])
        sums = np.array(
            [
                _expect(live, weights, values, surprise(values), forms)
                for live, weights, values, forms in self._outlooks()
            ]
        )
        return sums[:, 0], self.space.rules.by_intervention(sums[:, 1])

    def _outlooks(self) -> Iterator[tuple[Ints, Floats, Floats, Ints]]:
        """For each subject: the graphs that count, their weights, and how to find P(cell | graph).

        That is `values[i, forms[live[i], cell]]`, where one row of values may stand for all.
        """
        for subject, weights in enumerate(self.weights):
            live = np.flatnonzero(weights > NEGLIGIBLE)
            yield live, weights[live], self._values(subject, live), self.space.form_by_graph

    def _values(self, subject: int, live: Ints) -> Floats:
        return self.values[None, subject % len(self.values)]

    def _reweigh(self, weights: Floats) -> None:
        self.weights = weights / weights.sum(1, keepdims=True)

    @staticmethod
    def _discounted(belief: Floats, prior: Floats, power: Floats) -> Floats:
        power = np.maximum(power, 1e-300).reshape(-1, *[1] * (belief.ndim - 1))
        return (belief / np.maximum(prior, FLOOR)) ** power * prior


class MarginalPosterior(Posterior):
    """A belief in which the likelihood depends on something unknown, which is summed out.

    The unknown has a few cases: nodes of a quadrature over reliability, or sets of hidden causes.
    `values` has a last axis of cases, and `chances` gives their prior. There may be several
    independent unknowns, of which each trial involves one: the one in `slots[cell]`.
    """

    def __init__(
        self, space: Space, subjects: int, prior: Floats, values: Floats, chances: Floats
    ) -> None:
        super().__init__(space, subjects, prior, values)
        self.slots = space.confounder
        self.chances = chances[:, None, None, :]
        # P(case | graph, trials), as (subjects, slots, graphs, cases).
        shape = subjects, self.slots.max() + 1, len(space.graphs), chances.shape[1]
        self.cases = np.broadcast_to(self.chances, shape).copy()

    @property
    def size(self) -> int:
        return self.cases.size // len(self.cases)

    def update(self, cell: Ints) -> Bools:
        return _weigh_cases(
            self.weights, self.cases, self.slots, self.space.form, cell, self.values
        )

    def mix(self, kept: Floats) -> None:
        before = kept[:, None] * self.weights
        super().mix(kept)
        share = np.divide(before, self.weights, out=np.ones_like(before), where=self.weights > 0)
        self.cases += (1 - share[:, None, :, None]) * (self.chances - self.cases)

    def discount(self, power: Floats) -> None:
        cases = self._discounted(self.cases, self.chances, power)
        totals = cases.sum(-1)
        self.cases = cases / totals[..., None]
        self._reweigh(self._discounted(self.weights, self.prior, power) * totals.prod(1))

    def _values(self, subject: int, live: Ints) -> Floats:
        values = self.values[subject % len(self.values)]
        expected = [slot.take(live, 0) @ values.T for slot in self.cases[subject]]
        return expected[0] if len(expected) == 1 else np.hstack(expected)


@kernel
def _floored(weight: float) -> float:
    return max(weight, FLOOR) if weight > 0 else 0.0


@kernel
def _weigh(weights: Array, form: Array, cell: Array, values: Array) -> Array:
    impossible = np.zeros(len(weights), np.bool_)
    joint = np.empty(weights.shape[1])
    for subject in range(len(weights)):
        belief, forms, value = weights[subject], form[cell[subject]], values[subject % len(values)]
        for graph in range(len(belief)):
            joint[graph] = value[forms[graph]]
        total = 0.0
        for graph in range(len(belief)):
            joint[graph] *= belief[graph]
            total += joint[graph]
        impossible[subject] = total == 0
        if total > 0:
            scale = 1 / total
            for graph in range(len(belief)):
                belief[graph] = _floored(joint[graph] * scale)
    return impossible


@kernel
def _weigh_cases(
    weights: Array, cases: Array, slots: Array, form: Array, cell: Array, values: Array
) -> Array:
    impossible = np.ones(len(weights), np.bool_)
    for subject in range(len(weights)):
        belief, forms, value = weights[subject], form[cell[subject]], values[subject % len(values)]
        given = cases[subject, slots[cell[subject]]]
        for graph in range(len(belief)):
            if belief[graph] > 0 and (given[graph] * value[forms[graph]]).any():
                impossible[subject] = False
                break
        if impossible[subject]:
            continue
        total = 0.0
        for graph in range(len(belief)):
            if belief[graph] > 0:
                likelihood, at = 0.0, forms[graph]
                for case in range(given.shape[1]):
                    likelihood += given[graph, case] * value[at, case]
                if likelihood > 0:
                    scale = 1 / likelihood
                    for case in range(given.shape[1]):
                        given[graph, case] = _floored(given[graph, case] * value[at, case] * scale)
                belief[graph] = belief[graph] * likelihood
                total += belief[graph]
        for graph in range(len(belief)):
            belief[graph] = _floored(belief[graph] / total)
    return impossible


@kernel
def _expect(live: Array, weights: Array, values: Array, bits: Array, forms: Array) -> Array:
    """Each cell's probability, and its expected share of the entropy given the graph."""
    sums = np.zeros((2, forms.shape[1]))
    for i in range(len(live)):
        row, weight = min(i, len(values) - 1), weights[i]
        value, bit, form = values[row], bits[row], forms[live[i]]
        for cell in range(len(form)):
            sums[0, cell] += weight * value[form[cell]]
            sums[1, cell] += weight * bit[form[cell]]
    return sums


@kernel
def _joint(live: Array, weights: Array, values: Array, forms: Array) -> Array:
    joint = np.empty((len(live), forms.shape[1]))
    for i in range(len(live)):
        value, form = values[min(i, len(values) - 1)], forms[live[i]]
        for cell in range(len(form)):
            joint[i, cell] = weights[i] * value[form[cell]]
    return joint
