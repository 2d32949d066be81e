"""A fit lets time pass as the log says that it did."""

import numpy as np
import polars as pl
import pytest
from building import lights, within
from scipy import stats

from epicycle.analysis import fit, fits, import_data

DESIGN = ["!12A+/12B-/12#A/12#B", "!12AC+/12BC-/12#C/12#A", "!12A-/12B+/12#A/12#B/12#C"]


def conditioning(design, model, **params):
    task = {"kind": "conditioning", "designs": {"d": design}}
    return {"subjects": 8, "task": task, "groups": {"g": {"model": model, "params": params}}}


def assert_recovered(run, name, value):
    estimates = fits(run).estimates.filter(~pl.col("model").is_in(["constant", "guess"]))[name]
    within(4, estimates.mean(), value, estimates.std() / len(estimates) ** 0.5)
    assert estimates.std() < value / 2


@pytest.mark.parametrize("timing", [{}, {"deadline": 15}])
def test_the_drift_is_recovered_whatever_the_pace(simulate, timing):
    scenario = conditioning(DESIGN, "kalman", drift_variance=0.02, response_noise=0.02)
    run = simulate(scenario, timing=timing)
    fit(run, "kalman", fix={"noise_variance": 0.5}, workers=1)
    assert_recovered(run, "drift_variance", 0.02)


def test_a_probe_is_scored_before_the_pause_that_follows_it(simulate):
    design = ["10A+", "10#A", "pause 1 h", "10#A"]
    run = simulate(conditioning(design, "logistic_kalman", drift_variance=0.1, response_noise=0.01))
    fixed = {"drift_variance": 0.1, "prior_variance": 1}
    fit(run, "logistic_kalman", fix=fixed, workers=1)
    assert_recovered(run, "response_noise", 0.01)


def test_fading_is_recovered_from_a_self_paced_run(simulate):
    params = {"fading": 0.01, "response_gain": 2, "speed": 0.2}
    task = {"lights": 3, "trials": 60, "structures": {"s": "random", "t": "random"}}
    scenario = lights(12, task, "beliefs", model="bayes", policy="random", params=params)
    run = simulate(scenario, timing={"self_paced": True, "noise": 0.5, "operation_seconds": 0.05})
    fixed = {"decay": 0, "lapse": 0, "response_gain": 2}
    fit(run, "bayes", fix=fixed, free={"fading": (0.001, 0.1)}, workers=1)
    assert_recovered(run, "fading", 0.01)


RATINGS = [0, 0.5, 0.7, 0.8, 0.9, 0.1, 0.05, 0]
OUTCOMES = [1, 1, 1, 1, 0, 0, 0, 0]
MAP = {
    "task": {"kind": "conditioning"},
    "columns": {"cues": "cs", "outcome": "us", "judgement": "resp", "time": "clock"},
}


def kalman_nll(clock):
    """A filter of one weight, written out by hand, with 0.1 of drift for every five seconds."""
    weight = 0
    variance = 1
    nll = 0
    for rating, outcome, gap in zip(RATINGS, OUTCOMES, np.diff(clock, prepend=0), strict=True):
        variance += 0.1 * gap / 5
        nll -= stats.norm.logpdf(rating, weight, 0.2)
        gain = variance / (variance + 0.5)
        weight += gain * (outcome - weight)
        variance *= 1 - gain
    return nll


@pytest.mark.parametrize("gap", [0, 86_400])
def test_a_night_between_two_sessions_counts(tmp_path, gap):
    clock = 5 * np.arange(8) + gap * (np.arange(8) >= 4)
    outcomes = ["US" if outcome else "none" for outcome in OUTCOMES]
    rows = pl.DataFrame({"clock": clock, "cs": "A", "us": outcomes, "resp": np.array(RATINGS)})
    rows.write_csv(tmp_path / "k1.csv")
    run = import_data(tmp_path / "k1.csv", tmp_path / "run", map=MAP)
    fixed = {"noise_variance": 0.5, "drift_variance": 0.1, "response_noise": 0.2}
    fixed |= {"response_intercept": 0, "response_slope": 1, "initial_weight": 0}
    assert fit(run, "kalman", fix=fixed).filter(model="kalman")["nll"][0] == pytest.approx(
        kalman_nll(clock)
    )
