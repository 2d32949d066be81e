"""The world of true weights, and how well each filter tracks it."""

import numpy as np
import polars as pl
import pytest
from conditioning_helpers import agrees, tables
from scipy.stats import norm

WORLD = ["!8AB/8AC/8BC", "pause 100", "!3A/3BC", "#A/#B/#C"]


def true_weights(log):
    structures = log["problems"]["structure"].str.split(" ")
    return np.array([[float(edge.partition(":")[2]) for edge in edges] for edges in structures])


def squared_errors(model, params=None, design=WORLD, subjects=8000, **world):
    log = tables(design, model, params, subjects=subjects, world=world, log="judgements")
    answers = log["judgements"]["value"].to_numpy().reshape(subjects, -1)
    return ((answers - true_weights(log)) ** 2).mean(1)


def test_the_matching_filter_is_calibrated_in_a_drifting_world():
    world = {"prior_variance": 2, "drift_variance": 0.2, "noise_variance": 0.3}
    log = tables(WORLD, "kalman", world, subjects=1000, world=world)

    def logged(quantity):
        rows = log["beliefs"].filter(pl.col("trial") > 0, quantity=quantity)
        return rows["value"].to_numpy().reshape(1000, 30)

    z = logged("error") / np.sqrt(logged("error_variance"))
    assert all(agrees(z[:, trial] ** 2, 1) for trial in (0, 23, 24, 29))  # The pause follows 24.
    assert agrees((z[:, 1:] * z[:, :-1]).ravel(), 0)
    assert agrees((abs(z) < norm.ppf(0.975)).ravel(), 0.95)
    for cue, truth in zip("ABC", true_weights(log).T, strict=True):
        missed = logged(f"weight {cue}")[:, -1] - truth
        assert agrees(missed**2 / logged(f"variance {cue}")[:, -1], 1)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("diagonal_kalman", {}),
        ("blended_kalman", {"blend": 0.5}),
        ("reduced_rank_kalman", {}),
        ("kalman", {"drift_variance": 0}),
        ("rescorla_wagner", {"rate": 0.3}),
    ],
)
def test_the_matching_filter_beats_its_approximations(model, params):
    extra = squared_errors(model, params) - squared_errors("kalman")
    assert extra.mean() > 0
    assert not agrees(extra, 0)


def test_the_jump_filter_beats_an_equal_drift_in_a_world_that_jumps():
    world = {"drift_variance": 0, "hazard": 0.03, "jump_variance": 20}
    drifting = squared_errors("kalman", {"drift_variance": 0.03 * 20}, "30A", 1500, **world)
    extra = drifting - squared_errors("jump_kalman", world, "30A", 1500, **world)
    assert extra.mean() > 0
    assert not agrees(extra, 0)


@pytest.mark.parametrize(("jumps", "both_still"), [("each", 0.9**20), ("together", 0.9**10)])
def test_a_world_jumps_at_its_hazard_through_trials_and_pauses(jumps, both_still):
    world = {"prior_variance": 0, "drift_variance": 0, "hazard": 0.1, "jumps": jumps}
    weights = true_weights(
        tables("pause 10|3AB|pause 25", subjects=3000, world=world, log="events")
    )
    assert agrees(weights[:, 0] ** 2, 10 * 0.1 * 2)
    assert agrees((weights == 0).all(1), both_still)
