"""Accuracy against trials, and against the cost of getting it."""

import polars as pl
from matplotlib.ticker import EngFormatter, MaxNLocator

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


@styled
def learning_curves(curves: pl.DataFrame, no_learning: float | None, label: str) -> Plot:
    """From a table of `accuracy_by_trial` for each group."""
    figure, tables, line, keys = by_group_and_role(curves)
    for ax, table in tables:
        for (name,), rows in table.partition_by(line, as_dict=True).items():
            curve(ax, rows["trial"], rows, "accuracy", keys[name], 100)
        if no_learning is not None:
            ax.axhline(100 * no_learning, color=GREY, linewidth=0.8)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        ax.set_xlabel("Trials seen")
    figure.supylabel(label, fontsize="medium")
    legend(
        figure, keys | ({} if no_learning is None else {"no learning": {"color": GREY, "lw": 0.8}})
    )
    return figure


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
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.set_xlabel(label)
    axes[0].set_ylabel("Final accuracy (%)")
    legend(figure, keys)
    return figure
