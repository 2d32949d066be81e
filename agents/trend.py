"""The baseline for ratings that change with time alone."""

import numpy as np

from ..environments import Floats, Ints, Parameter, Rules, Trial
from .learner import Learner


class Trend(Learner[Rules, Trial]):
    """Learns nothing. Its value falls from 1 toward 0 as trials pass, whatever they show."""

    name = "trend"
    understands = Rules
    learns_nothing = True
    fixed = ("choice_gain", "inattention")

    trend_rate = Parameter(
        0.1, 0, 1, "Share of the way to its end that it moves on each trial", fit=(0.005, 1)
    )

    def start(self) -> None:
        self.value = np.ones(self.subjects)

    def observe(self, trial: Trial) -> None:
        self.value *= 1 - self.trend_rate

    def answer(self) -> Floats:
        return self.answer_only(np.arange(len(self.rules.questions)))

    def answer_only(self, questions: Ints) -> Floats:
        return self.value[:, None].repeat(len(questions), 1)

    def operations(self, trial: Trial) -> float:
        return 0
