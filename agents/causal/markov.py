"""Learners whose next graph depends on their past only through the graph that they hold."""

from abc import abstractmethod

import numpy as np

from ...environments import Bools, Floats, Ints
from ...environments.graphs.rules import GraphTrial
from ...environments.responses import Categorical, with_lapses
from .one_graph import OneGraph


class Markov(OneGraph):
    """Where a participant skipped a report, it sums over the graphs that they could have held."""

    def start(self) -> None:
        super().start()
        self.unsure = np.zeros(self.subjects, bool)  # Whose graph a fit does not know.
        self.graph_chances: Floats = np.zeros((0, 0))  # (unsure subjects, graphs)

    @abstractmethod
    def revised(self, graph_chances: Floats, graphs: Bools, trial: GraphTrial, who: Ints) -> Floats:
        """What some subjects' chances of holding each graph become, after `transition`."""

    def condition_across_skips(
        self,
        trial: GraphTrial,
        responses: Floats,
        answered: Bools,
        skipped: Bools,
        response: Categorical,
    ) -> Floats:
        """One step of the forward algorithm, in which the hidden state is the graph held."""
        before = self.graph
        chance = self.condition_on_report(trial, responses, answered)
        who = np.flatnonzero(self.unsure | skipped)
        if not len(who):
            return chance
        hypotheses = self.rules.hypotheses
        reported = self.rules.reported_graphs(responses[who])
        # The empty graph, where it starts, comes last if it is no hypothesis and has the number -1.
        graphs = np.concatenate([hypotheses.graphs, np.zeros_like(before[:1])])
        graph_chances: Floats = np.zeros((len(who), len(graphs)))
        graph_chances[np.arange(len(who)), hypotheses.number(before[who])] = 1
        if self.unsure.any():
            graph_chances[self.unsure[who]] = self.graph_chances
        graph_chances = self.revised(graph_chances, graphs, trial[who], who)
        chance[who] = (graph_chances * self.rules.report_chance(graphs, reported[:, None])).sum(1)

        if self.rules.reports_a_hypothesis:
            # One who holds no hypothesis names one at random, and goes on from it.
            graph_chances[:, :-1] += graph_chances[:, -1:] / hypotheses.count
            graph_chances[:, -1] = 0
        lapse = (response.lapse * skipped)[who, None]
        guess_chances = np.append(np.full(hypotheses.count, response.guess_chance), 0)
        graph_chances = with_lapses(graph_chances, lapse, guess_chances)
        # A report that is no hypothesis shows nothing of the graph that is held.
        self.unsure[who] = skipped[who] | (answered[who] & ~hypotheses.allows(reported))
        self.graph_chances = graph_chances[self.unsure[who]]
        return chance
