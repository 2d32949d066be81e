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
    legend,
    panels,
    series_style,
    short,
    styled,
)

UNSUITED = "n/a"
COVERED = np.sqrt(-2 * np.log(0.05))  # The radius that holds 95% of a standard normal pair.


@styled
def effect_grid(table: pl.DataFrame) -> Plot:
    """A row for each `label` and a column for each effect, filled where the effect is present."""
    labels, effects = (
        table[key].unique(maintain_order=True).to_list() for key in ("label", "effect")
    )
    figure = Plot(figsize=(WIDTH, 1.3 + 0.28 * len(labels)))
    ax, largest = figure.subplots(), max(table["size"].fill_null(0).abs().to_numpy().max(), 1e-9)
    for cell in table.iter_rows(named=True):
        x, y = effects.index(cell["effect"]), labels.index(cell["label"])
        depth = 0.2 + 0.8 * cell["size"] / largest if cell["present"] else 0.04
        ax.add_patch(
            Rectangle((x - 0.47, y - 0.45), 0.94, 0.9, color=PALETTE[0], alpha=depth, linewidth=0)
        )
        ink = ("white" if depth > 0.55 else "black") if cell["present"] else GREY
        weight = "bold" if cell["present"] else "normal"
        text = UNSUITED if cell["size"] is None else f"{cell['size']:z.2f}".replace("-", "−")
        if len(effects) > 12:
            text = re.sub(r"\b0\.", ".", text)
        ax.text(
            x,
            y,
            text,
            ha="center",
            va="center",
            color=ink,
            size=8 if len(effects) <= 12 else 7,
            weight=weight,
        )
    ax.set(xlim=(-0.5, max(len(effects), 4) - 0.5), ylim=(len(labels) - 0.5, -0.5))
    names = [fill(short(effect, 32), 32 if len(effects) > 12 else 16) for effect in effects]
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
    titles, labels = (
        table[key].unique(maintain_order=True).to_list() for key in ("panel", "label")
    )
    figure, axes = panels(titles, height=0.6 + 0.19 * len(labels))
    for ax, title in zip(axes, titles, strict=True):
        own = table.filter(panel=title)
        rows = [labels.index(label) for label in own["label"]]
        ax.axvline(0, color=GREY, linewidth=0.6)
        ax.hlines(rows, own["low"].to_numpy(), own["high"].to_numpy(), color=PALETTE[0])
        ax.plot(own[column], rows, "o", color=PALETTE[0], markersize=4)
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
    for ax, problem, own in _grid(figure, table, list(ends)):
        for end in set(ends[problem]) - {0, ends[problem][-1]}:
            ax.axvline(end, color=GREY, linewidth=0.6)
        for (name,), series in own.group_by("series", maintain_order=True):
            curve(ax, series["trial"], series, "value", styles[name])
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    legend(figure, styles)
    figure.supxlabel("Trials seen", size=9)
    figure.supylabel(axis, size=9)
    return figure


@styled
def by_step(table: pl.DataFrame, problems: Sequence[str], quantity: str) -> Plot:
    """A colour for each trial and step."""
    figure, largest = Plot(), max(table["value"].abs().to_numpy().max(), 1e-9)
    for ax, _, own in _grid(figure, table, problems):
        if len(own):
            values = np.zeros((own["step"].to_numpy().max(), own["trial"].to_numpy().max()))
            values[own["step"] - 1, own["trial"] - 1] = own["value"]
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
    circle = COVERED * np.array([np.cos(angles), np.sin(angles)])
    figure = Plot()
    for ax, problem, own in _grid(figure, table, list(cues)):
        for row in own.iter_rows(named=True):
            values, vectors = np.linalg.eigh([[row["xx"], row["xy"]], [row["xy"], row["yy"]]])
            x, y = vectors * np.sqrt(values.clip(0)) @ circle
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
        draws, rules = order_draws(1, seed, task.problems[0]), task.rules[task.problems[0]]
        apparatus, names = task.apparatus(task.problems[0], draws), list[str]()
        for number in range(1, apparatus.trials + 1):
            draws.trial = number
            trial = apparatus.run(np.zeros(1, int), draws)
            names.append(spell(rules.compounds[trial.compound[0]]))
            look = {"mfc": PALETTE[0] if trial.ending[0] else "w", "color": PALETTE[0], "ms": 4}
            ax.plot(number, list(dict.fromkeys(names)).index(names[-1]), "o", **cast(Any, look))
        for end in apparatus.design.ends[:-1]:
            ax.axvline(end + 0.5, color=GREY, linewidth=0.6)
        rows = list(dict.fromkeys(names))
        ax.set_yticks(range(len(rows)), [short(name, 16) for name in rows])
        ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Trial")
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
    groups = table["group"].unique(maintain_order=True).to_list()
    figure.set_size_inches(WIDTH, 1.1 + max(1.15 * len(groups), 1.8))
    axes = figure.subplots(len(groups), len(problems), sharex="col", sharey="row", squeeze=False)
    for ax, problem in zip(axes[0], problems, strict=True):
        ax.set_title(short(problem, 88 // len(problems)))
    for ax, group in zip(axes[:, 0], groups, strict=True):
        ax.set_ylabel(fill(short(group, 32).replace("_", "_ "), 16).replace("_ ", "_"))
    for ax, (group, problem) in zip(axes.flat, product(groups, problems), strict=True):
        yield ax, problem, table.filter(group=group, problem=problem)
