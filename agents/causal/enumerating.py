"""What learners who report one graph, but keep a whole posterior, have in common."""

import numpy as np

from ...environments import Bools, Floats
from ...environments.graphs.rules import GraphTrial
from .inference.forecast import all_equal
from .inference.posterior import Posterior
from .one_graph import OneGraph


class Enumerating(OneGraph):
    """Holds one graph, and a posterior from a uniform prior."""

    def start(self) -> None:
        super().start()
        table = self.rules.likelihood_table()
        shared = all(all_equal(rate) for rate in self.believed_rates)
        values = table.values([rate[:1] if shared else rate for rate in self.believed_rates])
        prior = np.full((1, len(table.graphs)), 1 / len(table.graphs))
        self.posterior = Posterior(table, self.subjects, prior, values[..., 0].copy())

    def update(self, trial: GraphTrial) -> None:
        """Condition the posterior on a trial, and log those for whom it was impossible."""
        impossible = self.posterior.update(self.rules.trial_type(trial))
        self.events.append(("impossible", impossible))

    def chance_of(self, weights: Floats, graphs: Bools) -> Floats:
        """Each subject's weight on a graph, which is 0 if that is no hypothesis."""
        number = self.rules.hypotheses.number(graphs)
        return np.where(number < 0, 0, weights[self.rows, number])

    def fade(self, retention: Floats) -> None:
        super().fade(retention)
        self.posterior.mix(retention)

    def operations(self, trial: GraphTrial) -> float:
        return self.posterior.size

    def memory(self) -> Floats | float:
        return super().memory() + self.posterior.size
