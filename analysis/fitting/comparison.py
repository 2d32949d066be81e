"""The table that compares the fitted models."""

from collections.abc import Sequence

import polars as pl

from ...agents.catalogue import label
from ...environments import InputError
from ...environments.support.arrays import normalised
from .candidates import Candidate
from .results import NO_DATA, TOO_FEW
from .selection import protected_exceedance
from .study_settings import SHARES

TIE = 0.01  # In one participant's BIC. The search is not more exact than this.
WEAK, STRONG = 2, 6  # Differences in BIC (Kass & Raftery, 1995).
FAILING = 1000  # Added to a BIC, so that a failure loses the participant.
PERSON = ("arm", "group", "subject", "role", "participant")
LOSSES = ("nll", "aic", "bic", "held_out_nll")


def summary(
    estimates: pl.DataFrame, rivals: Sequence[Candidate], cells: Sequence[str]
) -> pl.DataFrame:
    """A row for each model, the best first. `cells` are the columns of a sweep."""
    keys = estimates.columns[: estimates.columns.index("model")]
    rows = compared(estimates)
    if rows.is_empty():
        first = estimates.drop_nulls("failure").row(0, named=True)
        raise InputError(f"nobody could be fitted; {first['model']}: {first['failure']}")
    for (model,), own in rows.group_by("model", maintain_order=True):
        if not own["failure"].has_nulls():
            raise InputError(f"{model} could be fitted to nobody: {own['failure'][0]}")
    # A model that fails on someone is given the worst of its rivals' scores for them.
    worst = {name: pl.max(name) for name in ("n", *LOSSES)} | {
        "log_evidence": pl.min("log_evidence")
    }
    scores = [name for name in worst if name in rows]
    rows = rows.with_columns(pl.col(name).fill_null(worst[name].over(keys)) for name in scores)

    # A subject who is in several cells of a sweep is still one person.
    person = [key for key in keys if key in PERSON] if cells else keys
    bic = pl.col("bic") + FAILING * pl.col("failure").is_not_null()
    by_person = rows.group_by("model", *person, maintain_order=True).agg(bic.mean())
    bics = by_person["bic"].to_numpy().reshape(len(rivals), -1).T
    table = rows.group_by("model", maintain_order=True).agg(
        pl.lit(len(bics)).alias("participants"),
        pl.sum(*scores),
        bic_error=_bic_error(rows),
        failed=pl.col("failure").count(),
    )
    best = int(table["bic"].to_numpy().argmin())
    level = (abs(bics - bics[:, [best]]) < TIE).all(0)
    table = table.rename({"n": "observations"}).select(
        pl.exclude("failed"),
        best_fitted=normalised(bics < bics.min(1, keepdims=True) + TIE).sum(0),
        protected_exceedance=protected_exceedance(-bics / 2),
        tied=level & (level.sum() > 1),
        failed="failed",
        left_out=(len(estimates) - len(rows)) // len(rivals),
        baseline=pl.Series([rival.is_baseline for rival in rivals]),
        policy=pl.Series([_policy(rival) for rival in rivals], dtype=pl.String),
        shares=pl.Series([rival.settled.get(SHARES) for rival in rivals], dtype=pl.Boolean),
        fixed=pl.Series([_fixed(rival) for rival in rivals], dtype=pl.String),
        free=pl.Series([" ".join(rival.free) for rival in rivals]),
        note=pl.Series([rival.note for rival in rivals], dtype=pl.String),
    )
    return table.cast({pl.selectors.integer(): pl.Int64}).sort("bic", maintain_order=True)


def compared(estimates: pl.DataFrame) -> pl.DataFrame:
    """Without those who have too few observations for some model, or whom every model fails."""
    keys, failure = estimates.columns[: estimates.columns.index("model")], pl.col("failure")
    left_out = failure.is_in([NO_DATA, TOO_FEW]).any() | failure.is_not_null().all()
    return estimates.filter(~left_out.over(keys))


def _bic_error(rows: pl.DataFrame) -> pl.Expr:
    errors = [name for name in ("log_evidence_error", "nll_error") if name in rows]
    variance = (pl.col(errors[0]) ** 2).sum() if errors else pl.lit(0.0)
    return pl.when(variance > 0).then(2 * variance.sqrt())


def level_with_the_best(models: pl.DataFrame) -> pl.DataFrame:
    """The models that are not clearly behind the first, as `with_gaps` gives them."""
    return with_gaps(models).filter(pl.col("behind") <= WEAK + pl.col("doubt"))


def with_gaps(models: pl.DataFrame) -> pl.DataFrame:
    """With how far each BIC is `behind` the first, and the `doubt` that sampling leaves in that."""
    error = pl.col("bic_error").cast(pl.Float64).fill_null(0)
    doubt = 2 * (error**2 + error.first() ** 2).sqrt()
    return models.with_columns(behind=pl.col("bic") - pl.first("bic"), doubt=doubt)


def _policy(rival: Candidate) -> str | None:
    return None if rival.target == "judgements" else "+".join(map(label, rival.spec.policies))


def _fixed(rival: Candidate) -> str | None:
    return " ".join(f"{name}={value}" for name, value in rival.fixed.items()) or None
