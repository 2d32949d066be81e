"""The classic rules, which keep one strength for each cue and no uncertainty about it."""

from math import inf
from typing import ClassVar

import numpy as np

from ...environments import TIE, Floats, Option, Parameter
from .base import ByCue, ConditioningLearner

RUNAWAY = 100  # A strength this many times the largest outcome has diverged.


class RescorlaWagner(ConditioningLearner):
    """The delta rule: the cues present share one prediction error."""

    name = "rescorla_wagner"
    citation = "Rescorla & Wagner (1972)"
    defaults: ClassVar = {"absent_rate": "rate"}

    rate = Parameter(0.1, 0, inf, "Learning rate", fit=(0, 1))
    absent_rate = Parameter(None, 0, inf, "Learning rate without the outcome", words=("rate",))
    salience = Parameter(1, 0, inf, "What a cue multiplies the rate by")
    saliences = ByCue(salience, "Some cues' own saliences")

    def start(self) -> None:
        self.noticed = self.each_cue(self.salience, "saliences")
        self.same_rates = isinstance(self.params["absent_rate"], str)

    def learn(self, x: Floats, r: Floats) -> None:
        self.error = r - self.summed(x, self.weights)
        rate, noticed = self.rate[:, None], self.noticed * x
        if not self.same_rates:
            rate = np.where(r == 0, self.absent_rate[:, None], rate)
        # Past 2, a trial leaves a larger error than it found.
        overshoots = (rate * np.einsum("sc->s", noticed)[:, None] > 2 + TIE) & (self.error != 0)
        if overshoots.any():
            name = "rate" if self.same_rates or r[overshoots].any() else "absent_rate"
            self.fail(
                overshoots.any(1),
                f"{self.name} diverges on trial {self.draws.trial}: {name} times the summed "
                f"salience of the cues present passes 2; lower {name}",
            )
            rate = rate * ~overshoots
        self.weights += (rate * self.error)[:, :, None] * noticed[:, None]


class Attentive(ConditioningLearner):
    """A rule in which each cue has an attention that changes."""

    attention = Parameter(0.5, 0, 1, "Attention to a cue at the start")
    attentions = ByCue(attention, "Some cues' own attention at the start")

    def start(self) -> None:
        self.alpha = self.each_cue(self.attention, "attentions")[:, None].repeat(self.shape[1], 1)

    def state(self) -> dict[str, Floats]:
        return super().state() | self.by_cue("attention", self.alpha)

    def memory(self) -> float:
        return super().memory() + self.held(self.alpha)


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
        own, others = r[..., None] - self.weights, self.error[..., None] + self.weights
        advantage = abs(others) - abs(own)
        step = (self.attention_rate[:, None] * x)[:, None]
        if self.attention_step == "graded":
            step = step * np.minimum(abs(advantage), 1)
        self.weights += (self.rate[:, None] * x)[:, None] * self.alpha * own
        self.alpha += step * ((advantage > TIE) - self.alpha)


class PearceKayeHall(Attentive):
    """Attention follows surprise, and excitation and inhibition are learnt apart."""

    name = "pearce_kaye_hall"
    citation = "Pearce, Kaye & Hall (1982)"

    rate = Parameter(0.5, 0, inf, "Rate of excitatory learning, β", fit=(0, 4))
    inhibition_rate = Parameter(0.3, 0, inf, "Rate of inhibitory learning, β⁻", fit=(0, 4))
    attention_rate = Parameter(0.2, 0, 1, "Weight of the last surprise in attention, γ", fit=(0, 1))
    salience = Parameter(0.5, 0, inf, "What a cue multiplies both rates by")
    saliences = ByCue(salience, "Some cues' own saliences")

    def start(self) -> None:
        super().start()
        self.noticed = self.each_cue(self.salience, "saliences")
        self.excitation, self.inhibition = np.zeros(self.shape), np.zeros(self.shape)
        self.largest = np.ones(self.shape[:2])  # Of the outcomes so far.

    def learn(self, x: Floats, r: Floats) -> None:
        self.error = r - self.summed(x, self.weights)
        # A negative outcome is learnt as the mirror image of a positive one. The step toward an
        # outcome does not shrink with the error, so rounding must not decide whether it is taken.
        falls_short = np.where(r < 0, -self.error, self.error) >= -1e-12
        push = np.where(
            falls_short, self.rate[:, None] * r, self.inhibition_rate[:, None] * self.error
        )
        step = push[..., None] * self.alpha * (self.noticed * x)[:, None]
        self.excitation += np.maximum(step, 0)
        self.inhibition -= np.minimum(step, 0)
        self.weights = self.excitation - self.inhibition
        surprise = abs(self.error)[..., None]
        self.alpha += (self.attention_rate[:, None] * x)[:, None] * (surprise - self.alpha)

        self.largest = np.maximum(self.largest, abs(r))
        if (runaway := abs(self.weights) > RUNAWAY * self.largest[..., None]).any():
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
        return self.held(self.excitation, self.inhibition, self.alpha)
