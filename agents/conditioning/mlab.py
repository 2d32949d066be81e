"""The delta rule, with a rate that changes."""

from typing import ClassVar

import numpy as np

from ...environments import Floats, Parameter
from ...environments.support.parameters import ByName
from .attentive import Attentive
from .rates import TwoRates

ATTENTION_RETENTION = 0.95
LEAST_ATTENTION = 0.05


class Mlab(Attentive, TwoRates):
    """Rescorla-Wagner with attention that decays, and grows with a cue's weight and the error."""

    name = "mlab"
    citation = "The MLAB Model of the PALMS simulator"
    takes: ClassVar = ()
    defaults: ClassVar = {"rate": 0.5, "absent_rate": 0.4}

    attention = Parameter(0.2, 0, 1, "Attention to a cue at the start", fit=(0, 1))
    attentions = ByName(attention, "Some cues' own attention at the start")

    def start(self) -> None:
        super().start()
        self.initial_alpha = self.alpha.copy()

    def learn(self, x: Floats, r: Floats) -> None:
        self.error = r - self.summed(x, self.weights)
        signed_error = np.where(r != 0, self.error, -self.error)[..., None]
        growth = self.initial_alpha * self.weights * signed_error
        alpha = (ATTENTION_RETENTION * self.alpha + growth).clip(LEAST_ATTENTION, 1)
        self.alpha = np.where(x[:, None] > 0, alpha, self.alpha)
        self.weights += (self.rate_for(r) * self.error)[..., None] * alpha * x[:, None]
        self.check_bounded(self.weights, "rate or attention")
