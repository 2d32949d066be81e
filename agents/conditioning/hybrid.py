"""The delta rule, gated by Pearce and Hall's attention."""

import numpy as np

from ...environments import Floats, Parameter
from ...environments.support.parameters import ByName
from .attentive import Attentive


class Hybrid(Attentive):
    """The usual model of fear conditioning: surprise sets each cue's rate of learning."""

    name = "hybrid"
    citation = "Li, Schiller, Schoenbaum, Phelps & Daw (2011)"

    attention = Parameter(0.926, 0, 1, "Attention to a cue at the start", fit=(0, 1))
    attentions = ByName(attention, "Some cues' own attention at the start")
    rate = Parameter(0.857, 0, 1, "Learning rate at full attention, κ", fit=(0, 1))
    attention_rate = Parameter(
        0.166, 0, 1, "Weight of the last surprise in attention, η", fit=(0, 1)
    )
    attention_share = Parameter(0, 0, 1, "Share of the response that follows attention, not weight")

    def learn(self, x: Floats, r: Floats) -> None:
        self.error = r - self.summed(x, self.weights)
        error = self.error[..., None]
        self.weights += (self.rate[:, None] * x)[:, None] * self.alpha * error
        attention_step = (self.attention_rate[:, None] * x.clip(max=1))[:, None]
        self.alpha += attention_step * (abs(error) - self.alpha)
        np.minimum(self.alpha, 1, out=self.alpha)
        self.check_bounded(self.weights, "rate")

    def cue_contributions(self) -> Floats:
        return self.weights + self.attention_share[:, None, None] * (self.alpha - self.weights)
