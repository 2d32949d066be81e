"""Claims about telling models apart, and about how much each of them can explain."""

from collections.abc import Iterator
from math import sqrt
from typing import Any

import polars as pl

from ...scenarios import Run, load
from ...scenarios.spec.plan import plan
from ..designing.flexibility import effect_shares
from ..fitting.fit import fit
from ..fitting.recovery import best_fitting
from ..fitting.store import fits
from .claim import Check, Claim, above, below, near

GLYMOUR = "Glymour, Bayesian Ptolemaic Psychology"
POINT_PRIORS: dict[str, Any] = {
    "groups.rescorla_wagner.params": {"rate": 0.08, "response_noise": 0.2},
    "groups.kalman.params": {
        "prior_variance": 1,
        "noise_variance": 4,
        "drift_variance": 0,
        "response_noise": 0.2,
    },
}
PUBLISHED_SUBJECTS = 512  # Melinscak and Bach's.
BAYESIAN = [
    "kalman",
    "diagonal_kalman",
    "blended_kalman",
    "reduced_rank_kalman",
    "arbitrated_kalman",
]
ASSOCIATIVE = ["rescorla_wagner", "mackintosh", "pearce_kaye_hall"]


def named_by_bic(run: Run, workers: int | None = None) -> tuple[float, int]:
    """How often Melinscak and Bach's analysis names the true model, and of how many subjects."""
    variances = {"prior": (1e-3, 1e3), "noise": (1e-3, 1e3), "drift": (1e-9, 2)}
    free = {f"kalman.{name}_variance": bounds for name, bounds in variances.items()}
    no_habits = {"response_stickiness": 0, "response_trend": 0}
    fit(run, "rescorla_wagner,kalman", fix=no_habits, free=free, workers=workers)
    estimates = fits(run).estimates.filter(pl.col("model").is_in(["rescorla_wagner", "kalman"]))
    winners = best_fitting(estimates, ["group", "subject"], "bic")
    count = len(run.subjects)
    correct = winners.filter(pl.col("model") == pl.col("group"))
    return float(correct["share"].sum()) / count, count


def backward_blocking(run: Run) -> Iterator[Check]:
    share, count = named_by_bic(run, workers=1)
    # The two models are named at very different rates, so each half has its own variance.
    error = sqrt(0.2 * 0.8 / 2 * (1 / count + 1 / PUBLISHED_SUBJECTS))
    yield near("Share of subjects whose own model has the lower BIC", share, 0.596, error, 3)


def _battery_shares(groups: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The two tables of `flexibility`, for some of the battery's groups."""
    conditions = [condition for condition in plan(load("battery")) if condition.group in groups]
    return effect_shares(conditions, threshold=0.01, points=1024, workers=1)


def bayes_fits_anything(run: Run) -> Iterator[Check]:
    table, models = _battery_shares(BAYESIAN + ASSOCIATIVE)
    patterns = dict(models["group", "patterns"].rows())
    for name in BAYESIAN:
        either_way = table.filter(pl.col("present") >= 0.01, pl.col("reversed") >= 0.01, group=name)
        yield above(f"Effects that {name} gives in both directions", len(either_way), 0)
    most_bayesian = max(patterns[name] for name in BAYESIAN)
    most_associative = max(patterns[name] for name in ASSOCIATIVE)
    excess = most_bayesian - most_associative
    yield above("Patterns of the most flexible of those, less of the associative", excess, 0)


def associative_models_forbid(run: Run) -> Iterator[Check]:
    table, _ = _battery_shares(ASSOCIATIVE)
    for name, share in table.filter(effect="backward blocking")["group", "present"].rows():
        yield below(f"Share of the space of {name} with backward blocking", share, 0.001)


ONE_GROUP = {"groups": {"any": {"model": "rescorla_wagner"}}}  # These checks make their own runs.
CLAIMS = [
    Claim(
        "backward_blocking_confuses_models",
        "Melinscak & Bach (2020), scenario 2",
        "On the classic backward-blocking design, BIC tells Rescorla-Wagner from a Kalman filter "
        "for only 59.6% of subjects.",
        "melinscak_bach",
        backward_blocking,
        POINT_PRIORS,
    ),
    Claim(
        "bayesian_models_fit_anything",
        f"{GLYMOUR}, as we test it",
        "Within their fitting bounds, the Kalman filters give effects of the battery in either "
        "direction, and more patterns of results than the classic associative models do.",
        "battery",
        bayes_fits_anything,
        ONE_GROUP,
    ),
    Claim(
        "associative_models_forbid_revaluation",
        "Daw, Courville & Dayan (2008), section 4.1",
        "If only the cues that are present learn, no parameters give backward blocking.",
        "battery",
        associative_models_forbid,
        ONE_GROUP,
    ),
]
