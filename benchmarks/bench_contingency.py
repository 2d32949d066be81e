"""Causal support against scipy.integrate.dblquad, and whole runs of the contingency task."""

from functools import cache, partial
from math import exp, log

import numpy as np
from harness import cpu_seconds, table, whole_run
from scipy.integrate import dblquad, quad

from epicycle.agents.contingency.causal_support import CausalSupport
from epicycle.environments import Draws
from epicycle.environments.contingency import Contingency

TABLES = 10_000
DBLQUAD_TABLES = 40  # Its time for each table does not depend on how many there are.
TOLERANCE = {"epsabs": 0, "epsrel": 1e-3}  # The accuracy that is asked of support.
UNIFORM_RATE = {"uniform": [0, 1]}


def sampled_tables(cases):
    return {"sampled": {"cases": [cases, cases], "background": UNIFORM_RATE, "power": UNIFORM_RATE}}


def epicycle_support(rules, trial, alpha, beta):
    params = {"alpha": np.full(TABLES, alpha, float), "beta": np.full(TABLES, beta, float)}
    params["support_gain"] = "none"
    learner = CausalSupport(rules, params, Draws(np.arange(TABLES)), 1)
    learner.observe(trial)
    return learner.answer()[:, rules.questions.index("support")]


def log_evidence_ratio(counts, alpha, beta):
    """The log of the evidence for a link over that for none, before the priors are normalised.

    `w1` is the cause's power, and `w0` the background's. `a` and `b` count the cases with the cause
    in which the effect did and did not come, and `c` and `d` count those without it.
    """
    a, b, c, d = counts

    def likelihood(w1, w0):
        effect = w0 + w1 - w0 * w1
        return effect**a * (1 - effect) ** b * w0**c * (1 - w0) ** d

    def likelihood_times_prior(w1, w0):
        peaks = exp(-alpha * (w0 + 1 - w1)) + exp(-alpha * (1 - w0 + w1))
        return likelihood(w1, w0) * peaks * exp(-beta * (1 - w1))

    def no_link(w0):
        return w0 ** (a + c) * (1 - w0) ** (b + d) * (exp(-alpha * w0) + exp(-alpha * (1 - w0)))

    link = likelihood_times_prior if alpha or beta else likelihood
    link_evidence, _ = dblquad(link, 0, 1, 0, 1, **TOLERANCE)
    no_link_evidence, _ = quad(no_link, 0, 1, **TOLERANCE)
    return log(link_evidence / no_link_evidence)


@cache
def log_prior_mass_ratio(alpha, beta):
    return log_evidence_ratio((0, 0, 0, 0), alpha, beta)


def dblquad_support(tables, alpha, beta):
    return [
        log_evidence_ratio(counts, alpha, beta) - log_prior_mass_ratio(alpha, beta)
        for counts in tables
    ]


def against_dblquad(cases, alpha, beta):
    draws = Draws(np.arange(TABLES), "benchmark")
    apparatus = Contingency(tables=sampled_tables(cases)).apparatus("sampled", draws)
    trial = apparatus.run(np.zeros(TABLES, int), draws)
    ours = partial(epicycle_support, apparatus.rules, trial, alpha, beta)
    theirs = partial(dblquad_support, trial.counts[:DBLQUAD_TABLES].tolist(), alpha, beta)
    gap = abs(ours()[:DBLQUAD_TABLES] - theirs()).max()
    our_seconds = cpu_seconds(ours, 5) / TABLES
    their_seconds = cpu_seconds(theirs, 5) / DBLQUAD_TABLES
    ratio = their_seconds / our_seconds
    return 2 * cases, f"{alpha}, {beta}", our_seconds * 1e6, their_seconds * 1e6, ratio, gap


def tables_per_second(model):
    task = {"kind": "contingency", "tables": sampled_tables(16)}
    return whole_run({"subjects": 100_000, "task": task, "groups": {"g": {"model": model}}})


def main():
    priors = [(0, 0), (30, 0), (5, 20)]
    rows = (against_dblquad(cases, alpha, beta) for cases in (8, 32, 100) for alpha, beta in priors)
    headings = ["Cases", "α, β", "µs a table", "dblquad, µs", "Ratio", "Largest gap"]
    table(f"Causal support for {TABLES:,} sampled tables", headings, rows)

    models = ("delta_p", "cheng_power", "invariance", "causal_support")
    rows = ((model, tables_per_second(model)) for model in models)
    title = "Whole runs of 100,000 subjects, each with its own table of 32 cases"
    table(title, ["Model", "Tables a second"], rows)
