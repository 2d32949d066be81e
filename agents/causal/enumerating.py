"""What learners who report one graph, but keep a whole posterior, have in common."""

import numpy as np

from ...environments import Bools, Floats
from ...environments.causal import GraphTrial
from .forecast import alike_for_all
from .one_graph import OneGraph
from .posterior import Posterior


class Enumerating(OneGraph):
    """Holds one graph, and a posterior from a uniform prior."""

    def start(self) -> None:
        super().start()
        space = self.rules.space()
        shared = all(alike_for_all(rate) for rate in self.rates)
        values = space.values([rate[:1] if shared else rate for rate in self.rates])
        prior = np.full((1, len(space.graphs)), 1 / len(space.graphs))
        self.posterior = Posterior(space, self.subjects, prior, values[..., 0].copy())

    def update(self, trial: GraphTrial) -> None:
        self.notes.append(("impossible", self.posterior.update(self.rules.cell(trial))))

    def chance_of(self, weights: Floats, graphs: Bools) -> Floats:
        """Each subject's weight on a graph, which is 0 if that is no hypothesis."""
        number = self.rules.hypotheses.number(graphs)
        return np.where(number < 0, 0, weights[self.rows, number])

    def fade(self, kept: Floats) -> None:
        super().fade(kept)
        self.posterior.mix(kept)

    def operations(self, trial: GraphTrial) -> float:
        return self.posterior.size

    def memory(self) -> Floats | float:
        return super().memory() + self.posterior.size
