"""The autonomy effect and accuracy: for each group, or along a sweep."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ...measures.measure import Measure
from .style import (
    GREY,
    WIDTH,
    Plot,
    by_group_and_role,
    curve,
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
    figure, axes, places = group_rows(table, 1 + yoked)
    for y, row in zip(places, table.iter_rows(named=True), strict=True):
        style = dots(role_style(row["role"]))
        point(axes[-1], y, row[measure.name], row["score_low"], row["score_high"], style)
        if row["difference"] is not None:
            hollow = {"markerfacecolor": "white"} if row["mechanism"] == "assumed" else {}
            point(axes[0], y, row["difference"], row["low"], row["high"], style | hollow)

    keys = {role: dots(role_style(role)) for role in dict.fromkeys(table["role"])}
    if yoked:
        axes[0].axvline(0, color=GREY, linewidth=0.8, zorder=1)
        axes[0].set_xlabel(advantage_label(measure))
    if (table["mechanism"] == "assumed").any():
        hollow = {"color": GREY, "marker": "o", "markerfacecolor": "w", "linestyle": ""}
        keys["roles unlike"] = hollow
    levels = table.unique("group", keep="first", maintain_order=True)["no_learning"]
    if levels.is_not_null().any():
        keys["chance" if measure.of_moves else "no learning"] = {"color": GREY, "linestyle": ":"}
        rows = np.arange(len(levels))
        axes[-1].vlines(100 * levels.to_numpy(), rows - 0.5, rows + 0.5, GREY, ":")
    axes[-1].set_xlabel(score_label(measure))
    legend(figure, keys)
    return figure


@styled
def measure_means(table: pl.DataFrame, name: str) -> Plot:
    """A row for each group, with each role's mean on one measure, from `comparisons`."""
    figure, (ax,), places = group_rows(table, 1)
    for y, row in zip(places, table.iter_rows(named=True), strict=True):
        if row[name] is not None:
            margin = 0 if row["score_high"] is None else row["score_high"] - row[name]
            ax.errorbar(row[name], y, xerr=margin, **dots(role_style(row["role"])))
    ax.set_xlabel(f"Mean {name}")
    legend(figure, {role: dots(role_style(role)) for role in dict.fromkeys(table["role"])})
    return figure


def group_rows(
    table: pl.DataFrame, panels: int, *, shared_scale: bool = False
) -> tuple[Plot, list[Axes], list[float]]:
    """Panels side by side, with a band for each `group`, and the height of each of the rows."""
    groups, roles = (table[key].unique(maintain_order=True).to_list() for key in ("group", "role"))
    height = 1.25 + (0.16 + 0.1 * len(roles)) * max(len(groups), 2)
    figure = Plot(figsize=(WIDTH, height))
    axes = list(figure.subplots(1, panels, sharex=shared_scale, sharey=True, squeeze=False)[0])
    names = [short(group) for group in groups]
    axes[0].set_yticks(range(len(groups)), names)
    axes[0].set_ylim(len(groups) - 0.5, -0.5)
    for ax in axes:
        ax.tick_params(axis="y", length=0)
        for y in range(1, len(groups), 2):
            ax.axhspan(y - 0.5, y + 0.5, color="#f3f3f3", zorder=0)
    places = [
        groups.index(group) + 0.22 * (roles.index(role) - (len(roles) - 1) / 2)
        for group, role in table.select("group", "role").rows()
    ]
    return figure, axes, places


@styled
def sweep(table: pl.DataFrame, swept: Sequence[str], column: str, label: str) -> Plot:
    """Curves along one swept key, or heat maps over two. Further keys get panels of their own.

    The table has `group`, `role`, and the column with its `_low` and `_high`.
    """
    table = table.drop_nulls(column)
    if len(swept) == 1:
        figure, tables, line, keys = by_group_and_role(table)
        for ax, part in tables:
            _curves(ax, part, swept[0], column, line, keys)
        legend(figure, keys)
        figure.supylabel(label, fontsize="medium")
        return figure

    parts = dict(
        list(table.partition_by("group", "role", *swept[2:], as_dict=True).items())[:MOST_MAPS]
    )
    figure, axes = panels([", ".join(map(str, key)) for key in parts], height=2.2)
    values = table[column].to_numpy()
    signed = column == "difference"
    low, high = (-abs(values).max(), abs(values).max()) if signed else (values.min(), values.max())
    xs, ys = (table[key].unique(maintain_order=True).to_list() for key in swept[:2])
    for ax, part in zip(axes, parts.values(), strict=True):
        grid = np.full((len(ys), len(xs)), np.nan)
        for x, y, value in part.select(*map(pl.selectors.by_name, swept[:2]), column).rows():
            grid[ys.index(y), xs.index(x)] = value
        colours = "PuOr_r" if signed else "viridis"
        mesh = ax.pcolormesh(grid, cmap=colours, vmin=low - 1e-9, vmax=high + 1e-9)
        for axis, key, ticks in [(ax.xaxis, swept[0], xs), (ax.yaxis, swept[1], ys)]:
            every = 1 + len(ticks) // 9
            axis.set_ticks(np.arange(len(ticks))[::every] + 0.5, map(_tick, ticks[::every]))
            axis.set_label_text(short(key, 28))
    figure.colorbar(mesh, ax=axes, label=label)
    return figure


def _curves(
    ax: Axes, table: pl.DataFrame, key: str, column: str, line: str, styles: dict[str, Any]
) -> None:
    numeric = table[key].dtype.is_numeric()
    for (name,), rows in table.partition_by(line, as_dict=True).items():
        rows = rows.sort(key) if numeric else rows
        curve(ax, rows[key] if numeric else range(len(rows)), rows, column, styles[name])
    ticks = rows[key].to_list()
    if numeric and min(ticks) > 0 and max(ticks) >= 30 * min(ticks):
        ax.set_xscale("log")
        ax.minorticks_off()
        ticks = ticks[:: 1 + len(ticks) // 7]
    if len(ticks) <= 7 or not numeric:
        ax.set_xticks(ticks if numeric else range(len(ticks)), map(_tick, ticks))
    if column == "difference":
        ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.set_xlabel(short(key))


def _tick(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else short(value, 14)


def point(
    ax: Axes, y: float, mean: float, low: float | None, high: float | None, style: dict[str, Any]
) -> None:
    if low is not None and high is not None:
        ax.hlines(y, 100 * low, 100 * high, color=style["color"])
    ax.plot(100 * mean, y, **style)
