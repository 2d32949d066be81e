"""Two kinds of attention at once."""

import numpy as np

from ...environments import Floats, Option, Parameter
from ...environments.support.parameters import ByName
from .mackintosh_extended import MackintoshExtended

LEAST_SIGMA = 0.5


class LePelley(MackintoshExtended):
    """Le Pelley's hybrid: attention to good predictors, times attention to surprising outcomes."""

    name = "le_pelley"

    surprise_attention = Parameter(
        0.9, 0, 1, "The second kind of attention at the start, σ", bounds=(LEAST_SIGMA, 1)
    )
    surprise_attentions = ByName(surprise_attention, "Some cues' own σ at the start")
    surprise_rate = Parameter(0.15, 0, 1, "Weight of the last surprise in σ, γ", fit=(0, 1))
    surprise = Option(
        "absolute", ("absolute", "signed"), "The error as the paper takes it, or as PALMS does"
    )

    def start(self) -> None:
        super().start()
        sigma = self.values_by_cue(self.surprise_attention, "surprise_attentions")
        self.sigma = sigma[:, None].repeat(self.shape[1], 1)

    def learn(self, x: Floats, r: Floats) -> None:
        super().learn(x, r)
        surprise = abs(self.error) if self.surprise == "absolute" else self.error
        step = (self.surprise_rate[:, None] * x)[:, None]
        self.sigma += step * (surprise[..., None] - self.sigma)
        np.clip(self.sigma, LEAST_SIGMA, 1, out=self.sigma, where=x[:, None] > 0)

    def associability(self) -> Floats:
        return self.alpha * self.sigma

    def state(self) -> dict[str, Floats]:
        return super().state() | self.by_cue("surprise_attention", self.sigma)

    def memory(self) -> float:
        return super().memory() + self.numbers_per_subject(self.sigma)
