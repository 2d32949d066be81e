"""Figures of participants' estimates, against their groups or a covariate."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr

from ...environments import Floats
from ..measures.intervals import margin_of_mean
from ..report.plots.style import GREY, PALETTE, Plot, panels, short, styled
from .candidates import shift_name
from .covariates import design_of
from .figures import DOTS, MOST_POINTS, wrapped
from .store import Fits

MOST_LEVELS = 12
LINE: dict[str, Any] = {"color": "k", "linewidth": 1.2}
Panel = tuple[str, str]  # A model, and one of its parameters.


@styled
def estimates_by(result: Fits, shown: Sequence[Panel], key: str) -> Plot:
    """Each parameter against a covariate or the group, with any line that was fitted."""
    figure, axes = panels([""] * len(shown), columns=4, height=1.7, share=False)
    for ax, (model, name) in zip(axes, shown, strict=True):
        rows = result.estimates.filter(model=model).drop_nulls([name, key])
        line = _population_means(result, rows, name, key)
        if rows[key].dtype.is_numeric():
            _against_numbers(ax, rows, name, key, line)
        else:
            _against_levels(ax, rows, name, key, line)
        _label(ax, model, name)
    figure.supxlabel(short(key), fontsize="medium")
    return figure


@styled
def shifts_by(result: Fits, shown: Sequence[Panel], term: str) -> Plot:
    """Each participant's own effect of a covariate that differs within people."""
    figure, axes = panels([""] * len(shown), columns=4, height=1.7, share=False)
    for ax, (model, name) in zip(axes, shown, strict=True):
        column = shift_name(name, term)
        rows = result.estimates.filter(model=model).drop_nulls(column).sort(column)
        _scatter(ax, np.arange(len(rows), dtype=float), rows, column)
        effect = result.population.filter(model=model, parameter=name, term=term)
        ax.axhline(0, color=GREY, linewidth=0.8, linestyle=":")
        ax.axhline(effect["estimate"][0], **LINE)
        ax.set_xticks([])
        _label(ax, model, name)
    figure.supxlabel("Participants, in order of their effects", fontsize="medium")
    figure.supylabel(f"Effect of {short(term, 24)} (probits)", fontsize="medium")
    return figure


def _against_numbers(
    ax: Axes, rows: pl.DataFrame, name: str, key: str, line: Floats | None
) -> None:
    x = rows[key].to_numpy()
    _scatter(ax, x, rows, name)
    if line is None and "log_evidence" not in rows and rows[key].n_unique() > 1:
        line = np.polynomial.Polynomial.fit(x, rows[name].to_numpy(), 1)(x)
    if line is not None:
        ax.plot(np.sort(x), line[x.argsort()], **LINE)


def _against_levels(ax: Axes, rows: pl.DataFrame, name: str, key: str, line: Floats | None) -> None:
    levels = rows[key].unique(maintain_order=True)
    places = rows[key].cast(pl.Enum(levels)).to_physical().to_numpy().astype(float)
    _scatter(ax, places + np.random.default_rng(0).uniform(-0.3, 0.1, len(rows)), rows, name)
    if line is not None:
        ax.plot(range(len(levels)), line[rows[key].arg_unique()], **LINE, marker=".")
    elif "log_evidence" not in rows:  # The spread of pooled estimates would understate the doubt.
        groups = rows.group_by(key, maintain_order=True)
        means = groups.agg(mean=pl.mean(name), sd=pl.std(name), people=pl.len())
        margins = margin_of_mean(means["sd"], means["people"])
        x = np.arange(len(levels)) + 0.25
        ax.errorbar(x, means["mean"], margins, fmt="ko", markersize=3, linewidth=1)
    tilted: Any = {"rotation": 30, "ha": "right"} if levels.str.len_chars().sum() > 14 else {}
    labelled = range(0, len(levels), 1 + (len(levels) - 1) // MOST_LEVELS)
    ax.set_xticks(labelled, [short(levels[place], 14) for place in labelled], **tilted)
    ax.set_xlim(-0.6, len(levels) - 0.4)


def _population_means(result: Fits, rows: pl.DataFrame, name: str, key: str) -> Floats | None:
    """For each row, the typical value at its covariate. It is None unless that was fitted."""
    if rows.is_empty() or result.params.is_empty():
        return None
    model = rows["model"][0]
    effects = dict(result.population.filter(model=model, parameter=name)["term", "estimate"].rows())
    if not any(term.partition("=")[0] == key for term in effects):
        return None
    entry = json.loads(result.params.filter(model=model)["params"][0])
    for step in name.split(".", 1):
        entry = entry[step]
    mean, _, low, width = entry["probitnorm"]
    design = design_of(rows, [key])
    probits = design.matrix @ [mean, *(effects[term] for term in design.terms[1:])]
    return np.asarray(low + width * ndtr(probits))


def _scatter(ax: Axes, x: Floats, rows: pl.DataFrame, name: str) -> None:
    thinned = slice(None, None, 1 + len(rows) // MOST_POINTS)
    if f"{name}_low" in rows:
        low, high = (rows[f"{name}_{end}"][thinned] for end in ("low", "high"))
        ax.vlines(x[thinned], low, high, color=PALETTE[0], alpha=0.2, linewidth=0.6)
    ax.scatter(x[thinned], rows[name][thinned], **DOTS)


def _label(ax: Axes, model: str, name: str) -> None:
    ax.set_title(f"{wrapped(model, 22)}\n{short(name, 24)}", fontsize="small")
    ax.yaxis.set_major_locator(MaxNLocator(4))
