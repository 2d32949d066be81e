"""Bayes that forgets, and favours the graph that it last reported."""

from copy import copy

import numpy as np

from ...environments import Bools, Floats, Parameter
from ...environments.graphs.rules import GraphTrial
from ...environments.support.arrays import softmax
from .enumerating import Enumerating
from .inference.forecast import Forecast


class ForgetfulBayes(Enumerating):
    """Mixes its posterior with the uniform before each trial, and reports one graph after it."""

    name = "forgetful_bayes"
    citation = "Bramley, Lagnado & Speekenbrink (2015)"
    policy = "information_gain"

    forgetting = Parameter(
        0.81, 0, 1, "γ: share of the belief that is made uniform each trial", fit=(0, 1)
    )
    conservatism = Parameter(
        2.3, 0, 50, "ln η: log of the boost to the last reported graph", fit=(0, 10)
    )
    report_gain = Parameter(
        np.inf,
        0,
        np.inf,
        "Inverse temperature of the softmax over graphs; inf reports the best",
        infinite=True,
        fit=(0, 100),
    )

    def start(self) -> None:
        super().start()
        self.reported = np.full(self.subjects, -1)  # Nothing is boosted before the first report.

    def revise(self, trial: GraphTrial) -> None:
        drawn = self.draws.pick("report", self._report_chances(trial))
        self.adopt(self.posterior.table.graphs[drawn], trial.seen)

    def transition(self, trial: GraphTrial, reported: Bools) -> Floats:
        chance = self.chance_of(self._report_chances(trial), reported)
        return np.where(trial.seen, chance, self.rules.report_chance(self.graph, reported))

    def after_report(self, before: Bools, reporting: Bools) -> None:
        self.reported = np.where(reporting, self.rules.hypotheses.number(self.graph), self.reported)

    def fade(self, retention: Floats) -> None:
        self.posterior.mix(retention)

    def forecast(self) -> Forecast:
        boosted = copy(self.posterior)
        boosted.weights = self._boosted_weights()
        return boosted

    def _report_chances(self, trial: GraphTrial) -> Floats:
        """Take in a trial, and give the chance of reporting each graph."""
        self.posterior.mix(1 - self.forgetting)
        self.update(trial)
        return softmax(self._boosted_weights(), self.report_gain)

    def _boosted_weights(self) -> Floats:
        """The posterior, with the last reported graph's weight multiplied by η."""
        weights = self.posterior.weights
        log_boost = self.conservatism * (self.reported >= 0)
        extra_weight = weights[self.rows, self.reported] * np.expm1(log_boost)
        boosted: Floats = weights * (1 / (1 + extra_weight))[:, None]
        boosted[self.rows, self.reported] += extra_weight / (1 + extra_weight)
        return boosted
