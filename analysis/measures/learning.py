"""Accuracy after each trial, and what it costs to reach it."""

from collections.abc import Sequence

import polars as pl

from ...scenarios.storage.run import ConditionLog
from .measure import scores
from .summaries import across, means


def accuracy_by_trial(condition: ConditionLog, *, exact: bool = False) -> pl.DataFrame:
    """Mean accuracy (%) after each trial. Whoever has stopped keeps their last answers.

    If `exact`, the answers after a trial count as right only if they all are.
    """
    right = pl.col("correct").all().cast(pl.Float64) if exact else pl.col("correct").mean()
    most = condition.scan("problems").select(pl.col("trials").max()).collect().item()
    keys = condition.episode_keys

    def rows(part: ConditionLog) -> pl.LazyFrame:
        given = part.scan("judgements").group_by(*keys, "trial").agg(right)
        every = pl.LazyFrame({"trial": range(most + 1)})
        grid = (
            part.scan("problems").select(keys).join(every, how="cross", maintain_order="left_right")
        )
        return (
            grid.join(given, [*keys, "trial"], "left", maintain_order="left")
            .with_columns(pl.col("correct").forward_fill().over(keys))
            .group_by("role", "subject", "trial", maintain_order=True)
            .agg(accuracy=100 * pl.col("correct").mean())
        )

    return means(condition, rows, ["role", "trial"], "accuracy").drop_nulls("accuracy")


def costs(conditions: Sequence[ConditionLog]) -> pl.DataFrame:
    """Each group's leaders: their accuracy, operations for each trial, and peak memory."""

    def rows(part: ConditionLog) -> pl.LazyFrame:
        spent = part.scan("problems").group_by("role", "subject")
        return (
            scores(part)
            .filter(role=next(iter(part.roles)))
            .join(spent.agg(pl.col("operations", "memory").mean()), ["role", "subject"])
        )

    return across(
        conditions, lambda s: means(s, rows, ["role"], "accuracy", "operations", "memory")
    )
