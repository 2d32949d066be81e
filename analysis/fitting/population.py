"""A normal population of participants, inferred from a Gaussian site for each of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.optimize import minimize

from ...environments import Floats, Ints
from .sampling import WIDE
from .sites import Sites, times

SMALLEST_SD = 1e-5
LARGEST_SD = 8.0


@dataclass(frozen=True)
class Populations:
    """Some populations, such as draws from a posterior.

    In each, participant i's probits are normal with the mean `design[i] @ coefficients`.
    """

    coefficients: Floats  # (populations, terms, parameters)
    sds: Floats  # (populations, parameters)

    def __len__(self) -> int:
        return len(self.sds)

    @classmethod
    def vague(cls, terms: int, size: int) -> Self:
        """The one that is as wide as a participant's probits are under the prior."""
        return cls(np.zeros((1, terms, size)), np.full((1, size), np.hypot(WIDE, 1)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        coefficients = np.concatenate([part.coefficients for part in parts])
        return cls(coefficients, np.concatenate([part.sds for part in parts]))

    def take(self, rows: Ints) -> Self:
        return type(self)(self.coefficients[rows], self.sds[rows])

    def means(self, design: Floats) -> Floats:
        """(populations, participants, parameters)"""
        return design @ self.coefficients

    def log_prior(self) -> Floats:
        """Normal on the coefficients, and a standard half-normal on each standard deviation."""
        of_coefficients = (self.coefficients**2).sum((1, 2)) / WIDE**2
        return np.asarray(-(of_coefficients + (self.sds**2).sum(1)) / 2)


def gibbs_sweep(
    sites: Sites, design: Floats, chains: Populations, random: np.random.Generator
) -> Populations:
    """One step of each chain toward the posterior.

    The coefficients are drawn with the participants integrated out. The standard deviations are
    drawn in both the non-centred and the centred form (Yu & Meng, 2011), because the first mixes
    well where people hardly differ, and the second where they plainly do.
    """
    sds = chains.sds[:, None]
    covariances = sites.standard_covariances(sds)
    coefficients = _draw_coefficients(sites, design, sds, covariances, random)
    slopes = sites.slopes(design @ coefficients)
    noise = times(np.linalg.cholesky(covariances), random.standard_normal(slopes.shape))
    standard_deviates = times(covariances, sds * slopes) + noise

    size = sds.shape[-1]
    precision = np.einsum(
        "cia,iab,cib->cab", standard_deviates, sites.precisions, standard_deviates
    )
    signed_sds = _draw_normal(precision + np.eye(size), (standard_deviates * slopes).sum(1), random)

    squares = signed_sds**2 * (standard_deviates**2).sum(1)
    proposed = squares / random.chisquare(len(design) - 1, squares.shape)
    accepted = np.log(random.random(squares.shape)) < (signed_sds**2 - proposed) / 2
    new_sds = np.where(accepted, np.sqrt(proposed), abs(signed_sds))
    return Populations(coefficients, new_sds.clip(SMALLEST_SD, LARGEST_SD))


def likeliest(sites: Sites, design: Floats, start: Populations) -> Populations:
    """The population with the highest evidence. Given its sds, its means have a closed form."""

    def best_at(sds: Floats) -> Populations:
        covariances = sites.standard_covariances(sds[None, None])
        precision, shift = _coefficients_site(sites, design, sds[None, None], covariances)
        # Whatever the data leave open stays where it started, and within reach of the sites.
        pull = 0.01 / WIDE**2
        pulled = precision[0] + pull * np.eye(shift.size)
        coefficients = np.linalg.solve(pulled, shift[0] + pull * start.coefficients.ravel())
        return Populations(coefficients.reshape(start.coefficients.shape), sds[None])

    def objective(log_sds: Floats) -> tuple[float, Floats]:
        logs, gradients = log_evidence(sites, design, best_at(np.exp(log_sds)))
        return -float(logs.sum()), -gradients.sum(0)

    bounds = [np.log([SMALLEST_SD, LARGEST_SD])] * start.sds.size
    found = minimize(
        objective, np.log(start.sds[0]), jac=True, bounds=bounds, options={"gtol": 1e-3}
    )
    return best_at(np.exp(found.x))


def log_evidence(sites: Sites, design: Floats, population: Populations) -> tuple[Floats, Floats]:
    """Each participant's, but for a constant; and its gradient in the logarithms of the sds."""
    means = population.means(design)[0]
    covariances = sites.standard_covariances(population.sds)
    slopes = sites.slopes(means)
    deviates = times(covariances, population.sds * slopes)
    at_means = ((sites.shifts + slopes) * means).sum(1)
    gains = (deviates * population.sds * slopes).sum(1)
    logs = (at_means + gains + np.linalg.slogdet(covariances)[1]) / 2
    return logs, deviates**2 + covariances.diagonal(0, 1, 2) - 1


def scores(sites: Sites, design: Floats, population: Populations) -> Floats:
    """(participants, coefficients): the gradient of each one's log evidence."""
    means = population.means(design)[0]
    posterior_means, _ = sites.posteriors(means, population.sds)
    by_mean = (posterior_means - means) / population.sds**2
    return np.asarray(design[:, :, None] * by_mean[:, None]).reshape(len(design), -1)


def _draw_coefficients(
    sites: Sites, design: Floats, sds: Floats, covariances: Floats, random: np.random.Generator
) -> Floats:
    precision, shift = _coefficients_site(sites, design, sds, covariances)
    precision += np.eye(shift.shape[1]) / WIDE**2
    return _draw_normal(precision, shift, random).reshape(len(sds), design.shape[1], -1)


def _coefficients_site(
    sites: Sites, design: Floats, sds: Floats, covariances: Floats
) -> tuple[Floats, Floats]:
    """The precision and shift of the coefficients' likelihood, for each of some sets of sds."""
    shrinkage = covariances * sds[..., None, :] / sds[..., :, None]
    precisions = shrinkage @ sites.precisions
    pairs = design[:, :, None] * design[:, None]
    precision = np.tensordot(precisions, pairs, (1, 0)).transpose(0, 3, 1, 4, 2)
    shift = (design.T @ times(shrinkage, sites.shifts)).reshape(len(sds), -1)
    precision = precision.reshape(*shift.shape, -1)
    return (precision + precision.mT) / 2, shift


def _draw_normal(precision: Floats, shift: Floats, random: np.random.Generator) -> Floats:
    noise = times(np.linalg.cholesky(precision), random.standard_normal(shift.shape))
    return np.asarray(np.linalg.solve(precision, (shift + noise)[..., None])[..., 0])
