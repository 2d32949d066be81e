"""Win-stay, lose-sample."""

from ...environments import Bools, Floats, Ints
from ...environments.graphs.rules import GraphTrial
from .enumerating import Enumerating
from .markov import Markov


class WinStay(Enumerating, Markov):
    """Keeps its graph with the trial's likelihood under it, or else draws from the posterior."""

    name = "win_stay"
    citation = "Bonawitz et al. (2014), as in Bramley, Dayan, Griffiths & Lagnado (2017)"
    policy = "edge_focus"

    def revise(self, trial: GraphTrial) -> None:
        self.update(trial)
        stay_chance = self.rules.likelihood(self.graph, trial, self.believed_rates)
        switches = ~self.draws.chance("stay", stay_chance)
        self.adopt(self.posterior.draw(self.draws.uniform("sample"), switches), switches)

    def transition(self, trial: GraphTrial, reported: Bools) -> Floats:
        self.update(trial)
        stay_chance = self.rules.likelihood(self.graph, trial, self.believed_rates)
        if_switched = self.chance_of(self.posterior.weights, reported)
        if_stayed = self.rules.report_chance(self.graph, reported)
        return if_switched + stay_chance * (if_stayed - if_switched)

    def revised(self, graph_chances: Floats, graphs: Bools, trial: GraphTrial, who: Ints) -> Floats:
        rates = [rate[who, None] for rate in self.believed_rates]
        after = graph_chances * self.rules.likelihood(graphs, trial[:, None], rates)
        switch_chance = (graph_chances - after).sum(1, keepdims=True)
        after[:, :-1] += switch_chance * self.posterior.weights[who]
        return after
