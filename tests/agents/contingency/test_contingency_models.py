import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import quad
from scipy.special import digamma, hyp1f1, logsumexp, xlog1py, xlogy

from epicycle.agents import learners
from epicycle.agents.contingency.beta_mgf import beta_mgf, mgfs_adding, mgfs_moving
from epicycle.agents.contingency.priors import link_prior
from epicycle.analysis.tasks.contingency.figures import TableSeen, log_densities
from epicycle.environments import Draws
from epicycle.environments.contingency import Cases, ContingencyRules
from epicycle.scenarios import check_model

MILLION = 10**6
COUNTS = st.tuples(*[st.integers(0, 60)] * 4)
BIAS = st.floats(0, 200)


def judge(model, counts, preventive=False, **params):
    """Each question's answers, for one table or for a subject a row."""
    counts = np.atleast_2d(counts)
    learner_type = learners()[model]
    values = {name: setting.default for name, setting in learner_type.settings().items()} | params
    values = {
        name: value if isinstance(value, str) else np.full(len(counts), value, float)
        for name, value in values.items()
    }
    rules = ContingencyRules(preventive)
    learner = learner_type(rules, values, Draws(np.arange(len(counts))), 1)
    learner.observe(Cases(counts))
    return dict(zip(rules.questions, learner.answer().T.squeeze(), strict=True))


def nodes(*peaks):
    """Gauss-Legendre nodes and log weights on [0, 1], in panels that shrink towards some points."""
    steps = 2.0 ** -np.arange(27)
    edges = np.unique(np.clip(np.add.outer([0, 1, *peaks], [*steps, *-steps]), 0, 1))
    x, weights = np.polynomial.legendre.leggauss(6)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + x)).ravel(), np.log(half * weights).ravel()


def quadrature(counts, preventive, alpha, beta):
    """Support and strength, straight from the equations and with none of the model's code."""
    a, b, c, d = counts
    base = c / max(c + d, 1)
    rate = a / max(a + b, 1)
    pooled = (a + c) / max(sum(counts), 1)
    power = 1 - rate / max(base, 1e-9) if preventive else 1 - (1 - rate) / max(1 - base, 1e-9)
    w0, weight0 = nodes(base, pooled)
    w1, weight1 = nodes(power)
    w0 = w0[:, None]
    weight0 = weight0[:, None]
    if preventive:
        effect = w0 * (1 - w1)
        none = -alpha * (1 - w0)
        link = none + np.logaddexp(-alpha * w1, -alpha * (1 - w1))
    else:
        effect = w0 + w1 * (1 - w0)
        none = np.logaddexp(-alpha * w0, -alpha * (1 - w0))
        link = np.logaddexp(-alpha * (w0 + 1 - w1), -alpha * (1 - w0 + w1))

    def evidence(prior, effect):
        data = xlogy(a, effect) + xlog1py(b, -effect) + xlogy(c, w0) + xlog1py(d, -w0)
        return logsumexp(prior + data) - logsumexp(prior), prior + data

    link = link + weight0 + weight1
    support = evidence(link - beta * (1 - w1), effect)[0] - evidence(none + weight0, w0)[0]
    joint = evidence(link, effect)[1]
    return support, (np.exp(joint - logsumexp(joint)) * w1).sum()


def assert_integrates(counts, preventive, alpha, beta, within):
    answer = judge("causal_support", counts, preventive, alpha=alpha, beta=beta)
    support, strength = quadrature(counts, preventive, alpha, beta)
    assert answer["support"] == approx(support, abs=within)
    assert answer["strength"] == approx(strength, abs=within)


@given(COUNTS, st.booleans(), BIAS, BIAS)
def test_support_agrees_with_quadrature(counts, preventive, alpha, beta):
    assert_integrates(counts, preventive, alpha, beta, 1e-3)


@pytest.mark.parametrize(("alpha", "beta"), [(0, 0), (30, 0), (5, 20)])
@pytest.mark.parametrize(
    ("counts", "preventive"),
    [
        ((600_000, 400_000, 200_000, 800_000), False),
        ((200_000, 800_000, 600_000, 400_000), False),
        ((200_000, 800_000, 600_000, 400_000), True),
        ((MILLION, MILLION, MILLION, MILLION), False),
        ((501_000, 499_000, 500_000, 500_000), False),
        ((MILLION, 0, 0, MILLION), False),
        ((MILLION, 0, MILLION, 0), False),
        ((0, MILLION, MILLION, 0), False),
        ((3, MILLION, 10, MILLION), True),
        ((6, 2, 250_000, 750_000), False),
    ],
)
def test_counts_of_a_million(counts, preventive, alpha, beta):
    assert_integrates(counts, preventive, alpha, beta, 1e-4)


@pytest.mark.parametrize(("alpha", "rate"), [(30, 0.01), (200, 0.01), (5, 0.6)])
def test_ten_million_cases_with_the_cause_and_one_without(alpha, rate):
    # The likelihood is a thin ridge, along which the effect's rate is fixed and w₀ runs up to it.
    def link(w0):
        w1 = (rate - w0) / (1 - w0)
        return np.exp(-alpha * (w0 + 1 - w1)) + np.exp(-alpha * (1 - w0 + w1))

    mass = -np.expm1(-alpha) / alpha  # Of one exponential, over one power.
    none = (np.exp(-alpha * rate) + np.exp(-alpha * (1 - rate))) * (1 - rate) / (2 * mass)
    ridge = quad(link, 0, rate, epsabs=0)[0] / (2 * mass**2)
    counts = round(rate * 10 * MILLION), round((1 - rate) * 10 * MILLION), 0, 1
    support = judge("causal_support", counts, alpha=alpha)["support"]
    assert support == approx(np.log(ridge / none), abs=1e-3)


@pytest.mark.parametrize("n", [1, 8, MILLION, 10 * MILLION])
def test_support_with_only_the_cause_and_its_effect_has_a_closed_form(n):
    # The mean of (1 − xy)^n on the unit square is the harmonic number H(n + 1) over n + 1.
    harmonic = digamma(n + 2) + np.euler_gamma
    assert judge("causal_support", (n, 0, 0, 0))["support"] == approx(np.log(harmonic), abs=1e-6)


@given(st.integers(0, 300), st.integers(0, 300), st.floats(-200, 400))
def test_the_recurrences_stay_on_kummers_function(yes, no, slope):
    assert beta_mgf(yes, no, slope) == approx(hyp1f1(yes + 1, yes + no + 2, slope), rel=1e-9, abs=0)
    moving = [beta_mgf(yes + i, no - i, slope) for i in range(no + 1)]
    adding = [beta_mgf(yes + i, no, slope) for i in range(500)]
    assert mgfs_moving(yes, no, slope, no + 1) == approx(moving, rel=1e-11, abs=0)
    assert mgfs_adding(yes, no, slope, 500) == approx(adding, rel=1e-11, abs=0)


def test_uniform_support_agrees_with_perales_and_shanks(shared):
    data = pl.read_csv(shared / "data/perales_shanks2007.csv")
    assert len(data) == 114
    for preventive, column in enumerate(["support_noisy_or", "support_noisy_and_not"]):
        support = judge("causal_support", data["a", "b", "c", "d"].to_numpy(), bool(preventive))
        assert support["support"] == approx(data[column].to_numpy(), abs=0.03)


@given(COUNTS, st.sampled_from(["cheng_power", "causal_support", "invariance"]))
def test_preventing_an_effect_is_producing_its_absence(counts, model):
    a, b, c, d = counts
    assert judge(model, counts, True) == approx(judge(model, (b, a, d, c)), nan_ok=True)


@given(COUNTS, st.booleans(), BIAS, BIAS)
def test_beta_leaves_strength_alone(counts, preventive, alpha, beta):
    answer = judge("causal_support", [counts, counts], preventive, alpha=alpha, beta=[0, beta])
    assert 0 < answer["strength"][0] == answer["strength"][1] < 1


@given(st.lists(st.tuples(COUNTS, BIAS, BIAS), min_size=2, max_size=4))
def test_subjects_may_differ_in_their_priors(subjects):
    counts, alpha, beta = zip(*subjects, strict=True)
    together = judge("causal_support", counts, alpha=alpha, beta=beta)
    for question in ("support", "strength"):
        alone = [judge("causal_support", c, alpha=a, beta=b)[question] for c, a, b in subjects]
        assert together[question] == approx(alone, abs=1e-9)


@pytest.mark.parametrize(
    ("counts", "preventive", "delta_p", "power", "cause"),
    [
        ((6, 2, 2, 6), False, 0.5, 2 / 3, 0),
        ((2, 6, 8, 0), True, -0.75, 0.75, 0),
        ((2, 6, 4, 4), False, -0.25, -0.5, 0),
        ((9, 1, 0, 5), False, 0.9, 0.9, 1),
        ((8, 0, 8, 0), False, 0, np.nan, 1),
        ((0, 8, 0, 8), True, 0, np.nan, 1),
        ((0, 0, 3, 5), False, np.nan, np.nan, np.nan),
        ((8, 0, 0, 0), False, np.nan, np.nan, 1),
    ],
)
def test_the_simple_models_by_hand(counts, preventive, delta_p, power, cause):
    assert judge("delta_p", counts, preventive)["strength"] == approx(delta_p, nan_ok=True)
    assert judge("cheng_power", counts, preventive)["strength"] == approx(power, nan_ok=True)
    assert judge("invariance", counts, preventive)["cause"] == approx(cause, nan_ok=True)


def test_the_heuristic_may_ask_for_a_contrast():
    tables = [(8, 0, 8, 0), (8, 0, 4, 4), (8, 0, 0, 0), (4, 4, 0, 0)]
    says = judge("invariance", tables, contrast=0.5)["cause"]
    assert says == approx([0, 1, np.nan, 0], nan_ok=True)


@pytest.mark.parametrize("counts", [(0, 0, 0, 0), (0, 0, 3, 5)])
def test_an_untried_cause_leaves_the_uniform_prior_as_it_was(counts):
    answer = judge("causal_support", counts)
    assert (answer["support"], answer["strength"]) == approx((0, 0.5))


@pytest.mark.parametrize("preventive", [False, True])
def test_the_drawn_densities_are_the_models(preventive):
    prior = link_prior(np.array([5.0]), np.zeros(1), preventive)
    before, after = np.exp(log_densities(TableSeen("", (6, 2, 3, 5), preventive, prior), 400))
    assert before.mean() == approx(1, abs=1e-4)
    mean = np.average((np.arange(400) + 0.5) / 400, weights=after.sum(1))
    strength = judge("causal_support", (6, 2, 3, 5), preventive, alpha=5)["strength"]
    assert mean == approx(strength, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("delta_p", {"response_noise": 0.1}),
        ("cheng_power", {"inattention": 0.3}),
        ("invariance", {"contrast": {"uniform": [0, 1]}}),
        ("causal_support", {"alpha": {"uniform": [0, 30]}, "beta": {"uniform": [0, 30]}}),
    ],
)
def test_the_contract_holds_with_parameters_that_vary(model, params):
    assert check_model(model, params=params) is None
