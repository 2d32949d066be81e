"""The baseline for tasks that have no graph."""

from typing import ClassVar

import numpy as np

from ..environments import Floats, Parameter, Rules, Trial
from ..environments.abilities import rival_outcomes
from ..environments.support.parameters import ByName
from .learner import Learner


class Biases(ByName):
    def fitted(self, rules: Rules) -> list[str]:
        """The first outcome is the one with which the others are compared."""
        return list(rival_outcomes(rules)[1:])


class Constant(Learner[Rules, Trial]):
    """Learns nothing. It always gives one rating, or names each outcome with a fixed chance."""

    name = "constant"
    understands = Rules
    learns_nothing = True
    defaults: ClassVar = {"response_gain": 1}
    fixed = ("response_slope", "response_gain", "lapse", "choice_gain", "inattention")

    biases = Biases(
        Parameter(0, -100, 100, "", bounds=(-10, 10)),
        "Log odds of naming each outcome, which a fit frees for all but the first",
        "outcome",
    )

    def start(self) -> None:
        # Wherever a subject can lapse, its answers are chances.
        neutral_value = 0.5 if "lapse" in self.params else 0.0
        self.values = np.full((self.subjects, len(self.rules.questions)), neutral_value)
        outcomes = rival_outcomes(self.rules)
        for number, outcome in enumerate(outcomes):
            if outcome in self.params["biases"]:
                self.values[:, number :: len(outcomes)] += self.params["biases"][outcome][:, None]

    def observe(self, trial: Trial) -> None:
        pass

    def answer(self) -> Floats:
        return self.values

    def operations(self, trial: Trial) -> float:
        return 0
