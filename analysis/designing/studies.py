"""Drawing studies of every size from a pool, and counting those whose test succeeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import nctdtr, ndtri

from ...environments import TIE, Floats
from ..measures.estimator import t_test
from ..measures.intervals import t_margin

STUDIES = 4000  # At each size.
SIZES = np.unique(np.geomspace(2, 10_000, 70).round().astype(int))
MOST_VALUES = 200  # A sample's values are pooled into this many, if there are more.
FEWEST_VALUES = 100  # That show the shape of a distribution.


@dataclass(frozen=True)
class SampleValues:
    """The distinct values that the units of one sample had, and how many had each."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, tally: pl.DataFrame | None) -> Self:
        if tally is None:
            return cls(np.zeros(0), np.zeros(0))
        values, counts = tally["value"].to_numpy(), tally["count"].to_numpy().astype(float)
        if len(values) <= MOST_VALUES:
            return cls(values, counts)
        places = ((values - values[0]) / np.ptp(values) * MOST_VALUES).round()
        bins = np.unique(places, return_inverse=True)[1]
        merged = np.bincount(bins, counts)
        return cls(np.bincount(bins, counts * values) / merged, merged.astype(float))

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
        """What studies are drawn from: these values or, if they are few, normal ones like them."""
        if self.size >= FEWEST_VALUES or not self.sd:
            return self
        z = ndtri((np.arange(MOST_VALUES) + 0.5) / MOST_VALUES)
        return type(self)(self.mean + self.sd * z / z.std(), np.ones(MOST_VALUES))


def effect_size(samples: Sequence[SampleValues]) -> float:
    """As `contrast` gives it, but infinite for a difference with no spread."""
    difference = sum(sample.mean for sample in samples)
    if abs(difference) < TIE:
        return 0.0
    sd = np.sqrt(np.mean([sample.sd**2 for sample in samples]))
    return float(difference / sd if sd else np.inf * difference)


def power_at(samples: Sequence[SampleValues], alpha: float) -> Floats:
    """For each of SIZES, how often the test rejects with so many units in each sample."""
    generator, rejected = np.random.default_rng(0), np.ones(len(SIZES))
    sums, squares = np.zeros((2, len(samples), STUDIES))
    centres = np.array([[sample.mean] for sample in samples])  # So that rounding leaves no spread.
    for at, (size, more) in enumerate(zip(SIZES, np.diff(SIZES, prepend=0), strict=True)):
        # Each study grows from the last, so that the curve is smooth.
        for number, sample in enumerate(samples):
            values, shares = sample.values - sample.mean, sample.counts / sample.size
            if more < len(values):
                added = generator.choice(values, (STUDIES, more), p=shares)
                sums[number] += added.sum(1)
                squares[number] += (added**2).sum(1)
            else:
                times = generator.multinomial(more, shares, STUDIES)
                sums[number] += times @ values
                squares[number] += times @ values**2
        spread = squares - sums**2 / size
        sd = np.sqrt(spread * (spread > 1e-12 * squares) / (size - 1))
        rejected[at] = (t_test(centres + sums / size, sd, np.full(sd.shape, size)).p < alpha).mean()
        if rejected[at] == 1:
            break
    return rejected


def needed(powers: Floats, target: float) -> int | None:
    """The smallest size from which the power stays at the target or above."""
    short = np.flatnonzero(powers < target)
    if not len(short):
        return int(SIZES[0])
    if short[-1] == len(SIZES) - 1:
        return None
    around = slice(short[-1], short[-1] + 2)
    return int(np.ceil(np.interp(target, powers[around], SIZES[around])))


def curves_of(samples: Sequence[SampleValues], target: float, alpha: float) -> dict[str, Floats]:
    """Simulated power, and the textbook's at each end of the interval, scaled to agree with it."""
    if not any(sample.sd for sample in samples) and not effect_size(samples):
        return dict.fromkeys(["power", "low", "high"], np.zeros(len(SIZES)))
    simulated = power_at([sample.population() for sample in samples], alpha)
    if not any(sample.sd for sample in samples):
        return dict.fromkeys(["power", "low", "high"], simulated)
    # Several samples of one size are like one sample of their sums.
    size = effect_size(samples) / np.sqrt(len(samples))
    ours, textbook = (
        needed(p, target) for p in (simulated, t_test_power(size, 1.0 * SIZES, alpha))
    )
    sets = np.maximum(SIZES * (textbook / ours if ours and textbook else 1.0), 2)
    low, high = (t_test_power(end, sets, alpha) for end in size_interval(samples, size))
    return {
        "power": simulated,
        "low": np.minimum(low, simulated),
        "high": np.maximum(high, simulated),
    }


def t_test_power(size: float, sets: Floats, alpha: float) -> Floats:
    """The textbook power, for normal differences with this effect size."""
    critical = t_margin(1, sets - 1, alpha)
    centre = abs(size) * np.sqrt(sets)
    below, above = (np.nan_to_num(nctdtr(sets - 1, centre, end)) for end in (-critical, critical))
    return np.asarray(1 - above + below)


def size_interval(samples: Sequence[SampleValues], size: float) -> tuple[float, float]:
    """The 95% interval of an effect size's magnitude, from the noncentral t.

    It is widened if these values would make the size vary more than normal ones do.
    """
    variances = np.array([sample.sd**2 for sample in samples])
    sets = variances.sum() / (variances / [sample.size for sample in samples]).sum()
    sign, size = np.sign(size) or 1, abs(size)
    t = size * np.sqrt(sets)
    reach = 6 * np.sqrt(1 + t**2 / (sets - 1))

    def end(share: float) -> float:
        centre = brentq(
            lambda c: np.nan_to_num(nctdtr(sets - 1, c, t), nan=c < t) - share, t - reach, t + reach
        )
        return float(centre / np.sqrt(sets))

    spread = 0.0  # Of each value's influence on the effect size.
    total = sum(sample.sd**2 * (1 - 1 / sample.size) for sample in samples)
    for sample in samples:
        z = sign * (sample.values - sample.mean) / np.sqrt(total)
        influence = z - size / 2 * (z**2 - np.average(z**2, weights=sample.counts))
        spread += np.average(influence**2, weights=sample.counts)
    wider = np.sqrt(max(spread / (1 + size**2 / 2), 1))
    return max(size - wider * (size - end(0.975)), 0), size + wider * (end(0.025) - size)
