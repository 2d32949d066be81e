"""True graphs beside what subjects believed."""

from collections.abc import Mapping, Sequence

import matplotlib
import networkx as nx
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from ...report.plots.style import BY_HAND, WIDTH, Plot, role_style, short, styled

Edges = Mapping[tuple[str, str], float]  # The share of subjects who believe in each edge.
FAINTEST = 0.02  # The smallest share whose edge is drawn.
LEFT = 1.0  # Inches for the names of the roles.
TOP = 0.3  # Inches for the names of the problems.


@styled
def beliefs(
    names: Mapping[str, Sequence[str]],
    truths: Mapping[str, Edges],
    believed: Mapping[str, Mapping[str, Edges]],
) -> Plot:
    """A column for each problem: its true graph, and under it each role's edges."""
    rows = 1 + len(believed)
    columns = max(len(truths), 4)
    side = min(WIDTH / columns, 1.05 + 0.04 * max(map(len, names.values())))
    with matplotlib.rc_context(BY_HAND):
        figure = Plot(figsize=(WIDTH, TOP + side * rows))
    # One set of axes, measured in inches, is far quicker to draw than one for each graph.
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(-side * rows, TOP))
    ax.set_axis_off()
    width = (WIDTH - LEFT) / columns
    radius = 0.365 * min(side, width)
    for row, (role, graphs) in enumerate([("truth", truths), *believed.items()]):
        y = -(row + 0.5) * side
        colour = role_style(role)["color"] if row else "#000000"
        ax.text(0.07, y, role, va="center")
        for column, (problem, truth) in enumerate(truths.items()):
            x = LEFT + (column + 0.5) * width
            if row == 0:
                ax.text(x, 0.08, short(problem, 80 // columns), ha="center", size=9.5)
            circle = nx.circular_layout(nx.empty_graph(names[problem]), scale=radius)
            positions = {name: (x - dx, y + dy) for name, (dx, dy) in circle.items()}
            _draw_graph(ax, positions, graphs.get(problem, {}), truth, colour)
    return figure


def _draw_graph(
    ax: Axes, positions: Mapping[str, tuple[float, float]], edges: Edges, truth: Edges, colour: str
) -> None:
    for name, (x, y) in positions.items():
        # A long name lies over the arrows' ends, so it is small and has a background of its own.
        background = {"color": "w", "pad": 0.3, "alpha": 0.8} if len(name) > 2 else None
        ax.text(
            x,
            y,
            short(name, 7),
            ha="center",
            va="center",
            size=6 if background else 9,
            bbox=background,
        )
    for (cause, effect), share in edges.items():
        if share >= FAINTEST:
            mutual = edges.get((effect, cause), 0) >= FAINTEST
            ax.add_artist(
                FancyArrowPatch(
                    positions[cause],
                    positions[effect],
                    arrowstyle="-|>",
                    connectionstyle=f"arc3,rad={0.18 * mutual}",
                    shrinkA=7 + 4 * (len(cause) > 2),
                    shrinkB=7 + 4 * (len(effect) > 2),
                    mutation_scale=8,
                    color=colour,
                    alpha=0.15 + 0.85 * share,
                    linewidth=0.4 + 1.4 * share,
                    linestyle="-" if (cause, effect) in truth else (0, (2, 1.5)),
                )
            )
