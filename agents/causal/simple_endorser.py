"""Whatever follows a push was caused by it."""

import numpy as np

from ...environments import Bools, Floats, Ints, Parameter
from ...environments.graphs.rules import GraphTrial
from .markov import Markov


class SimpleEndorser(Markov):
    """Draws an edge from each pushed light to each free one that came on, and from no other."""

    name = "simple_endorser"
    citation = "Bramley, Dayan, Griffiths & Lagnado (2017)"
    fixed = (*Markov.fixed, "response_stickiness")  # `endorsement` already is that.

    endorsement = Parameter(0.51, 0, 1, "ρ: chance of revising the graph after a trial", fit=(0, 1))

    def revise(self, trial: GraphTrial) -> None:
        self.adopt(endorsed(self.graph, trial), self.draws.chance("endorse", self.endorsement))

    def transition(self, trial: GraphTrial, reported: Bools) -> Floats:
        graphs = endorsed(self.graph, trial)
        moves = self.endorsement * self.rules.hypotheses.allows(graphs)
        new, old = (self.rules.report_chance(held, reported) for held in (graphs, self.graph))
        return old + moves * (new - old)

    def revised(self, held: Floats, graphs: Bools, trial: GraphTrial, who: Ints) -> Floats:
        # Participants and their candidate parameters have few different trials between them.
        _, first, which = np.unique(self.rules.trial_type(trial), True, True)
        each = (endorsed(graphs, trial[row : row + 1]) for row in first)
        targets = np.array([self.rules.hypotheses.number(own) for own in each])[which]
        moving = held * self.endorsement[who, None] * (targets >= 0)
        after = held - moving
        np.add.at(after, (np.arange(len(who))[:, None], targets), moving)
        return after

    def operations(self, trial: GraphTrial) -> float:
        return len(self.rules.names)


def endorsed(graphs: Bools, trial: GraphTrial) -> Bools:
    tested, followed = trial.tested_edges()
    drawn = tested & followed[:, None, :]
    return np.where(tested, drawn, graphs & ~drawn.swapaxes(1, 2))
