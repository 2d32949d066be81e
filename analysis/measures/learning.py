"""Accuracy after each trial, and what it costs to reach it."""

from collections.abc import Sequence

import polars as pl

from ...scenarios.storage.run import ConditionLog
from .measure import scores
from .summaries import for_each_condition, means


def accuracy_by_trial(condition: ConditionLog, *, exact: bool = False) -> pl.DataFrame:
    """Mean accuracy (%) after each trial. Whoever has stopped keeps their last answers.

    If `exact`, the answers after a trial count as right only if they all are.
    """
    score = pl.col("correct").all().cast(pl.Float64) if exact else pl.col("correct").mean()
    most_trials = condition.scan("problems").select(pl.col("trials").max()).collect().item()
    keys = condition.episode_keys

    def subject_accuracies(part: ConditionLog) -> pl.LazyFrame:
        trial_scores = part.scan("judgements").group_by(*keys, "trial").agg(score)
        trials = pl.LazyFrame({"trial": range(most_trials + 1)})
        episodes = part.scan("problems").select(keys)
        grid = episodes.join(trials, how="cross", maintain_order="left_right")
        return (
            grid.join(trial_scores, [*keys, "trial"], "left", maintain_order="left")
            .with_columns(pl.col("correct").forward_fill().over(keys))
            .group_by("role", "subject", "trial", maintain_order=True)
            .agg(accuracy=100 * pl.col("correct").mean())
        )

    table = means(condition, subject_accuracies, ["role", "trial"], "accuracy")
    return table.drop_nulls("accuracy")


def costs(conditions: Sequence[ConditionLog]) -> pl.DataFrame:
    """Each group's leaders: their accuracy, operations for each trial, and peak memory."""

    def leader_rows(part: ConditionLog) -> pl.LazyFrame:
        keys = ["role", "subject"]
        mean_costs = part.scan("problems").group_by(keys).agg(pl.col("operations", "memory").mean())
        return scores(part).filter(role=next(iter(part.roles))).join(mean_costs, keys)

    def summary(condition: ConditionLog) -> pl.DataFrame:
        return means(condition, leader_rows, ["role"], "accuracy", "operations", "memory")

    return for_each_condition(conditions, summary)
