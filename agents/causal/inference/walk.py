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
LANES = 8  # Subjects whose sums are done at once, one in each lane of a vector.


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
        hypotheses = rules.hypotheses
        count = hypotheses.count
        if count > MAX_GRAPHS:
            raise InputError(f"the likelihood of neurath lists graphs, up to {MAX_GRAPHS:,}")
        graphs = hypotheses.graphs
        empty = np.zeros_like(graphs[:1])
        if not hypotheses.allows(empty)[0]:
            graphs = np.concatenate([graphs, empty])
        spare = len(graphs)
        sources = []
        targets = []
        for pair in range(comb(len(rules.names), 2)):
            states, allowed = pair_states(rules, graphs, np.full(len(graphs), pair))
            # The modulus turns the -1 of an empty graph that is no hypothesis into its place.
            members = np.where(allowed, hypotheses.number(states) % (count + 1), spare)
            blocks = np.unique(members[:count], axis=0)
            # The empty graph may be left, but is no place to go back to.
            sources += [blocks, np.where(members[count:] == count, count, spare)]
            targets += [blocks, members[count:]]
        return Walk(
            rules,
            graphs,
            sources=np.vstack(sources).astype(np.uint32),
            targets=np.vstack(targets).astype(np.uint32),
        )

    def end_chances(
        self, start: Bools, log_likelihood: Floats, mean_steps: Floats, sharpness: Floats
    ) -> Floats:
        """(subjects, graphs): the chance of ending at each, after a Poisson number of steps."""
        hypotheses = self.rules.hypotheses
        first = hypotheses.number(start) % (hypotheses.count + 1)
        pairs = comb(len(self.rules.names), 2)
        log_weights = np.maximum(log_likelihood, -1e200) * sharpness[:, None]
        log_weights -= log_weights.max(1, keepdims=True)
        weights = np.exp(log_weights.clip(-600))
        scratch = aligned(np.zeros((4 * len(self.targets) + 3 * (len(self.graphs) + 1), LANES)))
        blocks = self.sources, self.targets
        subjects = first, mean_steps, log_weights, weights
        # Subjects who share a vector should need about as many steps as each other.
        return _poisson_mixture(blocks, pairs, subjects, mean_steps.argsort(), scratch)

    def report_chance(self, end_chances: Floats, reported: Bools) -> Floats:
        """The chance of each subject's report, given where its walk may end."""
        count = self.rules.hypotheses.count
        number = self.rules.hypotheses.number(reported)
        chance = np.where(number < 0, 0, end_chances[np.arange(len(end_chances)), number])
        if len(self.graphs) > count:
            chance += end_chances[:, count] * self.rules.report_chance(self.graphs[count], reported)
        return chance


@kernel
def _poisson_mixture(
    blocks: tuple[Array, Array],
    pairs: int,
    subjects: tuple[Array, Array, Array, Array],
    order: Array,
    scratch: Array,
) -> Array:
    """Uniformisation: the distribution after n steps, averaged over a Poisson n.

    The sum goes on until the Poisson tail is below 1e-12.
    """
    sources, targets = blocks
    first, mean_steps, log_weights, weights = subjects
    places = log_weights.shape[1] + 1  # The graphs, and the spare place.
    end_chances = np.empty(log_weights.shape)
    current = scratch[:places]
    following = scratch[places : 2 * places]
    mixture = scratch[2 * places : 3 * places]
    transitions = scratch[3 * places :]
    for start in range(0, len(order), LANES):
        who = order[np.minimum(start + np.arange(LANES), len(order) - 1)]
        _fill_transitions(transitions, targets, pairs, who, log_weights, weights, current)
        current[:] = 0
        following[:] = 0
        mixture[:] = 0
        steps = 0
        poisson = np.exp(-mean_steps[who])  # The chance of just this many steps.
        tail = 1 - poisson
        for lane in range(LANES):
            current[first[who[lane]], lane] = 1
            mixture[first[who[lane]], lane] = poisson[lane]
        while tail.max() > 1e-12:
            _take_step(current, following, transitions, sources, targets)
            steps += 1
            for lane in range(LANES):
                poisson[lane] *= mean_steps[who[lane]] / steps
                tail[lane] -= poisson[lane]
            step_chance = simd.load(poisson, 0, LANES)
            for at in range(0, LANES * places, LANES):
                mass = simd.load(following, at, LANES)
                simd.store(mixture, at, simd.load(mixture, at, LANES) + mass * step_chance)
                simd.store(current, at, mass)
                simd.store(following, at, simd.zeros(LANES))
        for lane in range(LANES):
            for graph in range(places - 1):
                end_chances[who[lane], graph] = mixture[graph, lane]
    return end_chances


@kernel
def _take_step(
    current: Array, following: Array, transitions: Array, sources: Array, targets: Array
) -> None:
    """Add to `following` the distribution over graphs that is one step on from `current`."""
    spare = len(current) - 1
    for block in range(len(targets)):
        mass = simd.zeros(LANES)
        for state in range(4):
            mass += simd.load(current, LANES * sources[block, state], LANES)
        for state in range(4):
            if targets[block, state] < spare:
                at = LANES * targets[block, state]
                flow = mass * simd.load(transitions, LANES * (4 * block + state), LANES)
                simd.store(following, at, simd.load(following, at, LANES) + flow)


@kernel
def _fill_transitions(
    transitions: Array,
    targets: Array,
    pairs: int,
    who: Array,
    log_weights: Array,
    weights: Array,
    lane_weights: Array,
) -> None:
    """Fill in the chance that a step takes each block's sources to each of its targets.

    `lane_weights` is scratch space for the weights of the subjects `who`, as (places, lanes).
    """
    spare = log_weights.shape[1]
    totals = np.empty(LANES)
    for lane in range(LANES):
        lane_weights[spare, lane] = 0
        for graph in range(spare):
            lane_weights[graph, lane] = weights[who[lane], graph]
    for block in range(len(targets)):
        total = simd.zeros(LANES)
        for state in range(4):
            total += simd.load(lane_weights, LANES * targets[block, state], LANES)
        for state in range(4):
            target_weight = simd.load(lane_weights, LANES * targets[block, state], LANES)
            chance = target_weight / (total * float(pairs))
            simd.store(transitions, LANES * (4 * block + state), chance)
        simd.store(totals, 0, total)
        for lane in range(LANES):
            if totals[lane] < 1e-200:  # The block is far below the best, and needs its own scale.
                best = -np.inf
                for graph in targets[block]:
                    best = max(best, log_weights[who[lane], graph] if graph < spare else -np.inf)
                mass = 0.0
                for state in range(4):
                    graph = targets[block, state]
                    weight = exp(log_weights[who[lane], graph] - best) if graph < spare else 0.0
                    transitions[4 * block + state, lane] = weight
                    mass += weight
                for state in range(4):
                    transitions[4 * block + state, lane] /= mass * pairs
