"""Attention to the best predictors, with a summed error."""

from typing import ClassVar

import numpy as np

from ...environments import Floats, Parameter
from ...environments.support.errors import UnsuitedError
from ...environments.support.parameters import ByName
from .attentive import Attentive

LEAST_ATTENTION = 0.05


class MackintoshExtended(Attentive):
    """Mackintosh's attention, with a shared error and separate excitation and inhibition."""

    name = "mackintosh_extended"
    citation = "Le Pelley (2004)"
    takes: ClassVar = ()

    attention = Parameter(0.9, 0, 1, "Attention to a cue at the start", bounds=(LEAST_ATTENTION, 1))
    attentions = ByName(attention, "Some cues' own attention at the start")
    rate = Parameter(0.3, 0, 1, "Rate of excitatory learning", fit=(0, 1))
    inhibition_rate = Parameter(0.1, 0, 1, "Rate of inhibitory learning", fit=(0, 1))
    attention_rate = Parameter(
        0.3, 0, 1, "Rate of attention when too little was expected", fit=(0, 1)
    )
    inhibition_attention_rate = Parameter(0.1, 0, 1, "The same when too much was", fit=(0, 1))
    outcome = Parameter(0.8, 0, 1, "What US is worth, if the task gives it no value")

    def start(self) -> None:
        super().start()
        self.check_outcomes(np.array(self.rules.levels or np.inf))
        self.excitation = self.weights.clip(0)
        self.inhibition = (-self.weights).clip(0)
        self.unsized = np.array([delivery.size is None for delivery in self.rules.deliveries])

    def learn(self, x: Floats, r: Floats) -> None:
        self.check_outcomes(r)  # People's may be other than those of their design.
        if not self.rules.us_has_value:
            plain_us = (r == 1) & self.unsized[self.current_trial.delivery, None]
            r = np.where(plain_us, self.outcome[:, None], r)
        self.error = r - self.summed(x, self.weights)
        error = self.error[..., None]
        weights = self.weights
        others_prediction = (r - self.error)[..., None] - weights
        too_little = (error > 0) * x[:, None]
        too_much = (error < 0) * x[:, None]
        step = self.associability() * abs(error)
        self.excitation += too_little * self.rate[:, None, None] * step * (1 - weights)
        self.inhibition += too_much * self.inhibition_rate[:, None, None] * step * (1 + weights)
        advantage = abs(r[..., None] - others_prediction) - abs(r[..., None] - weights)
        self.alpha += too_little * self.attention_rate[:, None, None] * advantage
        advantage = abs(others_prediction - error) - abs(weights - error)
        self.alpha += too_much * self.inhibition_attention_rate[:, None, None] * advantage
        np.clip(self.alpha, LEAST_ATTENTION, 1, out=self.alpha, where=x[:, None] > 0)
        self.weights = self.excitation - self.inhibition
        self.check_bounded(self.weights, "rate or inhibition_rate")

    def check_outcomes(self, r: Floats) -> None:
        if not 0 <= r.min() <= r.max() <= 1:
            raise UnsuitedError(f"{self.name} needs every outcome to lie between 0 and 1")

    def associability(self) -> Floats:
        return self.alpha

    def state(self) -> dict[str, Floats]:
        rows = super().state() | self.by_cue("excitation", self.excitation)
        return rows | self.by_cue("inhibition", self.inhibition)

    def memory(self) -> float:
        return self.numbers_per_subject(self.excitation, self.inhibition, self.alpha)
