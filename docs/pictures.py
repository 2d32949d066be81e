"""Draw the apparatus and the three roles, with trials that the simulator made."""

from pathlib import Path

import matplotlib
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle

from epicycle.analysis.report.plots.style import BY_HAND, GREY, ROLES, Plot, styled
from epicycle.scenarios import simulate

FIGURES = Path(__file__).resolve().parent / "figures"
PLACES = {"A": (-1, 1), "B": (1, 1), "C": (1, -1), "D": (-1, -1)}
CHAIN = "A>B B>C C>D"
POINTS_PER_INCH = 72


def canvas(width, height):
    """A figure whose axes are measured in inches, from the top left corner."""
    with matplotlib.rc_context(BY_HAND):
        figure = Plot(figsize=(width, height))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    return figure, ax


def board(ax, x, y, size, push="", cover="", lit="", edges=""):
    """Four lights round a point, `size` inches from it along each axis."""
    places = {name: (x + size * dx, y - size * dy) for name, (dx, dy) in PLACES.items()}
    radius = 0.56 * size
    for name, centre in places.items():
        if name in cover:
            corner = centre[0] - radius, centre[1] - radius
            ax.add_patch(Rectangle(corner, 2 * radius, 2 * radius, color="#444444"))
        else:
            ring = {"ec": "k", "lw": 2.6} if name in push else {"ec": GREY, "lw": 0.8}
            fill = "#FFD43B" if name in lit else "w"
            ax.add_patch(Circle(centre, radius, fc=fill, **ring))
        ink = "w" if name in cover else "k"
        ax.text(*centre, name, ha="center", va="center_baseline", color=ink, size=9)
    gap = POINTS_PER_INCH * radius + 2
    arrow_style = {"arrowstyle": "-|>", "mutation_scale": 10, "shrinkA": gap, "shrinkB": gap}
    for edge in edges.split():
        cause, effect = edge.split(">")
        ax.add_patch(FancyArrowPatch(places[cause], places[effect], color="k", **arrow_style))


@styled
def apparatus():
    figure, ax = canvas(7.2, 2.3)
    panels = [
        ("The hidden graph", "Each arrow is a sensor,\nwhich usually works.", {"edges": CHAIN}),
        ("Push A", "Every sensor worked,\nso all came on.", {"push": "A", "lit": "ABCD"}),
        ("Push A again", "This time, C's sensor\nfor B failed.", {"push": "A", "lit": "AB"}),
        (
            "Push A, cover B",
            "C stays off, which hints\nthat A acts through B.",
            {"push": "A", "cover": "B", "lit": "A"},
        ),
    ]
    for number, (title, caption, state) in enumerate(panels):
        x = 0.9 + 1.8 * number
        ax.text(x, 0.28, title, ha="center", weight="bold")
        board(ax, x, 1.08, 0.35, **state)
        ax.text(x, 1.82, caption, ha="center", va="top", size=8.5)
    return figure


@styled
def roles():
    captions = {
        "autonomous": ("Leader", "chooses each move."),
        "follower": ("Follower", "repeats those moves, and\ngets its own outcomes."),
        "observer": ("Observer", "watches the leader's\nmoves and outcomes."),
    }
    task = {"kind": "lights", "trials": 4, "reliability": 0.7, "structures": {"chain": CHAIN}}
    moves = {"script": ["push A", "push A cover B", "push C", "push B"]}
    groups = {"g": {"model": "guess", "policy": "script", "params": moves, "roles": list(captions)}}
    events = simulate({"seed": 4, "subjects": 1, "task": task, "groups": groups}).events
    figure, ax = canvas(7.2, 3.45)
    for row, (role, (title, caption)) in enumerate(captions.items()):
        y = 0.8 + 0.92 * row
        ax.add_patch(Rectangle((0.05, y - 0.43), 7.1, 0.86, color="#f3f3f3", zorder=0))
        ax.text(0.2, y - 0.13, title, weight="bold", size=11, color=ROLES[role]["color"])
        ax.text(0.2, y - 0.03, caption, va="top")
        trials = events.filter(role=role, event="outcome").select("push", "cover", "lit")
        for number, trial in enumerate(trials.iter_rows(named=True)):
            board(ax, 2.75 + 1.25 * number, y, 0.21, **trial)
            if row == 0:
                ax.text(2.75 + 1.25 * number, 0.26, f"Trial {number + 1}", ha="center")
    key = "A thick ring is a light that was pushed, and a square is one that was covered."
    ax.text(3.6, 3.3, f"{key} Yellow is on.", ha="center", size=8.5)
    return figure


def draw_pictures():
    for draw in (apparatus, roles):
        (FIGURES / f"{draw.__name__}.svg").write_bytes(draw().svg())
