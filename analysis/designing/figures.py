"""Figures for planning a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ...environments import Floats
from ..report.plots.style import (
    GREY,
    PALETTE,
    ROLES,
    WIDTH,
    Plot,
    curve,
    dots,
    legend,
    panels,
    role_style,
    series_style,
    share_matrix,
    short,
    styled,
)

MOST_PANELS = 12
MOST_POWER_PANELS = 24
CASES = {"if_varied": "If people differ", "if_shared": "If all share unknown values"}
ROUND_COUNTS = {False: (1, 2, 5, 10, 20, 50, 100, 200), True: (1, 10, 100, 1000, 10_000)}
THIN: dict[str, Any] = {"color": GREY, "lw": 0.8}
SHARES = {"present": "#88CCEE", "absent": "#EEEEEE", "reversed": "#EE8866", "failed": "#555555"}


@dataclass(frozen=True)
class SizeCurves:
    people: int  # That each step of a curve adds to a study.
    accuracy: Mapping[str, Floats]  # For each of CASES, in studies of 1, 2, … steps.


@styled
def power_curves(curves: pl.DataFrame, units: str, target: float) -> Plot:
    """A panel for each condition, and a curve for each of its tests."""
    rising = curves.filter(pl.col("low") < 0.99)["sets"].to_numpy().max(initial=10)
    table = curves.filter(pl.col("sets") <= 2 * rising).select(
        "sets",
        power=pl.col("power") * 100,
        power_low=pl.col("low") * 100,
        power_high=pl.col("high") * 100,
        panel=power_panel(curves),
        line=pl.concat_str("contrast", pl.col("^role$"), separator=": ", ignore_nulls=True),
    )
    parts = table.partition_by("panel")[:MOST_POWER_PANELS]
    figure, axes = panels([part["panel"][0] for part in parts])
    styles = {}
    for number, line in enumerate(dict.fromkeys(table["line"])):
        role = line.rpartition(": ")[2]
        alone = role in ROLES and table["line"].n_unique() <= 2
        styles[line] = (role_style(role) if alone else series_style(number)) | {"marker": ""}
    for ax, part in zip(axes, parts, strict=True):
        for (line,), rows in part.partition_by("line", as_dict=True).items():
            curve(ax, rows["sets"], rows, "power", styles[line])
        ax.axhline(100 * target, **THIN)
        _counts_across(ax, units)
        ax.set_ylim(0, 102)
    figure.supylabel("Power (%)", fontsize="medium")
    legend(figure, styles | {"target": THIN})
    return figure


def power_panel(curves: pl.DataFrame) -> pl.Expr:
    """The title of the panel that a row of the curves is drawn in."""
    keys = curves.columns[1 : curves.columns.index("measure")]
    place = [pl.selectors.by_name(key).cast(pl.String) for key in keys if key != "role"]
    return pl.concat_str([*place, pl.lit(None)], separator=", ", ignore_nulls=True)


@styled
def accuracy_curves(curves: Mapping[str, SizeCurves]) -> Plot:
    """A panel for each way to read the priors, and a curve for each design or arm."""
    cases = [case for case in CASES if any(case in each.accuracy for each in curves.values())]
    figure, axes = panels([CASES[case] for case in cases] if cases[1:] else [""], height=2.4)
    styles = {name: series_style(number) for number, name in enumerate(curves)}
    largest = max(c.people * len(values) for c in curves.values() for values in c.accuracy.values())
    for ax, case in zip(axes, cases, strict=True):
        for name, each in curves.items():
            values = each.accuracy.get(case, each.accuracy["if_varied"])
            people = each.people * np.arange(1, len(values) + 1)
            ax.plot(people, 100 * values, markevery=[0], **styles[name])
        ax.axhline(95, **THIN)
        _counts_across(ax, "People in the whole study")
        ax.set_xticks([count for count in ROUND_COUNTS[largest > 200] if count <= largest])
        ax.set_xlim(0.9 * min(each.people for each in curves.values()), 1.1 * largest)
    axes[0].set(ylim=(None, 101), ylabel="True rival named (%)")
    legend(figure, styles | {"95%": THIN})
    return figure


@styled
def confusions(matrices: Mapping[str, Floats], rivals: Sequence[str]) -> Plot:
    figure, axes = panels(list(matrices), columns=4, height=1.2 + 0.3 * len(rivals))
    names = [short(name, 18) for name in rivals]
    for ax, matrix in zip(axes, matrices.values(), strict=True):
        share_matrix(ax, matrix, names)
    figure.supxlabel("Rival named", fontsize="medium")
    figure.supylabel("True rival", fontsize="medium")
    return figure


@styled
def predicted(table: pl.DataFrame) -> Plot:
    """A panel for each problem and question, with each rival's answers along the trials."""
    parts = table.partition_by("problem", "question")[:MOST_PANELS]
    several = table["problem"].n_unique() > 1
    titles = [
        f"{p['problem'][0]}: {p['question'][0]}" if several else p["question"][0] for p in parts
    ]
    figure, axes = panels(titles, height=1.9)
    rivals = list(dict.fromkeys(table["rival"]))
    styles: dict[str, Any] = {
        name: dots(series_style(number)) | {"ms": 3} for number, name in enumerate(rivals)
    }
    for ax, part in zip(axes, parts, strict=True):
        for (name,), rows in part.partition_by("rival", as_dict=True).items():
            x = rows["trial"].to_numpy() + 0.5 * ((rivals.index(name) + 0.5) / len(rivals) - 0.5)
            ax.vlines(x, rows["low"], rows["high"], color=styles[name]["color"], alpha=0.5, lw=1)
            ax.plot(x, rows["value"], **styles[name])
        ax.set_xlim(-1, table["trial"].to_numpy().max() + 1)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel("Trials seen", fontsize="medium")
    figure.supylabel("Prediction", fontsize="medium")
    legend(figure, styles)
    return figure


@styled
def searched(scores: Floats) -> Plot:
    figure, (ax,) = panels([""], height=2.2)
    tried = np.arange(1, len(scores) + 1)
    ax.plot(tried, scores, ".", color=GREY, markersize=3, alpha=0.6)
    ax.step(tried, np.fmax.accumulate(scores), where="post", color=PALETTE[0])
    ax.set(xlabel="Designs tried", ylabel="Mean belief in the true rival")
    return figure


@styled
def flexibility_grid(table: pl.DataFrame) -> Plot:
    """A row for each `label` and a column for each effect, with shares as a bar in each cell."""
    labels, effects = (list(dict.fromkeys(table[key])) for key in ("label", "effect"))
    figure = Plot(figsize=(WIDTH, 1.7 + 0.26 * len(labels)))
    ax = figure.subplots()
    x = np.array([effects.index(effect) for effect in table["effect"]]) - 0.46
    y = np.array([labels.index(label) for label in table["label"]])
    for at, row, share in zip(x + 0.46, y, table["present"], strict=True):
        text = "n/a" if share is None else "<1" if 0 < share < 0.005 else f"{100 * share:.0f}"
        ax.text(at, row, text, ha="center", va="center", size=7, color="k" if share else GREY)
    for name, colour in SHARES.items():
        end = x + 0.92 * table[name].fill_null(0).to_numpy()
        corners = [(x, y - 0.42), (end, y - 0.42), (end, y + 0.42), (x, y + 0.42)]
        ax.add_collection(
            PolyCollection(list(np.transpose(corners, (2, 0, 1))), color=colour, lw=0)
        )
        x = end
    ax.set(xlim=(-0.5, max(len(effects), 4) - 0.5), ylim=(len(labels) - 0.5, -0.5))
    names = [fill(short(effect, 32), 32 if len(effects) > 12 else 16) for effect in effects]
    ax.set_xticks(
        range(len(effects)), names, size=8, rotation=50, ha="left", rotation_mode="anchor"
    )
    ax.set_yticks(range(len(labels)), [short(label, 30) for label in labels])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    legend(figure, {name: {"color": colour, "lw": 7} for name, colour in SHARES.items()})
    return figure


def _counts_across(ax: Axes, units: str) -> None:
    ax.set(xscale="log", xlabel=units)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}"))
    ax.minorticks_off()
