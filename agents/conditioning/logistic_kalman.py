"""A filter for outcomes that happen or do not."""

from dataclasses import replace
from math import erfc, exp, pi, sqrt

import numpy as np

from ...environments import Floats
from ...environments.support.arrays import kernel
from .base import CHAPTER, BinaryLearner
from .gaussian import GaussianLearner, prediction_variance


class LogisticKalman(GaussianLearner, BinaryLearner):
    """An assumed-density filter whose summed weights are the log odds of the outcome."""

    name = "logistic_kalman"
    citation = f"{CHAPTER}, section 2.2"

    prior_variance = replace(GaussianLearner.prior_variance, fit=(0.01, 20))

    def start(self) -> None:
        super().start()
        self.covariance = self.prior(len(self.rules.outcomes))

    def learn(self, x: Floats, r: Floats) -> None:
        """Match the posterior mean and variance of the log odds, and carry that to the weights."""
        cross_covariance = np.einsum("soij,sj->soi", self.covariance, x)
        mean = self.summed(x, self.weights)
        variance = self.summed(x, cross_covariance)
        variance[~x.any(1)] = 1  # With no cue, Σx is zero and nothing changes.
        self.check_variance(variance)
        variance[variance <= 0] = 1  # Those subjects have failed, and only need to stay finite.
        sign = 2 * r - 1
        moments = tilted_moments((sign * mean).ravel(), variance.ravel())
        chance, tilted_mean, tilted_variance = moments.reshape(3, *mean.shape)
        self.error = sign * (1 - chance)
        self.weights += cross_covariance * ((sign * tilted_mean - mean) / variance)[..., None]
        outer = cross_covariance[..., None] * cross_covariance[..., None, :]
        self.covariance -= outer * ((variance - tilted_variance) / variance**2)[..., None, None]

    def predict(self, x: Floats) -> Floats:
        mean = super().predict(x)
        variance = prediction_variance(self.covariance, x).clip(0)
        return np.asarray(tilted_moments(mean.ravel(), variance.ravel())[0].reshape(mean.shape))

    def state(self) -> dict[str, Floats]:
        return super().state() | self.uncertainty(self.covariance)


@kernel
def tilted_moments(means: Floats, variances: Floats) -> Floats:
    """The integral, mean and variance of N(z; m, v)·sigmoid(z), as three rows.

    The trapezoid rule is all but exact for a smooth integrand. A narrow Gaussian is integrated
    over z. Beside a wide one the sigmoid is a step, so it is written as the chance that z passes a
    logistic threshold, and a truncated Gaussian is integrated over the threshold.
    """
    moments = np.empty((3, len(means)))
    for i in range(len(means)):
        mean = means[i]
        variance = variances[i]
        sd = sqrt(variances[i])
        # sigmoid(z) = exp(z)·sigmoid(−z), which reflects a far tail to where the mass is.
        reflected = mean < -variance / 2
        centre = -mean - variance if reflected else mean
        # The moments of u = (z − centre) / sd.
        mass = 0.0
        first = 0.0
        second = 0.0
        if sd <= 2:
            for node in range(-19, 22):
                u = 0.4 * node
                density = 0.4 * exp(-u * u / 2) / sqrt(2 * pi) / (1 + exp(-centre - sd * u))
                mass += density
                first += density * u
                second += density * u * u
        else:
            for node in range(-100, 51):
                odds = exp(0.5 * node)
                u = (0.5 * node - centre) / sd
                density = 0.5 * odds / (1 + odds) ** 2
                tail = erfc(u / sqrt(2)) / 2
                normal_density = exp(-u * u / 2) / sqrt(2 * pi)
                mass += density * tail
                first += density * normal_density
                second += density * (tail + u * normal_density)
        tilted_mean = centre + sd * first / mass
        moments[0, i] = mass * exp(mean + variance / 2) if reflected else mass
        moments[1, i] = -tilted_mean if reflected else tilted_mean
        moments[2, i] = variance * (second / mass - (first / mass) ** 2)
    return moments
