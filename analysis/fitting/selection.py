"""Which model describes the group: random-effects Bayesian model selection (Rigoux et al., 2014).

Each participant follows one model. The models' frequencies have a uniform Dirichlet prior.
"""

import numpy as np
from scipy.integrate import quad
from scipy.special import digamma, entr, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax

from ...environments import Floats


def protected_exceedance(log_evidence: Floats) -> Floats:
    """The chance that each model is the commonest, from log evidence as (participants, models).

    It is pulled towards 1 / models by the Bayesian omnibus risk, which is the posterior probability
    that all the models are equally common.
    """
    model_count = log_evidence.shape[1]
    concentrations, responsibilities = _variational_posterior(log_evidence)
    # The free energy is a lower bound on the log evidence that the frequencies differ. At the fixed
    # point, its terms in the expected log frequencies cancel.
    free_energy = (responsibilities * log_evidence + entr(responsibilities)).sum()
    free_energy += gammaln(model_count)
    free_energy += gammaln(concentrations).sum() - gammaln(concentrations.sum())
    null_log_evidence = (logsumexp(log_evidence, axis=1) - np.log(model_count)).sum()
    omnibus_risk = expit(null_log_evidence - free_energy)
    return np.asarray((1 - omnibus_risk) * exceedance(concentrations) + omnibus_risk / model_count)


def exceedance(concentrations: Floats) -> Floats:
    """The chance that each component of a Dirichlet variable is the largest.

    The components are in proportion to independent gamma variables, so each chance is an integral
    over the quantiles of one of those.
    """

    def chance_others_are_lower(quantile: float, model: int) -> float:
        value = gammaincinv(concentrations[model], quantile)
        return float(gammainc(np.delete(concentrations, model), value).prod())

    chances = [
        quad(chance_others_are_lower, 0, 1, (model,), epsabs=1e-7, full_output=True)[0]
        for model in range(len(concentrations))
    ]
    return np.asarray(np.array(chances) / sum(chances))


def _variational_posterior(log_evidence: Floats) -> tuple[Floats, Floats]:
    """The frequencies' Dirichlet concentrations, and each participant's chance of each model."""
    concentrations = np.ones(log_evidence.shape[1])
    for _ in range(100_000):
        log_odds = log_evidence + digamma(concentrations) - digamma(concentrations.sum())
        responsibilities = softmax(log_odds, axis=1)
        previous = concentrations
        concentrations = 1 + responsibilities.sum(0)
        if abs(concentrations - previous).max() < 1e-9:
            break
    return concentrations, responsibilities
