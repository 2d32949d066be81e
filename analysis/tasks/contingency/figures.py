"""Figures of contingency judgements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ....agents.contingency.priors import Prior
from ....environments import Floats
from ...report.plots.style import (
    GREY,
    WIDTH,
    Plot,
    curve,
    dots,
    legend,
    panels,
    series_style,
    short,
    styled,
)

LABELS = {
    "strength": "Strength",
    "support": "Support (log Bayes factor)",
    "cause": "Share who say “cause”",
}
LINEAR_SUPPORT = 30  # Support grows with the counts; past this, its axis is logarithmic.
PIXELS = 100


@dataclass(frozen=True)
class TableSeen:
    """A table as one subject saw it, and the prior that it brought."""

    name: str
    counts: Sequence[int]
    preventive: bool
    prior: Prior


@styled
def judgements(values: pl.DataFrame, tables: Mapping[str, str], groups: Sequence[str]) -> Plot:
    """A row for each table and a panel for each question. `tables` gives each row's label."""
    questions = [question for question in LABELS if question in values["question"]]
    height = 1.2 + len(tables) * max(0.42, 0.09 * len(groups))
    figure = Plot(figsize=(WIDTH, height))
    axes = figure.subplots(1, len(questions), sharey=True, squeeze=False)[0]
    places = {name: place for place, name in enumerate(tables)}
    for ax, question in zip(axes, questions, strict=True):
        asked = values.filter(pl.col("problem").is_in(list(tables)), question=question)
        for index, group in enumerate(groups):
            rows = asked.filter(group=group)
            style = dots(series_style(index))
            shift = 0.7 * ((index + 0.5) / len(groups) - 0.5)
            y = np.array([places[name] for name in rows["problem"]]) + shift
            ax.hlines(y, rows["low"].to_numpy(), rows["high"].to_numpy(), color=style["color"])
            ax.plot(rows["value"].to_numpy(), y, **style)
            for place in y[rows["value"].is_null().to_numpy()]:
                ax.text(0, place, " undefined", color=style["color"], size=7, va="center")
        for place in range(0, len(tables), 2):
            ax.axhspan(place - 0.5, place + 0.5, color="#f3f3f3", zorder=0)
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
        _set_x_axis(ax, question, asked["value"])
    axes[0].set_yticks(range(len(tables)), list(tables.values()))
    axes[0].set_ylim(len(tables) - 0.5, -0.5)
    legend(figure, {group: dots(series_style(index)) for index, group in enumerate(groups)})
    return figure


@styled
def against_ratings(pairs: pl.DataFrame, correlations: pl.DataFrame, groups: Sequence[str]) -> Plot:
    """People's ratings against each group's answers to each question."""
    figure, axes = panels(correlations["group"].to_list(), share=False)
    for ax, correlation in zip(axes, correlations.iter_rows(named=True), strict=True):
        rows = pairs.filter(
            group=correlation["group"], question=correlation["question"]
        ).drop_nulls("value")
        style = dots(series_style(groups.index(correlation["group"])))
        ends = rows["low"].to_numpy(), rows["high"].to_numpy()
        ax.hlines(rows["rating"].to_numpy(), *ends, color=style["color"], linewidth=0.8)
        ax.plot(rows["value"], rows["rating"], **style, markersize=3.5, alpha=0.7)
        r = "undefined" if correlation["r"] is None else f"= {correlation['r']:z.2f}"
        ax.set_title(f"{ax.get_title()}\nr {r}, {correlation['n']} tables")
        ax.set_ylabel(f"Mean {correlation['against']}")
        _set_x_axis(ax, correlation["question"], rows["value"])
    return figure


@styled
def by_trial(curves: pl.DataFrame, tables: Sequence[str], groups: Sequence[str]) -> Plot:
    """The answers to one question as the cases come in."""
    figure, axes = panels(tables)
    for ax, table in zip(axes, tables, strict=True):
        for index, group in enumerate(groups):
            rows = curves.filter(problem=table, group=group).sort("trial")
            curve(ax, rows["trial"], rows, "value", series_style(index))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel("Cases seen", size="medium")
    figure.supylabel(LABELS[curves["question"][0]], size="medium")
    styles = {group: series_style(index) for index, group in enumerate(groups)}
    legend(figure, {group: style for group, style in styles.items() if group in curves["group"]})
    return figure


@styled
def prior_and_posterior(tables: Sequence[TableSeen]) -> Plot:
    """Densities over the two powers, given that there is a link."""
    figure = Plot(figsize=(WIDTH, 1.1 + 2 * min(2.0, 5.8 / len(tables))))
    axes = figure.subplots(2, len(tables), sharex=True, sharey=True, squeeze=False)
    for (above, below), table in zip(axes.T, tables, strict=True):
        for ax, density in zip((above, below), log_densities(table, PIXELS), strict=True):
            shade = (density - density.max()) / np.log(10)
            image = ax.imshow(shade, "Blues", vmin=-4, vmax=0, origin="lower", extent=(0, 1, 0, 1))
            ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1], xticklabels=["0", "0.5", "1"])
        row, column = np.unravel_index(shade.argmax(), shade.shape)
        if (shade > -4).sum() < 20:  # A speck is easily missed.
            spot = (column + 0.5) / PIXELS, (row + 0.5) / PIXELS
            below.plot(*spot, "o", color="k", fillstyle="none", markersize=9, clip_on=False)
        counts = short(" ".join(map(str, table.counts)), 80 // len(tables))
        above.set_title(f"{short(table.name, 70 // len(tables))}\n{counts}")
    for ax, stage in zip(axes[:, 0], ["Prior", "Posterior"], strict=True):
        ax.set_ylabel(f"{stage}\nPower of the cause")
    figure.supxlabel("Power of the background", size="medium")
    bar = figure.colorbar(image, ax=axes, label="Density, relative to the panel's peak", shrink=0.8)
    bar.set_ticks([-4, -3, -2, -1, 0], labels=["0.0001", "0.001", "0.01", "0.1", "1"])
    return figure


def log_densities(table: TableSeen, pixels: int) -> tuple[Floats, Floats]:
    """The log prior and, up to a constant, the log posterior, with w₁ by row and w₀ by column."""
    centres = (np.arange(pixels) + 0.5) / pixels
    w0, w1 = np.meshgrid(centres, centres)  # The powers of the background and of the cause.
    chance_with_cause = w0 * (1 - w1) if table.preventive else 1 - (1 - w0) * (1 - w1)
    a, b, c, d = table.counts
    prior = table.prior.log_density(w0, w1)[..., 0]
    posterior = (
        prior
        + scipy.special.xlogy(a, chance_with_cause)
        + scipy.special.xlog1py(b, -chance_with_cause)
        + scipy.special.xlogy(c, w0)
        + scipy.special.xlog1py(d, -w0)
    )
    return prior, posterior


def _set_x_axis(ax: Axes, question: str, values: pl.Series) -> None:
    ax.set_xlabel(LABELS[question])
    if question != "support":
        ax.update_datalim([(0, 0), (1, 0)], updatey=False)
        ax.autoscale_view()
    elif (values.abs() > LINEAR_SUPPORT).any():
        ax.set_xscale("symlog", linthresh=1)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.locator_params("x", numticks=3 if (values.abs() > 1000).any() else 6)
