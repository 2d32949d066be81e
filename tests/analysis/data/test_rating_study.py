"""A study of ratings in phases, in which some ratings were skipped."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from epicycle.analysis import contrast, fit, fits, import_data
from epicycle.environments import InputError

MAP = """
[task]
kind = "conditioning"
places = { A = 0, B = 1 }
[columns]
participant = "id"
group = "group"
phase = "phase"
trial = "trial"
cues = "cue"
outcome = "outcome"
judgement = "rating"
"""
FIXED = {"response_intercept": 0, "response_slope": 1, "initial_weight": 0}
FIXED |= {"similarity_width": 0.1, "response_noise": 0.03}


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    trials = []
    for person in range(16):
        rate = (0.1 if person < 8 else 0.4) + random.normal(0, 0.02)
        for trial in range(16):
            cue = "AB"[trial % 2]
            earlier_pairings = trial // 2
            rating = (cue == "A") * (1 - (1 - rate) ** earlier_pairings) + random.normal(0, 0.03)
            trials.append(
                {
                    "id": person,
                    "group": "slow" if person < 8 else "fast",
                    "phase": "early" if trial < 8 else "late",
                    "trial": trial + 1,
                    "cue": cue,
                    "outcome": "US" if cue == "A" else "none",
                    "rating": None if trial == 2 and person % 2 else rating,
                }
            )
    return pl.DataFrame(trials)


def imported(rows, folder):
    folder.mkdir(exist_ok=True)
    rows.write_csv(folder / "data.csv")
    (folder / "map.toml").write_text(MAP)
    return import_data(folder / "data.csv", folder / "run", map=folder / "map.toml")


def test_a_phase_stands_for_the_mean_of_its_answers(rows, tmp_path):
    run = imported(rows, tmp_path)
    found = contrast(run, higher="slow: late: A", lower="slow: early: A").row(0, named=True)
    means = rows.filter(group="slow", cue="A").pivot(
        "phase", index="id", values="rating", aggregate_function="mean"
    )
    expected = stats.ttest_rel(means["late"], means["early"]).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(InputError, match="could mean the phase 'early' or 'late'"):
        contrast(run, higher="late: A", lower="B")


def test_a_skipped_rating_does_not_shift_the_curve(rows, tmp_path):
    run = imported(rows, tmp_path)
    fit(run, "rescorla_wagner", fix=FIXED, workers=1)
    curve = fits(run).check.filter(model="rescorla_wagner", kind="curve", item="A", phase="early")
    each = rows.filter(cue="A", phase="early").group_by("trial").agg(pl.mean("rating"))
    assert curve.sort("time_asked")["observed"].to_list() == pytest.approx(
        each.sort("trial")["rating"].to_list(), abs=1e-6
    )


@pytest.mark.slow
def test_the_populations_mean_does_not_depend_on_which_group_comes_first(rows, tmp_path):
    means = []
    for name in ("a_slow", "slow"):
        run = imported(rows.with_columns(pl.col("group").replace("slow", name)), tmp_path / name)
        fit(run, "rescorla_wagner", fix=FIXED, pooled=True, covariates="group", workers=1)
        table = fits(run).population.filter(model="rescorla_wagner")
        assert (table["low"] < table["estimate"]).all()
        assert (table["estimate"] < table["high"]).all()
        means.append(table.filter(term="mean").select("low", "high").row(0))
    halfway = stats.norm.cdf(stats.norm.ppf([0.1, 0.4]).mean())
    assert all(low - 0.01 < halfway < high + 0.01 and high - low < 0.1 for low, high in means)
