"""The exact probability that a set of lights comes on, in a graph that may have cycles.

Sets of lights are the bits of whole numbers, and `parents` has such a set for each light. `failure`
is the chance that a sensor fails, and `no_background` the chance that a light does not come on by
itself.
"""

import numpy as np

from ..support.arrays import Array, broadcasting, kernel


@broadcasting("void(i8[:], i8, i8, i8, i8, f8, f8, f8[:])", "(n),(),(),(),(),(),()->()")
def likelihood(
    parents: Array,
    push: int,
    cover: int,
    lit: int,
    hidden: int,
    reliability: float,
    background: float,
    result: Array,
) -> None:
    """P(lit | push, cover, graph). `hidden` lights have one more sensor, for the pushed light."""
    result[0] = _likelihood(parents, push, cover, lit, hidden, reliability, background)


@kernel
def _likelihood(
    parents: Array,
    push: int,
    cover: int,
    lit: int,
    hidden: int,
    reliability: float,
    background: float,
) -> float:
    failure = 1 - reliability
    no_background = 1 - background
    size = len(parents)
    probability = 1.0
    for y in range(size):
        if not (lit | cover) >> y & 1:
            probability *= _stays_off(parents[y] & lit, hidden >> y & 1, failure, no_background)

    # A lit light that is on no cycle of lit lights is a noisy-OR of its lit parents. Such lights
    # are taken out, until each that is left has both a parent and a child among the rest: the core.
    core = lit & ~push
    previous_core = -1
    while core and core != previous_core and probability > 0:
        previous_core = core
        core_parents = 0
        for y in range(size):
            core_parents |= parents[y] * (core >> y & 1)
        for y in range(size):
            if core >> y & 1 and not (parents[y] & core and core_parents >> y & 1):
                stays_off = _stays_off(parents[y] & lit, hidden >> y & 1, failure, no_background)
                probability *= 1 - stays_off
                core &= ~(1 << y)
    if core and probability > 0:
        probability *= _all_reached(parents, lit & ~core, core, hidden, failure, no_background)
    return probability


@kernel
def _stays_off(lit_parents: int, hidden: int, failure: float, no_background: float) -> float:
    """The chance that nothing turns a light on: not the background, nor any of its sensors."""
    probability = no_background * failure if hidden else no_background
    while lit_parents:
        probability *= failure
        lit_parents &= lit_parents - 1
    return probability


@kernel
def _all_reached(
    parents: Array, on: int, core: int, hidden: int, failure: float, no_background: float
) -> float:
    """The chance that the lights already on reach all of the core.

    A set is wholly reached unless the spread stops at one of its proper subsets.
    """
    size = len(parents)
    if no_background == 1:
        # The subtraction below would leave rounding error where the answer is exactly zero.
        reachable = on | hidden & core
        for _ in range(size):
            for y in range(size):
                if core >> y & 1 and parents[y] & reachable:
                    reachable |= 1 << y
        if core & ~reachable:
            return 0.0
    all_on = np.empty(core + 1)
    all_on[0] = 1.0
    subset = 0
    while subset != core:
        subset = (subset - core) & core  # The next subset of the core.
        all_on[subset] = 1.0
        inner = subset
        while inner:
            inner = (inner - 1) & subset
            stops_there = all_on[inner]
            for y in range(size):
                if (subset & ~inner) >> y & 1:
                    lit_parents = parents[y] & (on | inner)
                    stops_there *= _stays_off(lit_parents, hidden >> y & 1, failure, no_background)
            all_on[subset] -= stops_there
    return max(float(all_on[core]), 0.0)


@kernel
def every_outcome(
    parents: Array, push: Array, cover: Array, reliability: Array, background: Array, count: int
) -> Array:
    """For each graph, the likelihoods of all the `count` outcomes of some moves, end to end.

    Outcomes share most of their work, so with ten lights this is many times quicker than
    `likelihood`. It is right to about 1e-15, and is for valuing moves.
    """
    set_count = 1 << parents.shape[1]
    chances = np.empty((len(parents), count))
    # Two sets with no light in common are one number, with a digit in base 3 for each light.
    ternary = np.zeros(set_count, np.int32)
    for lights in range(1, set_count):
        ternary[lights] = 3 * ternary[lights >> 1] + (lights & 1)
    all_off = np.empty(2 * ternary[-1] + 1)
    all_on = np.empty(set_count)
    for graph in range(len(parents)):
        failure = 1 - reliability[graph]
        no_background = 1 - background[graph]
        _fill_all_off(all_off, ternary, parents[graph], failure, no_background)
        outcome = 0
        for move in range(len(push)):
            if move == 0 or push[move] != push[move - 1]:
                _fill_all_on(all_on, all_off, ternary, push[move])
            free = set_count - 1 & ~(push[move] | cover[move])
            none_lit = ternary[push[move]] + 2 * ternary[free]
            lit = 0
            while True:
                chances[graph, outcome] = all_on[lit] * all_off[none_lit - ternary[lit]]
                outcome += 1
                lit = (lit - free) & free  # The next subset of the free lights.
                if lit == 0:
                    break
    return chances


@kernel
def _fill_all_off(
    all_off: Array, ternary: Array, parents: Array, failure: float, no_background: float
) -> None:
    """At ternary[lit] + 2·ternary[off], put the chance that no light in `off` comes on."""
    for lit in range(len(ternary)):
        all_off[ternary[lit]] = 1.0
        earlier = 0  # The unlit lights before y.
        for y in range(len(parents)):
            if not lit >> y & 1:
                stays_off = _stays_off(parents[y] & lit, 0, failure, no_background)
                off = 0
                while True:
                    without_y = ternary[lit] + 2 * ternary[off]
                    all_off[without_y + 2 * ternary[1 << y]] = stays_off * all_off[without_y]
                    off = (off - earlier) & earlier
                    if off == 0:
                        break
                earlier |= 1 << y


@kernel
def _fill_all_on(all_on: Array, all_off: Array, ternary: Array, push: int) -> None:
    """For each set of unpushed lights, put the chance that all come on if the rest are covered."""
    unpushed = len(ternary) - 1 & ~push
    subset = 0
    all_on[0] = 1.0
    while subset != unpushed:
        subset = (subset - unpushed) & unpushed
        none_lit = ternary[push] + 2 * ternary[subset]
        chance = 1.0
        inner = subset
        while inner:  # Take away the chance that the spread stops at each proper subset.
            inner = (inner - 1) & subset
            chance -= all_on[inner] * all_off[none_lit - ternary[inner]]
        all_on[subset] = chance if chance > 1e-15 else 0.0
