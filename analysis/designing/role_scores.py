"""Evidence about rivals whose subjects come in yoked sets.

The scores of a set's members are taken to be jointly normal under each rival (Wood, 2010).
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtri

from ...environments import Floats, Ints
from ...scenarios.spec.scenario import ROLES
from ...scenarios.storage.run import ConditionLog, Run
from ..measures.measure import scores
from .evidence import Evidence
from .priors import sobol_quantiles

FLOOR = 1e-3  # No score varies by less than this, so that an exact value has a density.
FOLDS = 10
CLEAR = 3  # Standard errors.
POINTS = 128  # Of a rival's prior, at which a study's people may all be.


def role_scores(run: Run) -> Floats:
    """(groups, yoked sets, roles): each member's accuracy, the leader's first."""
    order = "subject", pl.col("role").cast(pl.Enum(ROLES))
    values = [scores(condition).sort(order).collect()["accuracy"] for condition in run.conditions]
    return np.reshape(values, (len(values), -1, len(run.conditions[0].roles)))


def advantages(values: Floats) -> Floats:
    """The leader's advantage over each partner, from `role_scores`."""
    return np.asarray(values[..., :1] - values[..., 1:])


def by_normal_fits(values: Floats) -> Floats:
    """The log evidence for each set, by distributions that were fitted to other sets."""
    rivals, sets, roles = values.shape
    logs = np.empty((rivals, sets, rivals))
    fold = np.arange(sets) % FOLDS
    for left_out in np.unique(fold):
        for rival, training in enumerate(values[:, fold != left_out]):
            covariance = np.cov(training.T, bias=True) + FLOOR**2 * np.eye(roles)
            apart = values[:, fold == left_out] - training.mean(0)
            distance = (apart @ np.linalg.inv(covariance) * apart).sum(-1)
            logs[:, fold == left_out, rival] = -(distance + np.linalg.slogdet(covariance)[1]) / 2
    return logs


def evidence_of_sets(values: Floats, alike: Ints) -> Evidence:
    """`alike` has, for each rival, the first that is the same as it. Those are fitted as one."""
    logs = by_normal_fits(values)[..., alike]
    return Evidence(logs, logs, np.arange(logs.shape[1]))


def difference_in(first: Floats, second: Floats) -> str | None:
    """How two rivals' means differ, if they do: in "kind", or only in "size"."""
    means = np.array([sets.mean(0) for sets in (first, second)])
    errors = np.array([sets.std(0) / np.sqrt(len(sets)) for sets in (first, second)]) + 1e-9
    differ = abs(means[0] - means[1]) > CLEAR * np.hypot(*errors)
    signs = np.sign(means) * (abs(means) > CLEAR * errors)
    if (differ & (signs[0] != signs[1])).any():
        return "kind"
    return "size" if differ.any() else None


@dataclass(frozen=True)
class ScoresAtPoints:
    """How one rival's scores are distributed when everyone's parameters are at one point."""

    means: Floats  # (points, roles)
    spreads: Floats  # (points, roles)
    residuals: Floats  # (yoked sets, roles), in units of the spread.

    def natural_parameters(self) -> Floats:
        """(statistics, points): what the sum of yy', of y and of 1 add to a log likelihood."""
        roles = self.means.shape[1]
        shape = self.residuals.T @ self.residuals / len(self.residuals)
        covariances = self.spreads[:, :, None] * shape * self.spreads[:, None]
        covariances += FLOOR**2 * np.eye(roles)
        precisions = np.linalg.inv(covariances)
        linear = np.einsum("pij,pj->pi", precisions, self.means)
        constant = (linear * self.means).sum(1) + np.linalg.slogdet(covariances)[1]
        return np.column_stack([-precisions.reshape(-1, roles**2) / 2, linear, -constant / 2]).T


class SetsSharingValues:
    """Studies of yoked sets in which everyone has the same parameters."""

    points = POINTS

    def __init__(self, run: Run, values: Floats, alike: Ints, seed: int) -> None:
        self.most_subjects = values.shape[1] // 4
        self._rivals = [_at_points(run.conditions[rival], values[rival], seed) for rival in alike]
        self._coefficients = np.stack([rival.natural_parameters() for rival in self._rivals], 1)

    def log_likelihoods(self, truths: Ints, count: int, generator: np.random.Generator) -> Floats:
        tables = []
        for rival in self._rivals:
            residuals = generator.choice(rival.residuals, (len(truths), count))
            drawn = rival.means[truths, None] + rival.spreads[truths, None] * residuals
            squares = (drawn.swapaxes(1, 2) @ drawn).reshape(len(truths), -1)
            statistics = np.column_stack([squares, drawn.sum(1), np.full(len(truths), count)])
            tables.append(np.tensordot(statistics, self._coefficients, 1))
        return np.array(tables)


def _at_points(condition: ConditionLog, values: Floats, seed: int) -> ScoresAtPoints:
    """Each score's mean and spread, by quadratic regression on the members' parameters."""
    drawn, at_points = _normal_scores(condition, seed)

    def regression(outcomes: Floats) -> tuple[Floats, Floats]:
        inputs = [np.column_stack([np.ones(len(z)), z, z**2]) for z in (drawn, at_points)]
        slopes = np.linalg.lstsq(inputs[0], outcomes)[0]
        return inputs[0] @ slopes, inputs[1] @ slopes

    expected, means = regression(values)
    misses = abs(values - expected)
    least = np.maximum(misses.mean(0) / 4, 1e-9)
    expected_spreads, spreads = (np.maximum(spread, least) for spread in regression(misses))
    return ScoresAtPoints(means.clip(0, 1), spreads, (values - expected) / expected_spreads)


def _normal_scores(condition: ConditionLog, seed: int) -> tuple[Floats, Floats]:
    """Each member's drawn parameters as normal scores: in the sets, and at the points.

    At a point, the roles that have one distribution for a parameter have one value of it.
    """
    subjects = condition.scan("subjects")
    columns = [np.empty((condition.subjects, 0))]
    unknowns = []
    for role, record in condition.roles.items():
        for name, distribution in record["params"].items():
            if isinstance(distribution, dict) and name in subjects.collect_schema():
                members = subjects.filter(role=role).sort("subject")
                ranks = members.select(pl.col(name).rank() / (pl.len() + 1)).collect()
                columns.append(ndtri(ranks.to_numpy()))
                unknowns.append(f"{name} {distribution}")
    distinct = list(dict.fromkeys(unknowns))
    quantiles = sobol_quantiles(POINTS, len(distinct), seed)
    return np.hstack(columns), ndtri(quantiles[:, [distinct.index(name) for name in unknowns]])
