"""What learners who hold a single graph have in common."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np

from ...environments import Bools, Floats, InputError
from ...environments.graphs.rules import GraphRules, GraphTrial
from .base import Fading, LikelihoodLearner
from .inference.forecast import Forecast, WeightedGraphs


class OneGraph(LikelihoodLearner, Fading[GraphRules, GraphTrial]):
    """Holds one graph, empty at first. Fading loses its edges one by one.

    It always goes on from the graph that it last reported, even if that report was a guess.
    """

    fixed: ClassVar[tuple[str, ...]] = ("response_gain",)
    graph: Bools = np.zeros(0, bool)

    def start(self) -> None:
        size = len(self.rules.names)
        self.graph = np.zeros((self.subjects, size, size), bool)
        self.rows = np.arange(self.subjects)
        _ = self.believed_rates  # Refuse now what cannot work later.

    @abstractmethod
    def revise(self, trial: GraphTrial) -> None:
        """Take in a trial, and perhaps change the graph."""

    @abstractmethod
    def transition(self, trial: GraphTrial, reported: Bools) -> Floats:
        """Take in a trial and keep the graph. Give the chance that `revise` leads to a report."""

    def after_report(self, before: Bools, reporting: Bools) -> None:
        """Do whatever follows a report, given the graph that was held before the trial."""

    def observe(self, trial: GraphTrial) -> None:
        self.observe_and_report(trial, None)

    def observe_and_report(self, trial: GraphTrial, report: Callable[[], Bools] | None) -> None:
        before = self.graph.copy()
        self.revise(trial)
        if report:
            reported = self.rules.reported_graphs(report() * 1.0)
            self.adopt(reported, np.ones(self.subjects, bool))
        self.after_report(before, trial.seen)

    @property
    def reports_what_it_holds(self) -> bool:
        return not self.rules.reports_a_hypothesis

    def condition_on_report(self, trial: GraphTrial, responses: Floats, answered: Bools) -> Floats:
        """Observe a trial as participants did. Give the chance of what they then reported."""
        before = self.graph.copy()
        reported = self.rules.reported_graphs(responses)
        chance = self.transition(trial, reported)
        self.adopt(reported, answered)
        self.after_report(before, answered)
        return chance

    def bytes_per_report(self) -> float:
        return 16 * self.rules.trial_type_count

    def adopt(self, graphs: Bools, who: Bools) -> None:
        """Let some subjects take up new graphs, if those are among the hypotheses."""
        adopting = who & self.rules.hypotheses.allows(graphs)
        self.graph = np.where(adopting[:, None, None], graphs, self.graph)

    def answer(self) -> Floats:
        return self.rules.question_values(self.graph)

    def fade(self, retention: Floats) -> None:
        self.graph = self.graph & self.survives("edge", retention, *self.graph.shape[1:])

    def candidates(self) -> Forecast:
        return WeightedGraphs(
            self.rules, self.graph[:, None], np.ones((self.subjects, 1)), self.believed_rates
        )

    def state(self) -> Mapping[str, Floats]:
        return {"edges": self.graph.sum((1, 2), float)}

    def memory(self) -> Floats | float:
        return len(self.rules.names) * (len(self.rules.names) - 1)


def require_small_steps(rules: GraphRules) -> None:
    """Refuse a list of hypotheses that changes of one pair at a time cannot cover."""
    if not rules.hypotheses.connected:
        raise InputError(
            "this learner changes one pair at a time, and such steps from the empty graph do not "
            "reach every hypothesis in the list; use bayes, forgetful_bayes or win_stay"
        )
