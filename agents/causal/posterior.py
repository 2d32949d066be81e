"""An exact posterior over the graphs of a hypothesis space."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ...environments import Bools, Floats, Ints
from ...environments.arrays import surprise
from ...environments.draws import pick
from ...environments.lanes import aligned
from ...environments.space import BLOCK, Space
from . import loops
from .forecast import Blocks, Forecast

NEGLIGIBLE = 1e-15  # Forecasts skip lighter graphs, which together move them by under 1e-10.


class Posterior(Forecast):
    """Each subject's belief, when the likelihood of a trial under a graph is known.

    `prior` is (subjects, graphs) and `values` (subjects, forms). Either may have one row for all.
    """

    def __init__(self, space: Space, subjects: int, prior: Floats, values: Floats) -> None:
        self.space = space
        self.prior = prior
        self.values = values
        self.weights = aligned(np.broadcast_to(prior, (subjects, prior.shape[1])))

    @property
    def size(self) -> int:
        """How many numbers one subject's belief has."""
        return len(self.space.graphs)

    def update(self, cell: Ints) -> Bools:
        """Condition on a trial. Those for whom it is impossible keep their belief, and say so."""
        return loops.weigh(self.weights, *self.space.likelihoods(self.values, cell))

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

    def joints(self) -> Iterator[Blocks]:
        forms = self._by_graph[1]
        step = max(1, BLOCK // forms.shape[1])

        def blocks(live: Ints, weights: Floats, values: Floats, rows: Ints) -> Blocks:
            for at in (slice(start, start + step) for start in range(0, len(live), step)):
                joint = loops.joint(live[at], weights[at], values, rows[at], forms)
                yield self.space.answers[live[at]], joint

        return (blocks(*outlook) for outlook in self._outlooks())

    def exercised(self) -> Floats:
        return loops.greatest(self.weights, self.space.exercised)

    def _predict(self) -> tuple[Floats, Floats]:
        if self.values.shape == (1, self.values.size):
            return self.space.predict(self.weights, self.values[0])
        forms = self._by_graph[1]
        sums = np.empty((len(self.weights), forms.shape[1], 2))
        for subject, (live, weights, values, rows) in enumerate(self._outlooks()):
            logs = np.log2(values + 1e-300)
            sums[subject] = loops.expect(live, weights, values, logs, rows, forms)
        return sums[..., 0], self.space.rules.by_intervention(sums[..., 1])

    def _outlooks(self) -> Iterator[tuple[Ints, Floats, Floats, Ints]]:
        """For each subject: the graphs that count, their weights, and how to find P(cell | graph).

        For graph `live[i]`, that is `values[rows[i], form]`.
        """
        for subject, weights in enumerate(self.weights):
            live = (weights > NEGLIGIBLE).nonzero()[0]
            yield live, weights[live], *self._values(subject, live)

    @cached_property
    def _by_graph(self) -> tuple[Floats, Ints]:
        return self.space.by_graph(self.values)

    def _values(self, subject: int, live: Ints) -> tuple[Floats, Ints]:
        return self._by_graph[0][None, subject % len(self.values)], np.zeros_like(live)

    def _reweigh(self, weights: Floats) -> None:
        self.weights = weights / weights.sum(1, keepdims=True)

    @staticmethod
    def _discounted(belief: Floats, prior: Floats, power: Floats) -> Floats:
        power = np.maximum(power, 1e-300).reshape(-1, *[1] * (belief.ndim - 1))
        return (belief / np.maximum(prior, loops.FLOOR)) ** power * prior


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
        self.cases = aligned(np.broadcast_to(self.chances, shape))

    @property
    def size(self) -> int:
        return self.cases.size // len(self.cases)

    def update(self, cell: Ints) -> Bools:
        return loops.weigh_cases(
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

    def _values(self, subject: int, live: Ints) -> tuple[Floats, Ints]:
        # Most graphs leave the unknown just as some other graph does: 1,200 come to about 180.
        given, rows = loops.distinct_cases(self.cases[subject], live)
        values = self._by_graph[0][subject % len(self.values)]
        return (given.reshape(-1, given.shape[2]) @ values.T).reshape(len(given), -1), rows
