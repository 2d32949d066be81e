"""The power of a t-test at each sample size, by resampling studies from a pool of subjects.

A test has one sample, or several independent ones, and asks whether their means add up to zero. A
sample that is subtracted has already had its sign changed. One sample gives a one-sample or paired
t-test, and several give Welch's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import nctdtr, ndtri

from ...environments import TIE, Array, Floats
from ..measures.estimator import t_test
from ..measures.intervals import t_margin

STUDIES = 4000  # At each size.
STUDY_SIZES = np.unique(np.geomspace(2, 10_000, 70).round().astype(int))
MOST_VALUES = 200  # A sample with more distinct values is binned into about this many.
SMALLEST_BOOTSTRAP_SAMPLE = 100  # A smaller one does not show the shape of a distribution.


@dataclass(frozen=True)
class Sample:
    """A frequency table: the distinct values of one sample, and how many subjects had each."""

    values: Floats
    counts: Floats

    @classmethod
    def from_tally(cls, tally: pl.DataFrame | None) -> Self:
        """From a table of each `value`, in rising order, and its `count`."""
        if tally is None:
            return cls(np.zeros(0), np.zeros(0))
        values = tally["value"].to_numpy()
        counts = tally["count"].to_numpy().astype(float)
        if len(values) <= MOST_VALUES:
            return cls(values, counts)
        grid_positions = ((values - values[0]) / np.ptp(values) * MOST_VALUES).round()
        _, bins = np.unique(grid_positions, return_inverse=True)
        bin_counts = np.bincount(bins, counts)
        bin_means = np.bincount(bins, counts * values) / bin_counts
        return cls(bin_means, bin_counts.astype(float))

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.counts))

    @property
    def sd(self) -> float:
        sd = np.sqrt(self.counts @ (self.values - self.mean) ** 2 / (self.size - 1))
        return float(sd) if sd > TIE else 0.0

    def population(self) -> Self:
        """What studies are drawn from: the sample or, if it is small, a normal fitted to it."""
        if self.size >= SMALLEST_BOOTSTRAP_SAMPLE or not self.sd:
            return self
        z = ndtri((np.arange(MOST_VALUES) + 0.5) / MOST_VALUES)
        return type(self)(self.mean + self.sd * z / z.std(), np.ones(MOST_VALUES))


@dataclass(frozen=True)
class PowerCurve:
    """The power at each of `STUDY_SIZES`, and the limits of its 95% interval."""

    power: Floats
    low: Floats
    high: Floats


def estimate_power(samples: Sequence[Sample], target: float, alpha: float) -> PowerCurve:
    """Simulated power, in a band that shows how uncertain the pool leaves the effect size.

    The band is the normal-theory power at each end of the effect size's interval. Its sample sizes
    are rescaled so that normal theory and the simulation reach the `target` at the same size.
    """
    has_spread = any(sample.sd for sample in samples)
    if not has_spread and not effect_size(samples):
        no_power = np.zeros(len(STUDY_SIZES))
        return PowerCurve(no_power, no_power, no_power)
    power = simulate_power([sample.population() for sample in samples], alpha)
    if not has_spread:
        return PowerCurve(power, power, power)
    # Several samples of one size are like one sample of their sums.
    effect = effect_size(samples) / np.sqrt(len(samples))
    simulated_size = required_size(power, target)
    theoretical_size = required_size(normal_theory_power(effect, 1.0 * STUDY_SIZES, alpha), target)
    efficiency = theoretical_size / simulated_size if simulated_size and theoretical_size else 1.0
    equivalent_sizes = np.maximum(STUDY_SIZES * efficiency, 2)
    smallest_effect, largest_effect = effect_size_interval(samples, effect)
    low = normal_theory_power(smallest_effect, equivalent_sizes, alpha)
    high = normal_theory_power(largest_effect, equivalent_sizes, alpha)
    return PowerCurve(power, np.minimum(low, power), np.maximum(high, power))


def required_size(powers: Floats, target: float) -> int | None:
    """The smallest sample size from which the power stays at the target or above, if any."""
    underpowered = np.flatnonzero(powers < target)
    if not len(underpowered):
        return int(STUDY_SIZES[0])
    last_underpowered = underpowered[-1]
    if last_underpowered == len(STUDY_SIZES) - 1:
        return None
    crossing = slice(last_underpowered, last_underpowered + 2)
    return int(np.ceil(np.interp(target, powers[crossing], STUDY_SIZES[crossing])))


def effect_size(samples: Sequence[Sample]) -> float:
    """Cohen's d, with the root mean square of the samples' SDs. With no spread it is infinite."""
    difference = sum(sample.mean for sample in samples)
    if abs(difference) < TIE:
        return 0.0
    sd = np.sqrt(np.mean([sample.sd**2 for sample in samples]))
    return float(difference / sd if sd else np.inf * difference)


def simulate_power(populations: Sequence[Sample], alpha: float) -> Floats:
    """For each of `STUDY_SIZES`, how often the t-test rejects with so many in each sample."""
    generator = np.random.default_rng(0)
    powers = np.ones(len(STUDY_SIZES))
    # Sums are of deviations from the population's mean, so that rounding makes no false spread.
    population_means = np.array([[population.mean] for population in populations])
    sums = np.zeros((len(populations), STUDIES))
    sums_of_squares = np.zeros((len(populations), STUDIES))
    increments = np.diff(STUDY_SIZES, prepend=0)
    for index, (size, increment) in enumerate(zip(STUDY_SIZES, increments, strict=True)):
        # Each study grows from the last, so that the curve is smooth.
        for number, population in enumerate(populations):
            new_sums, new_squares = _draw_deviations(population, increment, generator)
            sums[number] += new_sums
            sums_of_squares[number] += new_squares
        centred_squares = sums_of_squares - sums**2 / size
        exceeds_rounding = centred_squares > 1e-12 * sums_of_squares
        sds = np.sqrt(centred_squares * exceeds_rounding / (size - 1))
        means = population_means + sums / size
        p_values = t_test(means, sds, np.full(sds.shape, size)).p
        powers[index] = (p_values < alpha).mean()
        if powers[index] == 1:
            break
    return powers


def _draw_deviations(
    population: Sample, count: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """For each study, the sum and the sum of squares of `count` deviations from the mean."""
    deviations = population.values - population.mean
    probabilities = population.counts / population.size
    if count < len(deviations):
        draws = generator.choice(deviations, (STUDIES, count), p=probabilities)
        return draws.sum(1), (draws**2).sum(1)
    # With many draws, it is quicker to draw how often each value comes up.
    frequencies: Array = generator.multinomial(count, probabilities, STUDIES)
    return frequencies @ deviations, frequencies @ deviations**2


def normal_theory_power(effect: float, sizes: Floats, alpha: float) -> Floats:
    """The power of a two-sided one-sample t-test on normal values with this effect size."""
    degrees_of_freedom = sizes - 1
    critical_t = t_margin(1, degrees_of_freedom, alpha)
    noncentrality = abs(effect) * np.sqrt(sizes)
    # `nctdtr` is the CDF of the noncentral t. It gives NaN far out in a tail.
    cdf_at_lower = np.nan_to_num(nctdtr(degrees_of_freedom, noncentrality, -critical_t))
    cdf_at_upper = np.nan_to_num(nctdtr(degrees_of_freedom, noncentrality, critical_t))
    return np.asarray(1 - cdf_at_upper + cdf_at_lower)


def effect_size_interval(samples: Sequence[Sample], effect: float) -> tuple[float, float]:
    """The 95% interval of an effect size's magnitude, by inverting the noncentral t.

    It is widened if these values would make the effect size vary more than normal ones do.
    """
    variances = np.array([sample.sd**2 for sample in samples])
    sizes = [sample.size for sample in samples]
    effective_size = variances.sum() / (variances / sizes).sum()
    degrees_of_freedom = effective_size - 1
    magnitude = abs(effect)
    t = magnitude * np.sqrt(effective_size)
    bracket = 6 * np.sqrt(1 + t**2 / degrees_of_freedom)  # At least six standard errors of t.

    def effect_with_cdf(probability: float) -> float:
        """The true effect size under which a t this small or smaller has this probability."""

        def excess(noncentrality: float) -> float:
            cdf = nctdtr(degrees_of_freedom, noncentrality, t)
            return float(np.nan_to_num(cdf, nan=noncentrality < t) - probability)

        noncentrality = brentq(excess, t - bracket, t + bracket)
        return float(noncentrality / np.sqrt(effective_size))

    widening = np.sqrt(max(_variance_inflation(samples, effect), 1))
    low = magnitude - widening * (magnitude - effect_with_cdf(0.975))
    high = magnitude + widening * (effect_with_cdf(0.025) - magnitude)
    return max(low, 0), high


def _variance_inflation(samples: Sequence[Sample], effect: float) -> float:
    """The effect size's variance by its influence function, over that for one normal sample."""
    sign = np.sign(effect) or 1
    magnitude = abs(effect)
    total_variance = sum(sample.sd**2 * (1 - 1 / sample.size) for sample in samples)
    influence_variance = 0.0
    for sample in samples:
        z = sign * (sample.values - sample.mean) / np.sqrt(total_variance)
        influence = z - magnitude / 2 * (z**2 - np.average(z**2, weights=sample.counts))
        influence_variance += np.average(influence**2, weights=sample.counts)
    return influence_variance / (1 + magnitude**2 / 2)
