"""Where resampling one pair at a time may end: a row of exp(λ(Q − I)), for Neurath's likelihood."""

from dataclasses import dataclass
from functools import lru_cache
from math import comb, exp

import numpy as np

from ....environments import Array, Bools, Floats, InputError, Ints
from ....environments.graphs.rules import GraphRules
from ....environments.support.arrays import aligned, kernel, simd
from .gibbs import pair_states

MAX_GRAPHS = 30_000
TOGETHER = 8  # Subjects who walk together.


@dataclass(frozen=True)
class Walk:
    """The steps between graphs. Graphs that differ in one pair only form a block.

    A step picks a pair, and shares out the weight on a block's sources among its targets.
    """

    rules: GraphRules
    graphs: Bools  # The hypotheses, and then the empty graph if it is not one of them.
    sources: Ints  # (blocks, 4), padded with a spare place after the last graph.
    targets: Ints

    @staticmethod
    @lru_cache(maxsize=4)
    def of(rules: GraphRules) -> Walk:
        hypotheses, pairs = rules.hypotheses, comb(len(rules.names), 2)
        if hypotheses.count > MAX_GRAPHS:
            raise InputError(f"the likelihood of neurath lists graphs, up to {MAX_GRAPHS:,}")
        graphs, empty = hypotheses.graphs, np.zeros_like(hypotheses.graphs[:1])
        graphs = graphs if hypotheses.allows(empty)[0] else np.concatenate([graphs, empty])
        count, spare = hypotheses.count, len(graphs)
        sources, targets = [], []
        for pair in range(pairs):
            states, allowed = pair_states(rules, graphs, np.full(spare, pair))
            members = np.where(allowed, hypotheses.number(states) % (count + 1), spare)
            blocks = np.unique(members[:count], axis=0)
            # The empty graph may be left, but is no place to go back to.
            sources += [blocks, np.where(members[count:] == count, count, spare)]
            targets += [blocks, members[count:]]
        return Walk(rules, graphs, *(np.vstack(b).astype(np.uint32) for b in (sources, targets)))

    def ends(self, start: Bools, fit: Floats, search: Floats, sharpness: Floats) -> Floats:
        """The chance of ending at each graph, given each one's log likelihood."""
        first = self.rules.hypotheses.number(start) % (self.rules.hypotheses.count + 1)
        pairs = comb(len(self.rules.names), 2)
        logs = np.maximum(fit, -1e200) * sharpness[:, None]
        logs -= logs.max(1, keepdims=True)
        weights = np.exp(logs.clip(-600))
        scratch = aligned(np.zeros((4 * len(self.targets) + 3 * (len(self.graphs) + 1), TOGETHER)))
        blocks, subjects = (self.sources, self.targets), (first, search, logs, weights)
        return _ends(blocks, pairs, subjects, search.argsort(), scratch)

    def report_chance(self, ends: Floats, reported: Bools) -> Floats:
        count, number = self.rules.hypotheses.count, self.rules.hypotheses.number(reported)
        chance = np.where(number < 0, 0, ends[np.arange(len(ends)), number])
        if len(self.graphs) > count:
            chance += ends[:, count] * self.rules.report_chance(self.graphs[count], reported)
        return chance


@kernel
def _ends(
    blocks: tuple[Array, Array],
    pairs: int,
    subjects: tuple[Array, Array, Array, Array],
    order: Array,
    scratch: Array,
) -> Array:
    """A sum over the Poisson number of steps, carried on until 1e-12 of it is left."""
    (sources, targets), (first, search, logs, weights) = blocks, subjects
    places, ends = logs.shape[1] + 1, np.empty(logs.shape)
    now, after, sums = scratch[:places], scratch[places : 2 * places], scratch[2 * places :]
    chances = scratch[3 * places :]
    for start in range(0, len(order), TOGETHER):
        who = order[np.minimum(start + np.arange(TOGETHER), len(order) - 1)]
        _share_out(chances, targets, pairs, who, logs, weights, now)
        now[:], after[:], sums[:places] = 0, 0, 0
        poisson, steps = np.exp(-search[who]), 0
        left = 1 - poisson
        for member in range(TOGETHER):
            now[first[who[member]], member], sums[first[who[member]], member] = 1, poisson[member]
        while left.max() > 1e-12:
            for block in range(len(targets)):
                mass = simd.zeros(TOGETHER)
                for k in range(4):
                    mass += simd.load(now, TOGETHER * sources[block, k], TOGETHER)
                for k in range(4):
                    if targets[block, k] < places - 1:
                        at = TOGETHER * targets[block, k]
                        moved = mass * simd.load(chances, TOGETHER * (4 * block + k), TOGETHER)
                        simd.store(after, at, simd.load(after, at, TOGETHER) + moved)
            steps += 1
            for member in range(TOGETHER):
                poisson[member] *= search[who[member]] / steps
                left[member] -= poisson[member]
            chance = simd.load(poisson, 0, TOGETHER)
            for at in range(0, TOGETHER * places, TOGETHER):
                held = simd.load(after, at, TOGETHER)
                simd.store(sums, at, simd.load(sums, at, TOGETHER) + held * chance)
                simd.store(now, at, held)
                simd.store(after, at, simd.zeros(TOGETHER))
        for member in range(TOGETHER):
            for graph in range(places - 1):
                ends[who[member], graph] = sums[graph, member]
    return ends


@kernel
def _share_out(
    chances: Array, targets: Array, pairs: int, who: Array, logs: Array, weights: Array, own: Array
) -> None:
    """Fill in the chance that a step takes each block's sources to each of its targets."""
    spare, totals = logs.shape[1], np.empty(TOGETHER)
    for member in range(TOGETHER):
        own[spare, member] = 0
        for graph in range(spare):
            own[graph, member] = weights[who[member], graph]
    for block in range(len(targets)):
        total = simd.zeros(TOGETHER)
        for k in range(4):
            total += simd.load(own, TOGETHER * targets[block, k], TOGETHER)
        for k in range(4):
            share = simd.load(own, TOGETHER * targets[block, k], TOGETHER) / (total * float(pairs))
            simd.store(chances, TOGETHER * (4 * block + k), share)
        simd.store(totals, 0, total)
        for member in range(TOGETHER):
            if totals[member] < 1e-200:  # The block is far below the best, and needs its own scale.
                best, mass = -np.inf, 0.0
                for graph in targets[block]:
                    best = max(best, logs[who[member], graph] if graph < spare else -np.inf)
                for k in range(4):
                    graph = targets[block, k]
                    weight = exp(logs[who[member], graph] - best) if graph < spare else 0.0
                    chances[4 * block + k, member], mass = weight, mass + weight
                for k in range(4):
                    chances[4 * block + k, member] /= mass * pairs
