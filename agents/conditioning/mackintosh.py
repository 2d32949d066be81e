"""Attention to the best predictors."""

import numpy as np

from ...environments import TIE, Floats, Option, Parameter
from .attentive import Attentive


class Mackintosh(Attentive):
    """Each cue learns from its own error, and attention goes to the best predictors."""

    name = "mackintosh"
    citation = "Mackintosh (1975)"

    rate = Parameter(0.3, 0, 1, "Learning rate at full attention", fit=(0, 1))
    attention_rate = Parameter(
        0.2, 0, 1, "Most of the way to 1 or to 0 that attention moves on a trial", fit=(0, 1)
    )
    attention_step = Option(
        "graded", ("graded", "fixed"), "Whether the move grows with how much better a cue predicts"
    )

    def learn(self, x: Floats, r: Floats) -> None:
        self.error = r - self.summed(x, self.weights)
        cue_error = r[..., None] - self.weights
        others_error = self.error[..., None] + self.weights
        advantage = abs(others_error) - abs(cue_error)
        step = (self.attention_rate[:, None] * x)[:, None]
        if self.attention_step == "graded":
            step = step * np.minimum(abs(advantage), 1)
        self.weights += (self.rate[:, None] * x)[:, None] * self.alpha * cue_error
        self.alpha += step * ((advantage > TIE) - self.alpha)
