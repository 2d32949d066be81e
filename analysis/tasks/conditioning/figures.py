"""Figures of conditioning: effects, predictions, beliefs over trials and joint posteriors."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from textwrap import fill
from typing import Any, cast

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ....environments.conditioning import Conditioning
from ....environments.conditioning.stimuli import spell
from ...designing.shared_trials import order_draws
from ...report.plots.style import (
    GREY,
    PALETTE,
    WIDTH,
    Plot,
    curve,
    distinct,
    legend,
    panels,
    series_style,
    short,
    styled,
)

UNSUITED = "n/a"
RADIUS_95 = np.sqrt(-2 * np.log(0.05))  # The radius that holds 95% of a standard normal pair.


@styled
def effect_grid(table: pl.DataFrame) -> Plot:
    """A row for each `label` and a column for each effect, filled where the effect is present."""
    labels = distinct(table, "label")
    effects = distinct(table, "effect")
    crowded = len(effects) > 12
    largest = max(table["size"].fill_null(0).abs().to_numpy().max(), 1e-9)
    figure = Plot(figsize=(WIDTH, 1.3 + 0.28 * len(labels)))
    ax = figure.subplots()
    for cell in table.iter_rows(named=True):
        x = effects.index(cell["effect"])
        y = labels.index(cell["label"])
        if cell["present"]:
            opacity = 0.2 + 0.8 * cell["size"] / largest
            ink = "white" if opacity > 0.55 else "black"
            weight = "bold"
        else:
            opacity = 0.04
            ink = GREY
            weight = "normal"
        ax.add_patch(
            Rectangle((x - 0.47, y - 0.45), 0.94, 0.9, color=PALETTE[0], alpha=opacity, linewidth=0)
        )
        text = UNSUITED if cell["size"] is None else f"{cell['size']:z.2f}".replace("-", "−")
        if crowded:
            text = re.sub(r"\b0\.", ".", text)
        size = 7 if crowded else 8
        ax.text(x, y, text, ha="center", va="center", color=ink, size=size, weight=weight)
    ax.set(xlim=(-0.5, max(len(effects), 4) - 0.5), ylim=(len(labels) - 0.5, -0.5))
    names = [fill(short(effect, 32), 32 if crowded else 16) for effect in effects]
    slant: dict[str, Any] = (
        {"rotation": 50, "ha": "left", "rotation_mode": "anchor"} if len(effects) > 5 else {}
    )
    ax.set_xticks(range(len(effects)), names, size=8, **slant)
    ax.set_yticks(range(len(labels)), [short(label, 44) for label in labels])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.set_xlabel("Size of the effect, on the scale of the outcome")
    return figure


@styled
def estimates(table: pl.DataFrame, column: str, axis: str) -> Plot:
    """A `panel` each, in which every `label` has a dot and its interval."""
    titles = distinct(table, "panel")
    labels = distinct(table, "label")
    figure, axes = panels(titles, height=0.6 + 0.19 * len(labels))
    for ax, title in zip(axes, titles, strict=True):
        rows = table.filter(panel=title)
        heights = [labels.index(label) for label in rows["label"]]
        ax.axvline(0, color=GREY, linewidth=0.6)
        ax.hlines(heights, rows["low"].to_numpy(), rows["high"].to_numpy(), color=PALETTE[0])
        ax.plot(rows[column], heights, "o", color=PALETTE[0], markersize=4)
        ax.grid(axis="y", color="#eeeeee")
        ax.set_axisbelow(True)
        if ax is not axes[0]:
            ax.sharex(axes[0])
    axes[0].set_yticks(range(len(labels)), [short(label, 44) for label in labels])
    axes[0].set_ylim(len(labels) - 0.4, -0.6)
    axes[0].autoscale(axis="x")
    figure.supxlabel(axis, size=9)
    return figure


@styled
def over_trials(table: pl.DataFrame, ends: Mapping[str, Sequence[int]], axis: str) -> Plot:
    """A curve for each `series`, with a line between phases. `ends` has each design's."""
    names = table["series"].unique().sort()
    styles = {name: _line(index) for index, name in enumerate(names)}
    figure = Plot()
    for ax, problem, rows in _grid(figure, table, list(ends)):
        for end in set(ends[problem]) - {0, ends[problem][-1]}:
            ax.axvline(end, color=GREY, linewidth=0.6)
        for (name,), series in rows.group_by("series", maintain_order=True):
            curve(ax, series["trial"], series, "value", styles[name])
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    legend(figure, styles)
    figure.supxlabel("Trials seen", size=9)
    figure.supylabel(axis, size=9)
    return figure


@styled
def by_step(table: pl.DataFrame, problems: Sequence[str], quantity: str) -> Plot:
    """A colour for each trial and step."""
    figure = Plot()
    largest = max(table["value"].abs().to_numpy().max(), 1e-9)
    for ax, _, rows in _grid(figure, table, problems):
        if len(rows):
            values = np.zeros((rows["step"].to_numpy().max(), rows["trial"].to_numpy().max()))
            values[rows["step"] - 1, rows["trial"] - 1] = rows["value"]
            extent = (0.5, values.shape[1] + 0.5, 0.5, values.shape[0] + 0.5)
            image = ax.imshow(
                values,
                "RdBu_r",
                vmin=-largest,
                vmax=largest,
                extent=extent,
                origin="lower",
                aspect="auto",
                interpolation="nearest",
            )
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True))
    figure.colorbar(image, ax=figure.axes, label=quantity)
    figure.supxlabel("Trial", size=9)
    figure.supylabel("Step within the trial", size=9)
    return figure


@styled
def ellipses(table: pl.DataFrame, cues: Mapping[str, Sequence[str]]) -> Plot:
    """The mean and 95% region of two weights after each phase. `cues` has each design's pair."""
    phases = table["phase"].unique().sort()
    styles = {phase: _line(index) for index, phase in enumerate(phases)}
    angles = np.linspace(0, 2 * np.pi, 90)
    circle = RADIUS_95 * np.array([np.cos(angles), np.sin(angles)])
    figure = Plot()
    for ax, problem, rows in _grid(figure, table, list(cues)):
        for row in rows.iter_rows(named=True):
            eigenvalues, eigenvectors = np.linalg.eigh(
                [[row["xx"], row["xy"]], [row["xy"], row["yy"]]]
            )
            x, y = eigenvectors * np.sqrt(eigenvalues.clip(0)) @ circle
            ax.plot(row["x"] + x, row["y"] + y, **styles[row["phase"]])
            ax.plot(row["x"], row["y"], ".", color=styles[row["phase"]]["color"])
        if ax.get_title():
            ax.set_title(f"{ax.get_title()}\n{short(' and '.join(cues[problem]), 24)}")
    legend(figure, {f"after phase {phase}": style for phase, style in styles.items()})
    figure.supxlabel("Weight of the first cue", size=9)
    figure.supylabel("Weight of the second cue", size=9)
    return figure


@styled
def trial_sequences(tasks: Mapping[str, Conditioning], seed: int) -> Plot:
    """A panel for each task's first design, in the order that its predictions are drawn for."""
    figure, axes = panels(list(tasks), columns=2, height=1.4, share=False)
    for ax, task in zip(axes, tasks.values(), strict=True):
        problem = task.problems[0]
        rules = task.rules[problem]
        draws = order_draws(1, seed, problem)
        apparatus = task.apparatus(problem, draws)
        compounds: list[str] = []
        for number in range(1, apparatus.trials + 1):
            draws.trial = number
            trial = apparatus.run(np.zeros(1, int), draws)
            compound = spell(rules.compounds[trial.compound[0]])
            if compound not in compounds:
                compounds.append(compound)
            style = {"mfc": PALETTE[0] if trial.ending[0] else "w", "color": PALETTE[0], "ms": 4}
            ax.plot(number, compounds.index(compound), "o", **cast(Any, style))
        for end in apparatus.design.ends[:-1]:
            ax.axvline(end + 0.5, color=GREY, linewidth=0.6)
        ax.set_yticks(range(len(compounds)), [short(name, 16) for name in compounds])
        ax.set(ylim=(len(compounds) - 0.5, -0.5), xlabel="Trial")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    dot = {"color": PALETTE[0], "marker": "o", "linestyle": ""}
    legend(figure, {"with an outcome": dot, "without": dot | {"mfc": "w"}})
    return figure


def _line(index: int) -> dict[str, Any]:
    return series_style(index) | {"marker": ""}


def _grid(
    figure: Plot, table: pl.DataFrame, problems: Sequence[str]
) -> Iterator[tuple[Axes, str, pl.DataFrame]]:
    """A row of panels for each group and a column for each design, with their rows of the table."""
    groups = distinct(table, "group")
    figure.set_size_inches(WIDTH, 1.1 + max(1.15 * len(groups), 1.8))
    axes = figure.subplots(len(groups), len(problems), sharex="col", sharey="row", squeeze=False)
    for ax, problem in zip(axes[0], problems, strict=True):
        ax.set_title(short(problem, 88 // len(problems)))
    for ax, group in zip(axes[:, 0], groups, strict=True):
        ax.set_ylabel(fill(short(group, 32).replace("_", "_ "), 16).replace("_ ", "_"))
    for ax, (group, problem) in zip(axes.flat, product(groups, problems), strict=True):
        yield ax, problem, table.filter(group=group, problem=problem)
