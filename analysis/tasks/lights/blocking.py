"""How often a cover blocks a path, and how that goes with accuracy."""

import numpy as np
import polars as pl

from ....environments.graphs.matrices import reach
from ....environments.graphs.notation import adjacency
from ....environments.lights import Lights, LightsRules
from ....scenarios.storage.run import ConditionLog
from ...measures.measure import scores
from ...measures.summaries import means


def blocking(condition: ConditionLog) -> pl.DataFrame:
    """Accuracy by role and by twentieths of blocking trials, and their correlation `r`."""

    def rows(part: ConditionLog) -> pl.LazyFrame:
        share = pl.col("share")
        accuracy = pl.col("accuracy")
        return (
            blocking_shares(part)
            .join(scores(part), ["role", "subject"], maintain_order="right")
            .with_columns(bin=(share * 20 + 1e-9).floor(), product=share * accuracy)
        )

    table = means(condition, rows, ["role", "bin"], "share", "accuracy", "product")
    # The correlation is over subjects, and is put together from each bin's moments.
    n = pl.col("share_n")

    def mean(values: pl.Expr) -> pl.Expr:
        return ((n * values).sum() / n.sum()).over("role")

    def variance(column: str) -> pl.Expr:
        within_bins = pl.col(f"{column}_sd").fill_null(0) ** 2 * (n - 1) / n
        between_bins = (pl.col(column) - mean(pl.col(column))) ** 2
        return mean(within_bins + between_bins)

    covariance = mean(pl.col("product")) - mean(pl.col("share")) * mean(pl.col("accuracy"))
    varies = (variance("share") > 1e-12) & (variance("accuracy") > 1e-12)
    r = pl.when(varies).then(covariance / (variance("share") * variance("accuracy")).sqrt())
    return table.with_columns(r=r).sort("bin", maintain_order=True)


def blocking_shares(part: ConditionLog) -> pl.LazyFrame:
    """Each subject's share of trials whose cover lies on a true path from the pushed light."""
    keys = part.episode_keys
    move_keys = ["structure", "push", "cover"]
    structures = part.scan("problems").select(*keys, "structure")
    outcomes = part.scan("events").filter(event="outcome").select(*keys, "push", "cover")
    trials = outcomes.join(structures, keys).collect()
    moves = trials.select(move_keys).unique()
    names = rules_in(part).names
    matrices = {text: adjacency(text, names, "light") for text in set(moves["structure"])}
    truth = np.array([matrices[text] for text in moves["structure"]])
    push, cover = (rules_in(part).members(moves[verb]) for verb in ("push", "cover"))
    # For each end y: a path that avoids y reaches a covered light, from which an edge leads to y.
    reached = reach(truth[:, None], push[:, None], np.eye(len(names), dtype=bool))
    blocked_ends = (reached & cover[:, None] & truth.swapaxes(1, 2)).any(-1) & ~push & ~cover
    moves = moves.with_columns(blocks=pl.Series(np.asarray(blocked_ends.any(-1))))
    by_subject = trials.join(moves, move_keys).lazy().group_by("role", "subject")
    return by_subject.agg(share=pl.mean("blocks"))


def rules_in(condition: ConditionLog, problem: str | None = None) -> LightsRules:
    assert isinstance(condition.task, Lights)
    return condition.task.rules if problem is None else condition.task.rules_of(problem)
