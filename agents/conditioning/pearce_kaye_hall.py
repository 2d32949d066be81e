"""Attention to cues whose outcomes are surprising."""

from math import inf

import numpy as np

from ...environments import Floats, Parameter
from ...environments.support.parameters import ByName
from .attentive import Attentive

RUNAWAY = 100  # A strength this many times the largest outcome has diverged.


class PearceKayeHall(Attentive):
    """Attention follows surprise, and excitation and inhibition are learnt apart."""

    name = "pearce_kaye_hall"
    citation = "Pearce, Kaye & Hall (1982)"

    rate = Parameter(0.5, 0, inf, "Rate of excitatory learning, β", fit=(0, 4))
    inhibition_rate = Parameter(0.3, 0, inf, "Rate of inhibitory learning, β⁻", fit=(0, 4))
    attention_rate = Parameter(0.2, 0, 1, "Weight of the last surprise in attention, γ", fit=(0, 1))
    salience = Parameter(0.5, 0, inf, "What a cue multiplies both rates by", bounds=(0, 2))
    saliences = ByName(salience, "Some cues' own saliences")

    def start(self) -> None:
        super().start()
        self.cue_salience = self.values_by_cue(self.salience, "saliences")
        self.excitation = self.weights.clip(0)
        self.inhibition = (-self.weights).clip(0)
        self.largest_outcome = np.ones(self.shape[:2])  # In size, so far.

    def learn(self, x: Floats, r: Floats) -> None:
        self.error = r - self.summed(x, self.weights)
        # A negative outcome is learnt as the mirror image of a positive one. The step toward an
        # outcome does not shrink with the error, so rounding must not decide whether it is taken.
        falls_short = np.where(r < 0, -self.error, self.error) >= -1e-12
        change = np.where(
            falls_short, self.rate[:, None] * r, self.inhibition_rate[:, None] * self.error
        )
        step = change[..., None] * self.alpha * (self.cue_salience * x)[:, None]
        self.excitation += np.maximum(step, 0)
        self.inhibition -= np.minimum(step, 0)
        self.weights = self.excitation - self.inhibition
        surprise = abs(self.error)[..., None]
        attention_step = (self.attention_rate[:, None] * x.clip(max=1))[:, None]
        self.alpha += attention_step * (surprise - self.alpha)
        self._check_divergence(r)

    def _check_divergence(self, r: Floats) -> None:
        """Give up on subjects whose weights are far beyond any outcome that they have seen."""
        self.largest_outcome = np.maximum(self.largest_outcome, abs(r))
        runaway = abs(self.weights) > RUNAWAY * self.largest_outcome[..., None]
        if runaway.any():
            diverged = runaway.sum((1, 2)) > 0
            self.fail(
                diverged,
                f"{self.name} diverges on trial {self.draws.trial}; "
                "lower rate, inhibition_rate or salience",
            )
            for state in (self.weights, self.excitation, self.inhibition, self.alpha):
                state[diverged] = 0

    def state(self) -> dict[str, Floats]:
        rows = super().state() | self.by_cue("excitation", self.excitation)
        return rows | self.by_cue("inhibition", self.inhibition)

    def memory(self) -> float:
        return self.numbers_per_subject(self.excitation, self.inhibition, self.alpha)
