"""What learners who hold a single graph have in common."""

from collections.abc import Mapping

import numpy as np

from ...environments import Bools, Floats, InputError
from ...environments.causal import GraphRules, GraphTrial
from .base import Fading, GraphLearner
from .forecast import Forecast, Sample


class OneGraph(GraphLearner, Fading[GraphRules, GraphTrial]):
    """Holds one graph, empty at first. Fading loses its edges one by one."""

    uses_rates = True
    graph: Bools = np.zeros(0, bool)

    def start(self) -> None:
        size = len(self.rules.names)
        self.graph = np.zeros((self.subjects, size, size), bool)
        self.rows = np.arange(self.subjects)
        _ = self.rates  # Refuse now what cannot work later.

    def adopt(self, graphs: Bools, who: Bools) -> None:
        """Let some subjects take up new graphs, if those are among the hypotheses."""
        taken = who & self.rules.hypotheses.allows(graphs)
        self.graph = np.where(taken[:, None, None], graphs, self.graph)

    def answer(self) -> Floats:
        return self.rules.answers(self.graph)

    def fade(self, kept: Floats) -> None:
        self.graph = self.graph & self.survives("edge", kept, *self.graph.shape[1:])

    def candidates(self) -> Forecast:
        return Sample(self.rules, self.graph[:, None], np.ones((self.subjects, 1)), self.rates)

    def state(self) -> Mapping[str, Floats]:
        return {"edges": self.graph.sum((1, 2))}

    def memory(self) -> Floats | float:
        return len(self.rules.names) * (len(self.rules.names) - 1)


def require_small_steps(rules: GraphRules) -> None:
    if not rules.hypotheses.connected:
        raise InputError(
            "this learner changes one pair at a time, and such steps from the empty graph do not "
            "reach every hypothesis in the list; use bayes, forgetful_bayes or win_stay"
        )
