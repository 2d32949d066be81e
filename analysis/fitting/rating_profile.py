"""The best parameters of a rating's response, given the values that a learner predicted.

A rating's log likelihood is that of an interval-censored normal regression on the prediction and
on ln(n), mixed with a chance of repeating the last rating. Least squares gives the start, which is
already the answer on a scale with no steps or ends. Newton's method does the rest.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, inf, log
from typing import Self

import numpy as np

from ...environments import Bools, Floats, Ints
from ...environments.responses import STICKINESS, TREND
from ...environments.scales import Scale, is_narrow, log_normal_density, log_normal_mass
from ...environments.support.arrays import kernel
from .histories import Histories
from .newton import maximise

INTERCEPT = "response_intercept"
SLOPE = "response_slope"
NOISE = "response_noise"
SOLVABLE = (INTERCEPT, SLOPE, TREND, NOISE, STICKINESS)  # In the order of a point's entries.
AT_SLOPE = SOLVABLE.index(SLOPE)
AT_NOISE = SOLVABLE.index(NOISE)  # A point holds its logarithm.
AT_STICKINESS = SOLVABLE.index(STICKINESS)
LINE = slice(0, AT_NOISE)

NO_PRECEDENT = -1.0  # In `repeats`.


@dataclass(frozen=True)
class RatingTable:
    """Some participants' ratings, one participant after another."""

    starts: Ints  # Where each participant's begin, and where the last one's end.
    ratings: Floats
    lowest: Floats  # The limits of the opinions that would be given as each rating.
    highest: Floats
    log_numbers: Floats
    repeats: Floats  # 1 if a rating equals the last, and otherwise 0 or NO_PRECEDENT.

    @classmethod
    def of(cls, histories: Histories, scale: Scale) -> Self:
        rows = histories.judgements
        ratings = rows["response"].to_numpy().astype(float)
        last = rows["last"].to_numpy()
        return cls(
            rows["who"].to_numpy().searchsorted(np.arange(len(histories) + 1)),
            ratings,
            *scale.limits(ratings),
            np.log(rows["number"].to_numpy()),
            np.where(np.isnan(last), NO_PRECEDENT, last == ratings),
        )

    @property
    def most(self) -> int:
        """How many ratings the participant with the most gave."""
        return int(np.diff(self.starts).max())


def best_response(
    table: RatingTable,
    who: Ints,
    predictions: Floats,
    bounds: Mapping[str, tuple[Floats | float, Floats | float]],
) -> tuple[Floats, dict[str, Floats]]:
    """Each case's highest log likelihood, and the values of the SOLVABLE parameters there.

    `predictions` is (cases, ratings). A parameter whose two bounds are equal is fixed. The slope is
    as near to 0 as it may be wherever it makes no difference.
    """
    low, high = (_as_points(bounds, end, len(who)) for end in (0, 1))
    sums = _sums(table.starts, table.ratings, table.log_numbers, table.repeats, who, predictions)
    # Repeats may be left over from the last rating, so the start is taken from the others.
    is_sticky = high[:, AT_STICKINESS] > 0
    fresh = np.where(is_sticky[:, None, None], sums[:, 0], sums.sum(1))
    idle = _predictions_are_idle(sums.sum(1), low[:, 0] < high[:, 0])
    low[idle, AT_SLOPE] = high[idle, AT_SLOPE] = np.clip(0, low, high)[idle, AT_SLOPE]

    start = np.empty_like(low)
    start[:, LINE], squares = _least_squares(fresh, low[:, LINE], high[:, LINE])
    start[:, AT_NOISE] = np.log(squares / fresh[:, 0, 0].clip(1)) / 2
    has_precedent = np.append(0, np.cumsum(table.repeats != NO_PRECEDENT))
    chances_to_repeat = np.diff(has_precedent[table.starts]).take(who)
    start[:, AT_STICKINESS] = sums[:, 1, 0, 0] / chances_to_repeat.clip(1)

    def derivatives(cases: Ints, points: Floats) -> tuple[Floats, Floats, Floats]:
        columns = table.lowest, table.highest, table.log_numbers, table.repeats
        return _derivatives(table.starts, *columns, who, predictions, cases, points)

    points, logs = maximise(derivatives, start, low, high)
    points[:, AT_NOISE] = np.exp(points[:, AT_NOISE]).clip(*bounds[NOISE])
    return np.where(np.isnan(logs), -inf, logs), dict(zip(SOLVABLE, points.T, strict=True))


def _as_points(
    bounds: Mapping[str, tuple[Floats | float, Floats | float]], end: int, cases: int
) -> Floats:
    points = np.empty((cases, len(SOLVABLE)))
    for column, name in zip(points.T, SOLVABLE, strict=True):
        column[:] = bounds[name][end]
    points[:, AT_NOISE] = np.log(points[:, AT_NOISE])
    return points


def _predictions_are_idle(sums: Floats, has_intercept: Bools) -> Bools:
    """Where they are all 0 or, if the intercept is free, all the same."""
    squares = sums[:, 1, 1]
    spread = squares - has_intercept * sums[:, 0, 1] ** 2 / sums[:, 0, 0].clip(1)
    return np.asarray(spread <= 1e-10 * squares + 1e-20)


def _least_squares(sums: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The intercept, slope and trend within their bounds, and the sum of squared residuals."""
    # Dividing by the ratings' variation makes the tolerance independent of their units.
    variation = sums[:, -1, -1] - sums[:, 0, -1] ** 2 / sums[:, 0, 0].clip(1)
    variation = np.maximum(variation, 1e-12 * sums[:, -1, -1] + 1e-300)
    scaled = sums / variation[:, None, None]

    def derivatives(cases: Ints, lines: Floats) -> tuple[Floats, Floats, Floats]:
        return _quadratic(scaled, cases, lines)

    lines, values = maximise(derivatives, np.zeros_like(low), low.copy(), high.copy())
    return lines, np.maximum(-2 * values, 1e-12) * variation


@kernel
def _quadratic(sums: Floats, cases: Ints, lines: Floats) -> tuple[Floats, Floats, Floats]:
    """Minus half the sum of squared residuals, with its derivatives."""
    values = np.empty(len(cases))
    gradients = np.empty((len(cases), 3))
    hessians = np.empty((len(cases), 3, 3))
    for row, case in enumerate(cases):
        values[row] = -sums[case, 3, 3] / 2
        for i in range(3):
            gradients[row, i] = sums[case, i, 3]
            for j in range(3):
                gradients[row, i] -= sums[case, i, j] * lines[row, j]
                hessians[row, i, j] = -sums[case, i, j]
            values[row] += lines[row, i] * (sums[case, i, 3] + gradients[row, i]) / 2
    return values, gradients, hessians


@kernel
def _sums(
    starts: Ints,
    ratings: Floats,
    log_numbers: Floats,
    repeats: Floats,
    who: Ints,
    predictions: Floats,
) -> Floats:
    """(cases, 2, 4, 4): products of 1, prediction, ln(n) and rating, for fresh ones and repeats."""
    sums = np.zeros((len(who), 2, 4, 4))
    for case in range(len(who)):
        first = starts[who[case]]
        for at in range(first, starts[who[case] + 1]):
            terms = (1.0, predictions[case, at - first], log_numbers[at], ratings[at])
            kind = int(repeats[at] == 1)
            for i in range(4):
                for j in range(4):
                    sums[case, kind, i, j] += terms[i] * terms[j]
    return sums


@kernel
def _derivatives(
    starts: Ints,
    lowest: Floats,
    highest: Floats,
    log_numbers: Floats,
    repeats: Floats,
    who: Ints,
    predictions: Floats,
    cases: Ints,
    points: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The log likelihood of some cases' ratings, with its gradient and the Hessian's lower half."""
    logs = np.zeros(len(cases))
    gradients = np.zeros((len(cases), 5))
    hessians = np.zeros((len(cases), 5, 5))
    for row, case in enumerate(cases):
        intercept, slope, trend, log_noise, stickiness = points[row]
        precision = exp(-log_noise)
        log_fresh = log(1 - stickiness)
        first = starts[who[case]]
        for at in range(first, starts[who[case] + 1]):
            terms = (1.0, predictions[case, at - first], log_numbers[at])
            mean = intercept + slope * terms[1] + trend * terms[2]
            is_density = lowest[at] == highest[at]
            log_chance, m0, m1, m2, m3 = _moments(
                (lowest[at] - mean) * precision, (highest[at] - mean) * precision
            )
            log_chance -= log_noise * is_density

            # `weight` is the chance that the rating was made afresh, given what it is.
            weight = 1.0
            by_stickiness = 0.0
            shared = 0.0  # The mixed derivative with stickiness, as a multiple of the gradient.
            if repeats[at] == 1 and stickiness > 0:
                chance = 0.0 if is_density else exp(log_chance)
                total = stickiness + (1 - stickiness) * chance
                log_chance = log(total)
                weight = 1 - stickiness / total
                by_stickiness = (1 - chance) / total
                shared = -chance / total**2
            elif repeats[at] != NO_PRECEDENT:
                log_chance += log_fresh
                by_stickiness = -1 / (1 - stickiness)

            by_mean = -m0 * precision
            by_noise = -m1
            mean_mean = weight * (-m1 * precision**2 - weight * by_mean**2)
            mean_noise = weight * ((m0 - m2) * precision - weight * by_mean * by_noise)
            logs[row] += log_chance
            for i in range(3):
                gradients[row, i] += weight * by_mean * terms[i]
                for j in range(i + 1):
                    hessians[row, i, j] += mean_mean * terms[i] * terms[j]
                hessians[row, 3, i] += mean_noise * terms[i]
                hessians[row, 4, i] += shared * by_mean * terms[i]
            gradients[row, 3] += weight * by_noise
            gradients[row, 4] += by_stickiness
            hessians[row, 3, 3] += weight * (m1 - m3 - weight * by_noise**2)
            hessians[row, 4, 3] += shared * by_noise
            hessians[row, 4, 4] -= by_stickiness**2
    return logs, gradients, hessians


@kernel
def _moments(low: float, high: float) -> tuple[float, float, float, float, float]:
    """The log of the normal mass between two limits, and [zᵏφ(z)] over that mass, for k to 3.

    If the limits are equal, it is the log density and the limits of those ratios.
    """
    log_mass = log_normal_density(low) if low == high else log_normal_mass(low, high)
    if is_narrow(low, high):
        z = (low + high) / 2
        return log_mass, -z, 1 - z**2, 2 * z - z**3, 3 * z**2 - z**4
    at_low = exp(log_normal_density(low) - log_mass)
    at_high = exp(log_normal_density(high) - log_mass)
    low = low if at_low else 0.0  # An infinite limit adds nothing.
    high = high if at_high else 0.0
    return (
        log_mass,
        at_high - at_low,
        high * at_high - low * at_low,
        high**2 * at_high - low**2 * at_low,
        high**3 * at_high - low**3 * at_low,
    )
