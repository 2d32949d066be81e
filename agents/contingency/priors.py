"""The sparse and strong priors of Lu et al. (2008), over the powers of background and cause."""

from dataclasses import dataclass

import numpy as np
import scipy

from ...environments import Floats


@dataclass(frozen=True)
class Prior:
    """A density that is a sum of terms exp(level + slope0·w₀ + slope1·w₁).

    Each array is (terms, subjects).
    """

    level: Floats
    slope0: Floats
    slope1: Floats

    @classmethod
    def proportional_to(cls, *terms: tuple[Floats, Floats, Floats]) -> Prior:
        """The normalised sum of some terms, each given as (level, slope0, slope1)."""
        level, slope0, slope1 = np.array(terms, float).swapaxes(0, 1)
        mass = (np.exp(level) * scipy.special.exprel(slope0) * scipy.special.exprel(slope1)).sum(0)
        return cls(level - np.log(mass), slope0, slope1)

    def log_density(self, w0: Floats, w1: Floats) -> Floats:
        """The log density at some points, for each subject along a new last axis."""
        terms = self.level + np.multiply.outer(w0, self.slope0) + np.multiply.outer(w1, self.slope1)
        density: Floats = np.logaddexp.reduce(terms, axis=-2)
        return density


def link_prior(alpha: Floats, beta: Floats, preventive: bool) -> Prior:
    """A peak where the cause is strong, and one where it is idle and the background is strong."""
    idle = (-alpha - beta, alpha, beta - alpha)
    if preventive:  # There must be an effect to prevent, so the background is strong in both.
        return Prior.proportional_to((-2 * alpha - beta, alpha, beta + alpha), idle)
    return Prior.proportional_to((-alpha - beta, -alpha, beta + alpha), idle)


def no_link_prior(alpha: Floats, preventive: bool) -> Prior:
    """The background is strong or, unless there is an effect to prevent, absent."""
    flat = np.zeros_like(alpha)
    strong = (-alpha, alpha, flat)
    absent = (flat, -alpha, flat)
    return Prior.proportional_to(strong) if preventive else Prior.proportional_to(strong, absent)
