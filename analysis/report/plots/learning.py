"""Accuracy against trials, and against the cost of getting it."""

import polars as pl
from matplotlib.ticker import EngFormatter, MaxNLocator

from .style import (
    GREY,
    Plot,
    curve,
    curve_panels,
    dots,
    legend,
    panels,
    series_style,
    styled,
)


@styled
def learning_curves(curves: pl.DataFrame, no_learning: float | None, label: str) -> Plot:
    """Accuracy after each trial, from a table of `accuracy_by_trial` for each group."""
    layout = curve_panels(curves)
    for ax, panel_rows in layout.panels:
        for rows, style in layout.lines(panel_rows):
            curve(ax, rows["trial"], rows, "accuracy", style, 100)
        if no_learning is not None:
            ax.axhline(100 * no_learning, color=GREY, linewidth=0.8)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        ax.set_xlabel("Trials seen")
    layout.figure.supylabel(label, fontsize="medium")
    styles = dict(layout.styles)
    if no_learning is not None:
        styles["no learning"] = {"color": GREY, "lw": 0.8}
    legend(layout.figure, styles)
    return layout.figure


@styled
def accuracy_against_cost(table: pl.DataFrame) -> Plot:
    """A point for each group of a table from `costs`."""
    figure, axes = panels(["", ""], height=2.4)
    styles = {group: dots(series_style(index)) for index, group in enumerate(table["group"])}
    labels = {"operations": "Operations for each trial", "memory": "Numbers held in memory"}
    for ax, (cost, label) in zip(axes, labels.items(), strict=True):
        for row in table.iter_rows(named=True):
            margin = 100 * ((row["accuracy_high"] or row["accuracy"]) - row["accuracy"])
            ax.errorbar(row[cost], 100 * row["accuracy"], margin, **styles[row["group"]])
        ax.set_xscale("symlog", linthresh=1, linscale=0.5)
        ax.minorticks_off()
        ax.set_xlim(-0.3, 4 * max(table[cost].to_numpy().max(), 3))
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.set_xlabel(label)
    axes[0].set_ylabel("Final accuracy (%)")
    legend(figure, styles)
    return figure
