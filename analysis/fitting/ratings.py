"""The line from a model's values to people's ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...environments import Floats
from ...environments.abilities import PredictsOutcomes
from ...environments.support.protocols import has
from .histories import Histories

Bounds = tuple[float, float]
INTERCEPT, SLOPE, NOISE = LINE = ("response_intercept", "response_slope", "response_noise")
FEWEST_THINGS = 3  # A line through two points fits anything.


@dataclass(frozen=True)
class Ratings:
    """What a fit must know of a run's ratings, so that nothing depends on their units."""

    mean: float
    sd: float
    largest_value: float  # Of a learner's.
    show_a_line: bool  # Whether anyone was asked enough different things.

    @classmethod
    def of(cls, conditions: Sequence[Histories]) -> "Ratings":
        ratings = np.concatenate([own.judgements["response"].to_numpy() for own in conditions])
        things = pl.struct("problem", "question", "trial").n_unique().over("who").max()
        most = max(own.judgements.select(things).item() or 0 for own in conditions)
        rules = [own.task.rules_of(problem) for own in conditions for problem in own.task.problems]
        largest = max(each.largest_value if has(each, PredictsOutcomes) else 1 for each in rules)
        if not len(ratings) or ratings.min() == ratings.max():
            return cls(float(ratings[:1].sum()), 1, largest, most >= FEWEST_THINGS)
        return cls(float(ratings.mean()), float(ratings.std()), largest, most >= FEWEST_THINGS)

    @property
    def bounds(self) -> dict[str, Bounds]:
        return {
            INTERCEPT: (self.mean - 15 * self.sd, self.mean + 15 * self.sd),
            SLOPE: (0, 30 * self.sd / self.largest_value),
            NOISE: (self.sd / 1000, 5 * self.sd),
        }


def sums_of(values: Floats, ratings: Floats, given: Floats) -> Floats:
    """(6, subjects): all that a line needs, from arrays of shape (answers, subjects)."""
    x, y = np.where(given, values, 0), ratings * given
    products = (np.einsum("as,as->s", a, b) for a, b in [(x, x), (x, y), (y, y)])
    return np.array([given.sum(0), x.sum(0), y.sum(0), *products])


def best_line(
    sums: Floats, centre: float, known: Mapping[str, Floats], solved: Mapping[str, Bounds]
) -> tuple[Floats, dict[str, Floats]]:
    """The log likelihood at the best values of the `solved` parameters, and those values.

    The sums are of the ratings less `centre`. The intercept has no bounds, and the slope is 0
    wherever the model's values do not vary.
    """
    n, x, y, xx, xy, yy = sums
    count = np.maximum(n, 1)
    if INTERCEPT in solved:
        spread, together, total = xx - x * x / count, xy - x * y / count, yy - y * y / count
    else:
        offset = known[INTERCEPT] - centre
        spread, together, total = xx, xy - offset * x, yy - 2 * offset * y + n * offset**2
    line = dict(known)
    if SLOPE in solved:
        varies = spread > 1e-10 * xx + 1e-20
        line[SLOPE] = (varies * together / np.where(varies, spread, 1)).clip(*solved[SLOPE])
    if INTERCEPT in solved:
        line[INTERCEPT] = centre + (y - line[SLOPE] * x) / count
    squares = (total - 2 * line[SLOPE] * together + line[SLOPE] ** 2 * spread).clip(0)
    if NOISE in solved:
        line[NOISE] = np.sqrt(squares / count).clip(*solved[NOISE])
    logs = -squares / (2 * line[NOISE] ** 2) - n * np.log(line[NOISE] * np.sqrt(2 * np.pi))
    return np.where(np.isnan(logs), -np.inf, logs), {name: line[name] for name in solved}
