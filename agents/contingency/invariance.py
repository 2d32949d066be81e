"""A cheap rival to priors that favour strong causes."""

import numpy as np

from ...environments import TIE, Floats, Parameter
from .base import ContingencyLearner


class Invariance(ContingencyLearner):
    """Says "cause" if the effect nearly always follows it, or nearly never follows a preventer."""

    name = "invariance"
    citation = "After Glymour, Bayesian Ptolemaic Psychology"
    answers = ("cause",)

    tolerance = Parameter(0.1, 0, 1, "Share of exceptions that it overlooks", fit=(0, 0.5))
    contrast = Parameter(0, 0, 1, "Least ΔP that it asks for too; 0 ignores cases with no cause")

    def answer(self) -> Floats:
        with_cause, without_cause = self.rates()
        if self.rules.preventive:
            with_cause = 1 - with_cause
            without_cause = 1 - without_cause
        invariant = _at_least(with_cause, 1 - self.tolerance)
        delta_p = with_cause - without_cause
        differs = np.where(self.contrast > 0, _at_least(delta_p, self.contrast), 1)
        return self.reply(cause=np.where(invariant == 0, 0, invariant * differs))


def _at_least(value: Floats, bound: Floats) -> Floats:
    """1 or 0, and NaN where the value is undefined."""
    return np.heaviside(value - bound + TIE, 1)
