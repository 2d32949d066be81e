"""Accuracy against trials, and against the cost of getting it."""

from collections.abc import Sequence

import polars as pl
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ...scenarios.log import Sample
from ..comparison import scores
from ..summaries import across, means
from .style import (
    GREY,
    Plot,
    by_group_and_role,
    curve,
    dots,
    legend,
    panels,
    series_style,
    styled,
)


def accuracy_by_trial(sample: Sample) -> pl.DataFrame:
    """Mean accuracy (%) after each trial. Whoever has stopped keeps their last answers."""
    most = sample.scan("problems").select(pl.col("trials").max()).collect().item()
    keys = ["role", "subject", "problem"]

    def rows(part: Sample) -> pl.LazyFrame:
        given = part.scan("judgements").group_by(*keys, "trial").agg(pl.col("correct").mean())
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

    return means(sample, rows, ["role", "trial"], "accuracy").drop_nulls("accuracy")


@styled
def learning_curves(curves: pl.DataFrame, floor: float | None) -> Plot:
    """From a table of `accuracy_by_trial` for each group."""
    figure, tables, line, keys = by_group_and_role(curves)
    for ax, table in tables:
        for (name,), rows in table.partition_by(line, as_dict=True).items():
            curve(ax, rows["trial"], rows, "accuracy", keys[name])
        if floor is not None:
            ax.axhline(100 * floor, color=GREY, linewidth=0.8)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        ax.set_xlabel("Trials seen")
    figure.supylabel("Accuracy (%)", fontsize="medium")
    legend(figure, keys | ({} if floor is None else {"no learning": {"color": GREY, "lw": 0.8}}))
    return figure


def costs(samples: Sequence[Sample]) -> pl.DataFrame:
    """Each group's leaders: their accuracy, operations for each trial, and peak memory."""

    def rows(part: Sample) -> pl.LazyFrame:
        spent = part.scan("problems").group_by("role", "subject")
        return (
            scores(part)
            .filter(role=next(iter(part.roles)))
            .join(spent.agg(pl.col("operations", "memory").mean()), ["role", "subject"])
        )

    return across(samples, lambda s: means(s, rows, ["role"], "accuracy", "operations", "memory"))


@styled
def accuracy_against_cost(table: pl.DataFrame) -> Plot:
    """A point for each group of a table from `costs`."""
    figure, axes = panels(["", ""], height=2.4)
    keys = {group: dots(series_style(i)) for i, group in enumerate(table["group"])}
    labels = {"operations": "Operations for each trial", "memory": "Numbers held in memory"}
    for ax, (cost, label) in zip(axes, labels.items(), strict=True):
        for row in table.iter_rows(named=True):
            margin = 100 * ((row["accuracy_high"] or row["accuracy"]) - row["accuracy"])
            ax.errorbar(row[cost], 100 * row["accuracy"], margin, **keys[row["group"]])
        ax.set_xscale("symlog", linthresh=1, linscale=0.5)
        ax.minorticks_off()
        ax.set_xlim(-0.3, 4 * max(table[cost].to_numpy().max(), 3))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}"))
        ax.set_xlabel(label)
    axes[0].set_ylabel("Final accuracy (%)")
    legend(figure, keys)
    return figure
