"""The measures of the lights game.

Two ways of answering need no learning: to guess one of the hypotheses, and to name the edges that
most of them have. A measure's level is that of the better way.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from ....environments import Bools, Floats
from ....environments.graphs.hypotheses import ListedGraphs
from ....environments.graphs.rules import GraphRules
from ....scenarios.storage.run import ConditionLog
from ...measures.measure import ACCURACY, EXACT, Measure
from ..graphs.measures import graph_measures, guessed_exactly, likeliest_graph, no_learning


def _pairwise(part: ConditionLog) -> pl.LazyFrame:
    keys, answers = part.episode_keys, part.final_judgements()
    edges = {edge for p in part.problem_names for edge in part.task.rules_of(p).questions}
    pairs = {edge: " ".join(sorted(edge.split(">"))) for edge in edges}
    each = answers.group_by(*keys, pl.col("question").replace_strict(pairs), maintain_order=True)
    both = each.agg(right=pl.mean("correct") == 1)
    return both.group_by(keys, maintain_order=True).agg(pairwise=pl.mean("right"))


def _edge_levels(rules: GraphRules, truth: Bools) -> list[Floats]:
    true, share = rules.question_values(truth), rules.prior_values()
    likeliest = rules.question_values(likeliest_graph(rules))
    return [np.where(true, share, 1 - share).mean(1), (true == likeliest).mean(1)]


def _pair_levels(rules: GraphRules, truth: Bools) -> list[Floats]:
    x, y = np.triu_indices(len(rules.names), 1)
    forth, back = truth[:, x, y], truth[:, y, x]
    density, both = rules.hypotheses.density, rules.hypotheses.mutual[x, y]
    one, other = density[x, y] - both, density[y, x] - both
    guessed = np.choose(forth + 2 * back, [1 - one - other - both, one, other, both])
    right = truth == likeliest_graph(rules)
    return [guessed.mean(1), (right[:, x, y] & right[:, y, x]).mean(1)]


def _graph_levels(rules: GraphRules, truth: Bools) -> list[Floats]:
    (guessed,) = guessed_exactly(rules, truth)
    if isinstance(rules.hypotheses, ListedGraphs):  # No pick is likelier, so both levels are one.
        return [guessed, guessed]
    return [guessed, (truth == likeliest_graph(rules)).all((1, 2))]


MEASURES = [
    replace(
        ACCURACY,
        meaning="the share of directed edges that were right at the end",
        no_learning=no_learning(_edge_levels),
    ),
    Measure(
        "pairwise",
        "the share of pairs of lights with both directions right",
        _pairwise,
        no_learning(_pair_levels),
    ),
    replace(
        EXACT,
        meaning="the share of problems with the whole graph right",
        in_words="the share of right graphs",
        no_learning=no_learning(_graph_levels),
    ),
    *graph_measures(no_learning(_edge_levels)),
]
