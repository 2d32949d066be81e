"""The probability of a table's cases with a causal link and without one, by exact sums.

Call a case *open* if the background leaves the cause room to act: it produces no effect, when the
cause is generative, or produces one, when it is preventive. Let u be the chance of that. The cause
*misses* with chance u(1 − w₁), and otherwise the case looks like a *hit*, with chance
(1 − u) + u·w₁. Given the number k of hits that were the cause's own doing, u and w₁ have
independent beta distributions. So the double integral is a sum over k of positive terms.
"""

from math import exp, lgamma, log

import numpy as np
import scipy

from ...environments import Floats, Ints
from ...environments.support.arrays import kernel
from .beta_mgf import NEGLIGIBLE, beta_mgf, mgfs_adding, mgfs_moving
from .priors import Prior

MAX_BIAS = 200  # With alpha and beta up to this, every term that matters fits in a float.


def with_link(counts: Ints, prior: Prior, preventive: bool) -> tuple[Floats, Floats]:
    """ln P(cases | link), and the posterior mean of w₁."""
    # The cells are put in the order hits, misses, open and closed, and the prior in terms of u.
    if preventive:  # u = w₀
        cells = counts[:, [1, 0, 2, 3]]
        level = prior.level
        slope_u = prior.slope0
    else:  # u = 1 − w₀
        cells = counts[:, [0, 1, 3, 2]]
        level = prior.level + prior.slope0
        slope_u = -prior.slope0
    log_integrals, means = _integrals(
        np.ascontiguousarray(cells), slope_u.copy(), prior.slope1.copy()
    )
    log_evidence = np.logaddexp.reduce(level + log_integrals)
    term_weights = np.exp(level + log_integrals - log_evidence)
    return log_evidence, (term_weights * means).sum(0)


def without_link(counts: Ints, prior: Prior) -> Floats:
    """ln P(cases | no link)."""
    a, b, c, d = counts.T
    mgfs = (np.exp(prior.level) * _mgfs(a + c, b + d, prior.slope0.copy())).sum(0)
    log_evidence: Floats = scipy.special.betaln(a + c + 1, b + d + 1) + np.log(mgfs)
    return log_evidence


@kernel
def _integrals(cells: Ints, slope_u: Floats, slope_w: Floats) -> tuple[Floats, Floats]:
    """The two results of `_integral`, each as (terms of the prior, subjects)."""
    log_integrals = np.empty(slope_u.shape)
    means = np.empty(slope_u.shape)
    for term in range(len(slope_u)):
        last_arguments = (-1, 0, 0, 0, 0.0, 0.0)
        result = (0.0, 0.0)
        for i, (hits, misses, opened, closed) in enumerate(cells):
            arguments = hits, misses, opened, closed, slope_u[term, i], slope_w[term, i]
            if arguments != last_arguments:  # With a fixed table, a whole group is often alike.
                last_arguments = arguments
                result = _integral(*arguments)
            log_integrals[term, i], means[term, i] = result
    return log_integrals, means


@kernel
def _integral(
    hits: int, misses: int, opened: int, closed: int, slope_u: float, slope_w: float
) -> tuple[float, float]:
    """ln ∬ likelihood · exp(slope_u·u + slope_w·w₁), and the mean of w₁ under that integrand.

    `opened` and `closed` count the cases without the cause.
    """

    def term_ratio(k: int) -> float:
        """Term k + 1 over term k, under a flat prior. Once below 1, it stays there."""
        return (hits - k) / (closed + hits - k) * (opened + misses + k + 1) / (misses + k + 2)

    # Bisect for the largest term.
    peak = 0
    upper = hits
    while peak < upper:
        middle = (peak + upper) // 2
        if term_ratio(middle) > 1:
            peak = middle + 1
        else:
            upper = middle
    log_peak = (
        _log_beta(opened + misses + peak, closed + hits - peak)
        + _log_beta(peak, misses)
        - (_log_beta(peak, hits - peak) + log(hits + 1))  # The binomial coefficient.
    )

    # Terms are in units of the peak. Below this floor, not even the prior can make one matter.
    floor = NEGLIGIBLE * exp(-abs(slope_u) - abs(slope_w))
    last = peak
    term = 1.0
    while last < hits and term > floor:
        term *= term_ratio(last)
        last += 1
    first = peak
    term = 1.0
    while first > 0 and term > floor:
        first -= 1
        term /= term_ratio(first)

    count = last - first + 1
    mgfs_u = mgfs_moving(opened + misses + first, closed + hits - first, slope_u, count)
    mgfs_w = mgfs_adding(first, misses, slope_w, count + 1)
    total = 0.0
    moment = 0.0
    for i, k in enumerate(range(first, last + 1)):
        total += term * mgfs_u[i] * mgfs_w[i]
        moment += term * mgfs_u[i] * mgfs_w[i + 1] * (k + 1) / (k + misses + 2)
        term *= term_ratio(k) if k < last else 0
    return log_peak + log(total), moment / total


@kernel
def _log_beta(yes: int, no: int) -> float:
    """ln B(yes + 1, no + 1)."""
    return lgamma(yes + 1) + lgamma(no + 1) - lgamma(yes + no + 2)


@kernel
def _mgfs(yes: Ints, no: Ints, slopes: Floats) -> Floats:
    """`beta_mgf` for each term of the prior and each subject."""
    mgfs = np.empty(slopes.shape)
    for term in range(len(slopes)):
        for i in range(len(yes)):
            mgfs[term, i] = beta_mgf(yes[i], no[i], slopes[term, i])
    return mgfs
