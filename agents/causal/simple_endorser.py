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
        revision_chance = self.endorsement * self.rules.hypotheses.allows(graphs)
        if_revised = self.rules.report_chance(graphs, reported)
        if_unchanged = self.rules.report_chance(self.graph, reported)
        return if_unchanged + revision_chance * (if_revised - if_unchanged)

    def revised(self, graph_chances: Floats, graphs: Bools, trial: GraphTrial, who: Ints) -> Floats:
        # Participants and their candidate parameters have few different trials between them.
        trial_types = self.rules.trial_type(trial)
        _, first, inverse = np.unique(trial_types, return_index=True, return_inverse=True)
        hypotheses = self.rules.hypotheses
        by_trial_type = [hypotheses.number(endorsed(graphs, trial[row : row + 1])) for row in first]
        targets = np.array(by_trial_type)[inverse]
        outflow = graph_chances * self.endorsement[who, None] * (targets >= 0)
        after = graph_chances - outflow
        np.add.at(after, (np.arange(len(who))[:, None], targets), outflow)
        return after

    def operations(self, trial: GraphTrial) -> float:
        return len(self.rules.names)


def endorsed(graphs: Bools, trial: GraphTrial) -> Bools:
    """The graphs with each tested edge set to whether its effect followed, and none reversed."""
    tested, followed = trial.tested_edges()
    added = tested & followed[:, None, :]
    return np.where(tested, added, graphs & ~added.swapaxes(1, 2))
