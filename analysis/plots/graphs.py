"""True graphs beside what subjects believed."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from .style import WIDTH, Plot, role_style, short, styled

Edges = Mapping[tuple[str, str], float]  # The share of subjects who believe in each edge.
FAINTEST = 0.02


@styled
def beliefs(
    names: Mapping[str, Sequence[str]],
    truths: Mapping[str, Edges],
    believed: Mapping[str, Mapping[str, Edges]],
) -> Plot:
    """A column for each problem: its true graph, and under it each role's edges."""
    rows, columns = 1 + len(believed), max(len(truths), 4)
    side = min(WIDTH / columns, 1.05 + 0.04 * max(map(len, names.values())))
    figure = Plot(figsize=(WIDTH, 0.3 + side * rows))
    figure.set_layout_engine("none")
    box = {"left": 0.14, "right": 1, "bottom": 0.01, "top": 1 - 0.3 / (0.3 + side * rows)}
    axes = figure.subplots(rows, columns, gridspec_kw=box | {"hspace": 0.05, "wspace": 0.05})
    for ax in axes.flat:
        ax.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect="equal")
        ax.set_axis_off()
    for column, (problem, truth) in enumerate(truths.items()):
        axes[0, column].set_title(short(problem, 80 // columns))
        _draw(axes[0, column], names[problem], truth, truth, "#000000")
        for row, (role, edges) in enumerate(believed.items(), 1):
            _draw(
                axes[row, column],
                names[problem],
                edges.get(problem, {}),
                truth,
                role_style(role)["color"],
            )
    for ax, name in zip(axes[:, 0], ["truth", *believed], strict=True):
        middle = ax.get_position().intervaly.mean()
        figure.text(0.01, middle, name, va="center")
    return figure


def _draw(ax: Axes, names: Sequence[str], edges: Edges, truth: Edges, colour: str) -> None:
    circle = nx.circular_layout(nx.empty_graph(names))
    place = {name: np.array([-x, y]) for name, (x, y) in circle.items()}
    for name, (x, y) in place.items():
        ax.text(x, y, short(name, 6), ha="center", va="center")
    for (cause, effect), share in edges.items():
        if share >= FAINTEST:
            mutual = edges.get((effect, cause), 0) >= FAINTEST
            ax.add_artist(
                FancyArrowPatch(
                    tuple(place[cause]),
                    tuple(place[effect]),
                    arrowstyle="-|>",
                    connectionstyle=f"arc3,rad={0.18 * mutual}",
                    shrinkA=7,
                    shrinkB=7,
                    mutation_scale=8,
                    color=colour,
                    alpha=0.15 + 0.85 * share,
                    linewidth=0.4 + 1.4 * share,
                    linestyle="-" if (cause, effect) in truth else (0, (2, 1.5)),
                )
            )
