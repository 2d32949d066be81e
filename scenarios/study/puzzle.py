"""One player's problem, and how the scenario's names for its lights map to those on screen."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from ...environments import Bools, Draws, InputError
from ...environments.graphs.hypotheses import AcyclicGraphs, ListedGraphs
from ...environments.graphs.notation import describe
from ...environments.lights import Lights
from ...environments.lights.task import LightsApparatus

PRACTICE = "practice"
PRACTICE_TRIALS = 3
PRACTICE_MAX_TRIALS = 5
PRACTICE_GRAPH = "Y>Z"
PRACTICE_CANDIDATES = [PRACTICE_GRAPH, "Z>Y", "X>Y Y>Z"]
Arrow = tuple[str, str]


class Puzzle:
    """A problem as one player sees it, from its `row` in the database.

    The scenario and the log know the lights by their names. The player knows them by their labels.
    """

    def __init__(self, task: Lights, row: Mapping[str, Any]) -> None:
        self.task = task
        self.row = row
        self.rules = task.rules_of(row["problem"])
        self.labels = dict(zip(self.rules.names, row["labels"].split(), strict=True))
        self.names = {label: name for name, label in self.labels.items()}

    def view(self) -> dict[str, Any]:
        """What a player may know of the problem."""
        rules = self.rules
        candidates = None
        if isinstance(rules.hypotheses, ListedGraphs):
            graphs = (describe(graph, rules.names) for graph in rules.hypotheses.graphs)
            candidates = sorted(map(self.shown_arrows, graphs))
        return {
            "lights": rules.names,
            "pushes": [min(rules.pushes), max(rules.pushes)],
            "covers": [min(rules.covers), max(rules.covers)],
            "acyclic": isinstance(rules.hypotheses, AcyclicGraphs),
            "candidates": candidates,
        }

    def shown_trial(self, trial: Mapping[str, Any], *parts: str) -> dict[str, Any]:
        """Some of `push`, `cover` and `lit`, and what was announced."""
        arrows = self.shown_arrows(trial["announced"] or "")
        lights = {part: sorted(self.labels[name] for name in trial[part].split()) for part in parts}
        return lights | {"announced": arrows[0] if arrows else None}

    def shown_arrows(self, graph: str) -> list[Arrow]:
        pairs = (edge.split(">") for edge in graph.split())
        return sorted((self.labels[cause], self.labels[effect]) for cause, effect in pairs)

    def lights(self, shown: Iterable[str]) -> str:
        """Some lights as the log writes them."""
        return self._text(self._members(shown))

    def edge(self, arrow: Arrow) -> str:
        if self._members(arrow).sum() < 2:
            raise InputError("an arrow needs two different lights")
        return ">".join(self.names[label] for label in arrow)

    def graph(self, arrows: Sequence[Arrow]) -> str:
        """An answer as the log writes it."""
        edges = set(map(self.edge, arrows))
        is_reported = np.isin(self.rules.questions, list(edges))
        graph = self.rules.reported_graphs(is_reported[None] * 1.0)
        if not self.rules.hypotheses.allows(graph).all():
            raise InputError("that answer is not one of the possible graphs")
        return describe(graph[0], self.rules.names)

    def outcome(self, push: Iterable[str], cover: Iterable[str], draws: Draws) -> str:
        """The lights that come on."""
        choice = self.rules.choice(self._members(push)[None], self._members(cover)[None])
        rates = {name: np.array([self.row[name]]) for name in self.rules.rates}
        apparatus = LightsApparatus(self.rules, [self.row["structure"]], rates, 1, 1)
        return self._text(apparatus.run(choice, draws).lit[0])

    def _members(self, shown: Iterable[str]) -> Bools:
        shown = set(shown)
        if not shown <= self.names.keys():
            raise InputError("there is no such light")
        return np.array([self.labels[name] in shown for name in self.rules.names])

    def _text(self, members: Bools) -> str:
        return " ".join(compress(self.rules.names, members))


def drawn_apparatus(task: Lights, problem: str, draws: Draws) -> dict[str, Any]:
    columns = task.apparatus(problem, draws).columns()
    values = {name: np.asarray(column).item() for name, column in columns.items()}
    return {"problem": problem} | values


def drawn_labels(task: Lights, problem: str, draws: Draws) -> str:
    """Letters are shuffled, or A would be the first cause in every problem. Real names stay."""
    names = np.array(task.rules_of(problem).names)
    if isinstance(task.lights, int):
        names = names[draws.uniform("labels", len(names))[0].argsort()]
    return " ".join(names)


def practice_for(task: Lights) -> Lights:
    """A small problem with the same kinds of move, of chance, of answer and of ending."""
    pushes = task.rules.pushes
    covers = task.rules.covers
    may_go_on = (task.max_trials or task.trials) > task.trials
    settings = {
        "lights": ["X", "Y", "Z"],
        "structures": {PRACTICE: PRACTICE_GRAPH},
        "trials": PRACTICE_TRIALS,
        "max_trials": PRACTICE_MAX_TRIALS if may_go_on else None,
        "pushes": [min(min(pushes), 2), min(max(pushes), 2)],
        "covers": [min(min(covers), 1), min(max(covers), 1)],
        "hypotheses": _practice_hypotheses(task),
    }
    shared = task.model_dump(include={"reliability", "background", "announce"})
    return Lights.model_validate(settings | shared)


def _practice_hypotheses(task: Lights) -> str | list[str]:
    """If some problems are drawn and some picked from a list, the practice teaches drawing."""
    spaces = (task.rules_of(problem).hypotheses for problem in task.problems)
    drawn = [space for space in spaces if not isinstance(space, ListedGraphs)]
    if not drawn:
        return PRACTICE_CANDIDATES
    return "acyclic" if all(isinstance(space, AcyclicGraphs) for space in drawn) else "all"
