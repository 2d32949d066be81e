"""Whatever follows a push was caused by it."""

import numpy as np

from ...environments import Bools, Parameter
from ...environments.causal import GraphTrial
from .one_graph import OneGraph


class SimpleEndorser(OneGraph):
    """Draws an edge from each pushed light to each free one that came on, and from no other."""

    name = "simple_endorser"
    citation = "Bramley, Dayan, Griffiths & Lagnado (2017)"

    endorsement = Parameter(0.51, 0, 1, "ρ: chance of revising the graph after a trial")

    def observe(self, trial: GraphTrial) -> None:
        self.adopt(self.endorsed(trial), self.draws.chance("endorse", self.endorsement))

    def endorsed(self, trial: GraphTrial) -> Bools:
        tested, followed = trial.response()
        drawn = tested & followed[:, None, :]
        return np.where(tested, drawn, self.graph & ~drawn.swapaxes(1, 2))

    def operations(self, trial: GraphTrial) -> float:
        return len(self.rules.names)
