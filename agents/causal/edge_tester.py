"""A learner with a private question."""

import numpy as np

from ...environments import TIE, Bools, Floats, Ints, Parameter
from ...environments.graphs.rules import GraphTrial
from .one_graph import OneGraph, require_small_steps


class EdgeTester(OneGraph):
    """Wonders about one edge before each trial, and learns about that edge only."""

    name = "edge_tester"
    citation = "Ours"
    policy = "own_question"

    sharpness = Parameter(
        3, 0, 100, "Power of the likelihood ratio when the edge is resampled", fit=(0, 20)
    )
    doubt = Parameter(0.02, 0, 1, "Share of a uniform outcome mixed into each likelihood")

    question_chances: Floats | None = None

    def start(self) -> None:
        require_small_steps(self.rules)
        super().start()
        # For each trial type, how many outcomes its move has. A blank trial comes last, with one.
        move = self.rules.trial_types[0]
        self._outcome_counts = np.append(np.bincount(move)[move], 1)

    def drawn_question(self) -> Ints:
        if self.question_chances is None:
            return self.draws.integers("question", len(self.rules.announcements))
        if (self.question_chances.max(1) == 1).all():
            return np.asarray(self.question_chances.argmax(1))
        return self.draws.pick("question", self.question_chances)

    def question(self) -> Bools:
        """Each subject's graph without and with the edge that it wonders about on this trial."""
        return self._without_and_with(self.drawn_question())

    def revise(self, trial: GraphTrial) -> None:
        graphs = self.question()
        absent, present, informative = self._weigh(graphs, trial)
        has_edge = self.draws.uniform("resample") * (absent + present) < present
        self.adopt(graphs[self.rows, has_edge.astype(int)], informative)

    def transition(self, trial: GraphTrial, reported: Bools) -> Floats:
        chance_if_unchanged = self.rules.report_chance(self.graph, reported)
        by_question = np.empty((self.subjects, len(self.rules.announcements)))
        for edge in range(len(self.rules.announcements)):
            graphs = self._without_and_with(np.full(self.subjects, edge))
            absent, present, informative = self._weigh(graphs, trial)
            adopted = informative[:, None] & self.rules.hypotheses.allows(graphs)
            chance_if_adopted = self.rules.report_chance(graphs, reported[:, None])
            report_chances = np.where(adopted, chance_if_adopted, chance_if_unchanged[:, None])
            without_edge, with_edge = report_chances.T
            edge_chance = present / np.maximum(absent + present, 1e-300)
            by_question[:, edge] = (1 - edge_chance) * without_edge + edge_chance * with_edge
        return np.asarray(np.average(by_question, 1, self.question_chances))

    def operations(self, trial: GraphTrial) -> float:
        return 2

    def _without_and_with(self, edge: Ints) -> Bools:
        causes, effects = np.nonzero(~np.eye(len(self.rules.names), dtype=bool))
        graphs = self.graph[:, None].repeat(2, 1)
        graphs[self.rows, :, causes[edge], effects[edge]] = False, True
        return graphs

    def _weigh(self, graphs: Bools, trial: GraphTrial) -> tuple[Floats, Floats, Bools]:
        """The weights of the edge's absence and presence, and whether the trial bears on it."""
        rates = [rate[:, None] for rate in self.believed_rates]
        likelihood = self.rules.likelihood(graphs, trial[:, None], rates).T
        informative = abs(likelihood[1] - likelihood[0]) > TIE * likelihood.max(0)
        uniform = 1 / self._outcome_counts[self.rules.trial_type(trial)]
        mixed = (1 - self.doubt) * likelihood + self.doubt * uniform
        absent, present = (mixed / np.maximum(mixed.max(0), 1e-300)) ** self.sharpness
        return absent, present, informative
