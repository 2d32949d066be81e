"""A heat map of the interventions that leaders chose."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from .style import WIDTH, Plot, short, styled

MOST_MOVES = 32


@styled
def moves_heat_map(table: pl.DataFrame, problems: Sequence[str]) -> Plot:
    """A heat map for each group of a table from `choices`."""
    usage = table.group_by("intervention").agg(pl.col("share").sum())
    moves = sorted(usage.sort("share", "intervention").tail(MOST_MOVES)["intervention"])
    groups = table.partition_by("group", as_dict=True)
    figure = Plot(figsize=(WIDTH, 1.4 + (0.32 + 0.19 * len(problems)) * len(groups)))
    axes = figure.subplots(len(groups), sharex=True, squeeze=False)[:, 0]
    largest_share = table["share"].to_numpy().max()
    for ax, ((group,), rows) in zip(axes, groups.items(), strict=True):
        grid = np.zeros((len(problems), len(moves)))
        for problem, move, share in rows.select("problem", "intervention", "share").rows():
            if move in moves and problem in problems:
                grid[problems.index(problem), moves.index(move)] = share
        mesh = ax.pcolormesh(
            grid, cmap="Greys", vmin=0, vmax=largest_share, edgecolors="w", linewidth=0.8
        )
        ax.set_yticks(np.arange(len(problems)) + 0.5, [short(name, 18) for name in problems])
        ax.set_title(short(group, 60), loc="left")
        ax.invert_yaxis()
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
    ticks = np.arange(len(moves)) + 0.5
    axes[-1].set_xticks(ticks, map(short, moves), rotation=45, ha="right", rotation_mode="anchor")
    figure.colorbar(mesh, ax=axes, label="Share of trials (%)", aspect=30)
    return figure
