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
        self.held: Floats = np.zeros((0, 0))  # For each of those, the chance of each graph.

    @abstractmethod
    def revised(self, held: Floats, graphs: Bools, trial: GraphTrial, who: Ints) -> Floats:
        """What some subjects' chances of holding each graph become, after `transition`."""

    def condition_across_skips(
        self,
        trial: GraphTrial,
        responses: Floats,
        answered: Bools,
        skipped: Bools,
        response: Categorical,
    ) -> Floats:
        before = self.graph
        chance = self.condition_on_report(trial, responses, answered)
        if not len(who := np.flatnonzero(self.unsure | skipped)):
            return chance
        hypotheses, reported = self.rules.hypotheses, self.rules.reported_graphs(responses[who])
        # The empty graph, where it starts, comes last if it is no hypothesis and has the number -1.
        graphs = np.concatenate([hypotheses.graphs, np.zeros_like(before[:1])])
        held: Floats = np.zeros((len(who), len(graphs)))
        held[np.arange(len(who)), hypotheses.number(before[who])] = 1
        if self.unsure.any():
            held[self.unsure[who]] = self.held
        held = self.revised(held, graphs, trial[who], who)
        chance[who] = (held * self.rules.report_chance(graphs, reported[:, None])).sum(1)

        if self.rules.reports_a_hypothesis:
            held[:, :-1] += held[:, -1:] / hypotheses.count
            held[:, -1] = 0
        lapse = (response.lapse * skipped)[who, None]
        guessed = np.append(np.full(hypotheses.count, response.guess_chance), 0)
        held = with_lapses(held, lapse, guessed)
        # A report that is no hypothesis shows nothing of the graph that is held.
        self.unsure[who] = skipped[who] | (answered[who] & ~hypotheses.allows(reported))
        self.held = held[self.unsure[who]]
        return chance
