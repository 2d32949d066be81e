"""The autonomy effect and accuracy: for each group, or along a sweep."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ...measures.measure import Measure
from .style import (
    GREY,
    WIDTH,
    Plot,
    curve,
    curve_panels,
    distinct,
    dots,
    legend,
    panels,
    role_style,
    short,
    styled,
)

MOST_MAPS = 24  # Heat maps in one figure.


def advantage_label(measure: Measure) -> str:
    units = "points of accuracy" if measure.name == "accuracy" else "points"
    return f"Leader's advantage ({units})"


def score_label(measure: Measure) -> str:
    noun = "final accuracy" if measure.name == "accuracy" else measure.noun.removeprefix("the ")
    return f"{noun.capitalize()} (%)"


@styled
def effects(table: pl.DataFrame, measure: Measure) -> Plot:
    """A row for each group: its roles' score, and its leader's advantage with the interval.

    The table is that of `comparisons`.
    """
    yoked = table["difference"].is_not_null().any()
    figure, axes, heights = group_rows(table, 1 + yoked)
    for y, row in zip(heights, table.iter_rows(named=True), strict=True):
        style = dots(role_style(row["role"]))
        point(axes[-1], y, row[measure.name], row["score_low"], row["score_high"], style)
        if row["difference"] is not None:
            hollow = {"markerfacecolor": "white"} if row["mechanism"] == "assumed" else {}
            point(axes[0], y, row["difference"], row["low"], row["high"], style | hollow)

    styles = {role: dots(role_style(role)) for role in dict.fromkeys(table["role"])}
    if yoked:
        axes[0].axvline(0, color=GREY, linewidth=0.8, zorder=1)
        axes[0].set_xlabel(advantage_label(measure))
    if (table["mechanism"] == "assumed").any():
        hollow = {"color": GREY, "marker": "o", "markerfacecolor": "w", "linestyle": ""}
        styles["roles unlike"] = hollow
    levels = table.unique("group", keep="first", maintain_order=True)["no_learning"]
    if levels.is_not_null().any():
        styles["chance" if measure.of_moves else "no learning"] = {"color": GREY, "linestyle": ":"}
        rows = np.arange(len(levels))
        axes[-1].vlines(100 * levels.to_numpy(), rows - 0.5, rows + 0.5, GREY, ":")
    axes[-1].set_xlabel(score_label(measure))
    legend(figure, styles)
    return figure


@styled
def measure_means(table: pl.DataFrame, name: str) -> Plot:
    """A row for each group, with each role's mean on one measure, from `comparisons`."""
    figure, (ax,), heights = group_rows(table, 1)
    for y, row in zip(heights, table.iter_rows(named=True), strict=True):
        if row[name] is not None:
            margin = 0 if row["score_high"] is None else row["score_high"] - row[name]
            ax.errorbar(row[name], y, xerr=margin, **dots(role_style(row["role"])))
    ax.set_xlabel(f"Mean {name}")
    legend(figure, {role: dots(role_style(role)) for role in dict.fromkeys(table["role"])})
    return figure


def group_rows(
    table: pl.DataFrame, panel_count: int, *, shared_scale: bool = False
) -> tuple[Plot, list[Axes], list[float]]:
    """Panels side by side, with a band for each `group`.

    Gives the figure, its panels, and the height at which to draw each row of the table.
    """
    groups = distinct(table, "group")
    roles = distinct(table, "role")
    height = 1.25 + (0.16 + 0.1 * len(roles)) * max(len(groups), 2)
    figure = Plot(figsize=(WIDTH, height))
    axes = list(figure.subplots(1, panel_count, sharex=shared_scale, sharey=True, squeeze=False)[0])
    names = [short(group) for group in groups]
    axes[0].set_yticks(range(len(groups)), names)
    axes[0].set_ylim(len(groups) - 0.5, -0.5)
    for ax in axes:
        ax.tick_params(axis="y", length=0)
        for y in range(1, len(groups), 2):
            ax.axhspan(y - 0.5, y + 0.5, color="#f3f3f3", zorder=0)
    heights = [
        groups.index(group) + 0.22 * (roles.index(role) - (len(roles) - 1) / 2)
        for group, role in table.select("group", "role").rows()
    ]
    return figure, axes, heights


@styled
def sweep(table: pl.DataFrame, swept: Sequence[str], column: str, label: str) -> Plot:
    """Curves along one swept key, or heat maps over two. Further keys get panels of their own.

    The table has `group`, `role`, and the column with its `_low` and `_high`.
    """
    table = table.drop_nulls(column)
    if len(swept) == 1:
        return _sweep_curves(table, swept[0], column, label)
    return _sweep_heat_maps(table, swept, column, label)


def _sweep_curves(table: pl.DataFrame, key: str, column: str, label: str) -> Plot:
    layout = curve_panels(table)
    numeric = table[key].dtype.is_numeric()
    for ax, panel_rows in layout.panels:
        for rows, style in layout.lines(panel_rows):
            rows = rows.sort(key) if numeric else rows
            curve(ax, rows[key] if numeric else range(len(rows)), rows, column, style)
        _sweep_ticks(ax, rows[key])
        if column == "difference":
            ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
        ax.set_xlabel(short(key))
    legend(layout.figure, layout.styles)
    layout.figure.supylabel(label, fontsize="medium")
    return layout.figure


def _sweep_ticks(ax: Axes, values: pl.Series) -> None:
    """Mark a swept key's values on the x axis, which is logarithmic if they range widely."""
    ticks = values.to_list()
    if not values.dtype.is_numeric():
        ax.set_xticks(range(len(ticks)), map(_tick, ticks))
        return
    if min(ticks) > 0 and max(ticks) >= 30 * min(ticks):
        ax.set_xscale("log")
        ax.minorticks_off()
        ticks = ticks[:: 1 + len(ticks) // 7]
    if len(ticks) <= 7:
        ax.set_xticks(ticks, map(_tick, ticks))


def _sweep_heat_maps(table: pl.DataFrame, swept: Sequence[str], column: str, label: str) -> Plot:
    x_key, y_key, *other_keys = swept
    all_maps = table.partition_by("group", "role", *other_keys, as_dict=True)
    maps = dict(islice(all_maps.items(), MOST_MAPS))
    figure, axes = panels([", ".join(map(str, labels)) for labels in maps], height=2.2)
    values = table[column].to_numpy()
    if column == "difference":  # It has a sign, so the scale is centred on zero.
        colours = "PuOr_r"
        high = abs(values).max()
        low = -high
    else:
        colours = "viridis"
        high = values.max()
        low = values.min()
    xs = distinct(table, x_key)
    ys = distinct(table, y_key)
    for ax, rows in zip(axes, maps.values(), strict=True):
        grid = np.full((len(ys), len(xs)), np.nan)
        for x, y, value in zip(rows[x_key], rows[y_key], rows[column], strict=True):
            grid[ys.index(y), xs.index(x)] = value
        mesh = ax.pcolormesh(grid, cmap=colours, vmin=low - 1e-9, vmax=high + 1e-9)
        for axis, key, ticks in [(ax.xaxis, x_key, xs), (ax.yaxis, y_key, ys)]:
            stride = 1 + len(ticks) // 9
            axis.set_ticks(np.arange(len(ticks))[::stride] + 0.5, map(_tick, ticks[::stride]))
            axis.set_label_text(short(key, 28))
    figure.colorbar(mesh, ax=axes, label=label)
    return figure


def _tick(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else short(value, 14)


def point(
    ax: Axes, y: float, mean: float, low: float | None, high: float | None, style: dict[str, Any]
) -> None:
    """Draw a share and its interval as percentages, at the height `y`."""
    if low is not None and high is not None:
        ax.hlines(y, 100 * low, 100 * high, color=style["color"])
    ax.plot(100 * mean, y, **style)
