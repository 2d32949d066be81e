"""Bayesian inference about whether there is a causal link at all."""

from math import inf

import numpy as np
import scipy

from ...environments import Floats, Parameter
from .base import ContingencyLearner
from .evidence import MAX_BIAS, with_link, without_link
from .priors import link_prior, no_link_prior


class CausalSupport(ContingencyLearner):
    """Weighs the evidence for a link against none, with uniform or sparse and strong priors."""

    name = "causal_support"
    citation = "Griffiths & Tenenbaum (2005); Lu, Yuille, Liljeholm, Cheng & Holyoak (2008)"
    answers = ("strength", "support")

    alpha = Parameter(0, 0, MAX_BIAS, "Prior bias towards one strong cause", fit=(0, 50))
    beta = Parameter(0, 0, MAX_BIAS, "Prior bias towards a link being strong; support only")
    support_gain = Parameter(
        "none",
        0,
        inf,
        "Support is rated as the logistic of this times the log odds; none rates the log odds",
        words=("none",),
        fit=(0.02, 10),
    )

    def as_reported(self, values: Floats) -> Floats:
        if isinstance(self.params["support_gain"], str):
            return values
        is_support = np.equal(self.rules.questions, "support")
        return np.where(
            is_support, scipy.special.expit(self.support_gain[:, None] * values), values
        )

    def answer(self) -> Floats:
        preventive = self.rules.preventive
        prior = link_prior(self.alpha, self.beta, preventive)
        log_evidence_link, strength = with_link(self.counts, prior, preventive)
        if self.beta.any():
            # Beta says what counts as a link. It has no say in how strong a given cause is.
            prior = link_prior(self.alpha, np.zeros(self.subjects), preventive)
            _, strength = with_link(self.counts, prior, preventive)
        log_evidence_no_link = without_link(self.counts, no_link_prior(self.alpha, preventive))
        return self.reply(strength=strength, support=log_evidence_link - log_evidence_no_link)
