"""Which model describes the group: random-effects selection (Rigoux et al., 2014)."""

import numpy as np
from scipy.integrate import quad
from scipy.special import digamma, entr, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax

from ...environments import Floats


def protected_exceedance(evidence: Floats) -> Floats:
    """The chance that each model is the commonest, from log evidence (participants, models).

    It is pulled towards 1/K by the chance that all the models are equally common.
    """
    models = evidence.shape[1]
    counts = np.ones(models)
    for _ in range(100_000):
        shares = softmax(evidence + digamma(counts) - digamma(counts.sum()), axis=1)
        counts, before = 1 + shares.sum(0), counts
        if abs(counts - before).max() < 1e-9:
            break
    # At the fixed point, the terms in the expected log frequencies cancel.
    free_energy = (shares * evidence + entr(shares)).sum() + gammaln(models)
    free_energy += gammaln(counts).sum() - gammaln(counts.sum())
    equal = (logsumexp(evidence, axis=1) - np.log(models)).sum()
    risk = expit(equal - free_energy)
    return np.asarray((1 - risk) * exceedance(counts) + risk / models)


def exceedance(counts: Floats) -> Floats:
    """The chance that each share of a Dirichlet is the largest, through its gamma variables."""

    def beats_the_rest(quantile: float, k: int) -> float:
        return float(gammainc(np.delete(counts, k), gammaincinv(counts[k], quantile)).prod())

    chances = [
        quad(beats_the_rest, 0, 1, (k,), epsabs=1e-7, full_output=True)[0]
        for k in range(len(counts))
    ]
    return np.asarray(np.array(chances) / sum(chances))
