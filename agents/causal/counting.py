"""Glymour's alternative to Bayes: four rules, a plan, and no probabilities."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np

from ...environments import Array, Bools, Floats, Ints, Option, Parameter
from ...environments.graphs.matrices import pack
from ...environments.lights import LightsTrial
from ...environments.support.arrays import kernel
from .tally import Tally

# The verdicts on an edge.
RULED_OUT = -1
OPEN = 0
PROVED = 1

# The tallies for an edge X>Y, among the trials on which X alone was pushed and Y was free.
TRIED = 0  # The number of such trials.
ON = 1  # The number of their trial types in which Y came on.
ALONE = 2  # The number in which no other light came on with Y.
PASSED_OVER = 3  # The number in which another light came on, and Y did not.


class Counting(Tally):
    """Pushes each button a few times, then covers lights to settle the edges still open."""

    name = "counting"
    citation = "Glymour, Bayesian Ptolemaic Psychology"
    policy = "plan"

    repeats = Parameter(5, 1, 10_000, "Trials in each step of the plan", whole=True)
    uses = Option("any", ("any", "planned"), "Learn from any trial, or only the one it planned")

    def start(self) -> None:
        super().start()
        self._draw_plan()
        self._step = np.zeros(self.subjects, int)
        self._trials_in_step = np.zeros(self.subjects, int)
        self._move_of_type, trial_types = self.rules.trial_types
        self._push = pack(trial_types.push)
        self._cover = pack(trial_types.cover)
        self._lit = pack(trial_types.lit)

    def _draw_plan(self) -> None:
        """Order the steps at random: each button, and then each edge with every possible cover."""
        size = len(self.rules.names)
        lights = np.eye(size, dtype=bool)
        buttons = self.draws.uniform("buttons", size).argsort(1)
        self._moves = self.rules.choice(lights, np.zeros_like(lights))[buttons]
        self._edges = np.full(buttons.shape, -1)  # The edge that a step is meant to settle.
        if 1 in self.rules.covers and size > 2:
            cause, _, third = np.array(list(permutations(range(size), 3))).T
            covers = self.rules.choice(lights[cause], lights[third]).reshape(-1, size - 2)
            edges = self.draws.uniform("edges", len(covers)).argsort(1)
            self._moves = np.hstack([self._moves, covers[edges].reshape(self.subjects, -1)])
            self._edges = np.hstack([self._edges, edges.repeat(size - 2, 1)])

    def planned(self) -> Ints:
        """The intervention that each subject's own plan calls for next."""
        return self._moves[np.arange(self.subjects), self._step]

    def observe(self, trial: LightsTrial) -> None:
        move = self._move_of_type.take(self.rules.trial_type(trial), mode="clip")
        as_planned = trial.seen & (move == self.planned())
        super().observe(trial.missed_by(~as_planned) if self.uses == "planned" else trial)
        self._trials_in_step += as_planned
        finished = np.flatnonzero(self._trials_in_step >= self.repeats)
        if finished.size:
            self._advance(finished)

    def _advance(self, who: Ints) -> None:
        """Move some subjects on to the next step that is a plain push or tests an open edge."""
        edges = self._edges[who]
        step_count = len(self._edges[0])
        useful = (edges < 0) | (self.conclusions[who[:, None], edges] == OPEN)
        steps_ahead = (np.arange(step_count) - self._step[who, None] - 1) % step_count
        self._step[who] = np.where(useful, steps_ahead, step_count).argmin(1)
        self._trials_in_step[who] = 0

    def conclude(self, counts: Floats) -> Floats:
        size = len(self.rules.names)
        verdicts = _apply_rules(
            counts, self.repeats, size, self._move_of_type, self._push, self._cover, self._lit
        )
        causes, effects = self.rules.edges
        return verdicts[:, causes, effects]

    def answer(self) -> Floats:
        return np.where(self.conclusions == RULED_OUT, 0.0, 1.0)

    def confident(self) -> Bools:
        return np.asarray((self.conclusions != OPEN).all(1))

    def state(self) -> Mapping[str, Floats]:
        return {"open_edges": (self.conclusions == OPEN).sum(1)}

    def operations(self, trial: LightsTrial) -> float:
        return 4 * len(self.rules.questions)


@kernel
def _apply_rules(
    counts: Array, repeats: Array, size: int, move: Array, push: Array, cover: Array, lit: Array
) -> Array:
    """The verdict on each edge `[subject, x, y]`. Sets of lights are the bits of numbers."""
    verdicts = np.zeros((len(counts), size, size))
    tallies = np.empty((4, size, size))
    times_lit = np.zeros(size)
    for subject in range(len(counts)):
        verdict = verdicts[subject]
        count = counts[subject]
        _tally_pushes(tallies, count, push, cover, lit)
        _prove_by_covering(verdict, count, repeats[subject], move, push, cover, lit, times_lit)
        _judge_tallies(verdict, tallies, repeats[subject])
        _prove_by_elimination(verdict, tallies, count, push, lit)
    return verdicts


@kernel
def _tally_pushes(tallies: Array, count: Array, push: Array, cover: Array, lit: Array) -> None:
    """Fill in `tallies[kind, x, y]` from one subject's count of each trial type."""
    tallies[:] = 0
    for trial_type in range(len(count)):
        x = _sole_member(push[trial_type]) if count[trial_type] else -1
        if x < 0:
            continue
        came_on = lit[trial_type] & ~push[trial_type]
        free = ~(push[trial_type] | cover[trial_type])
        for y in range(tallies.shape[2]):
            if free >> y & 1:
                tallies[TRIED, x, y] += count[trial_type]
                tallies[ON, x, y] += came_on >> y & 1
                tallies[ALONE, x, y] += came_on == 1 << y
                tallies[PASSED_OVER, x, y] += came_on != 0 and not came_on >> y & 1


@kernel
def _prove_by_covering(
    verdict: Array,
    count: Array,
    repeats: float,
    move: Array,
    push: Array,
    cover: Array,
    lit: Array,
    times_lit: Array,
) -> None:
    """Rule 1: with a light covered, a push causes the light that came on most often.

    The trial types of a move are consecutive. `times_lit` is scratch space, and is left all zero.
    """
    tries = 0.0
    for trial_type in range(len(count)):
        if not cover[trial_type]:
            continue
        tries += count[trial_type]
        if count[trial_type] and _sole_member(push[trial_type]) >= 0:
            came_on = lit[trial_type] & ~(push[trial_type] | cover[trial_type])
            for y in range(len(times_lit)):
                times_lit[y] += count[trial_type] * (came_on >> y & 1)
        if trial_type + 1 == len(count) or move[trial_type + 1] != move[trial_type]:
            if tries >= repeats:
                y = _most_often(times_lit)
                if y >= 0:
                    verdict[_sole_member(push[trial_type]), y] = PROVED
            times_lit[:] = 0
            tries = 0.0


@kernel
def _judge_tallies(verdict: Array, tallies: Array, repeats: float) -> None:
    """Rules 2 to 4: prove an edge whose effect came on alone, or rule out one that was tried."""
    for x in range(len(verdict)):
        for y in range(len(verdict)):
            never_on = not tallies[ON, x, y]  # Rule 4.
            passed_over = tallies[PASSED_OVER, x, y] > 0  # Rule 3.
            if tallies[ALONE, x, y]:
                verdict[x, y] = PROVED  # Rule 2, which no other can override.
            elif tallies[TRIED, x, y] >= repeats and (never_on or passed_over):
                verdict[x, y] = RULED_OUT


@kernel
def _prove_by_elimination(
    verdict: Array, tallies: Array, count: Array, push: Array, lit: Array
) -> None:
    """Rule 2 again: a light that came on was lit by another, which may be the only one left."""
    size = len(verdict)
    for trial_type in range(len(count)):
        if not count[trial_type]:
            continue
        came_on = lit[trial_type] & ~push[trial_type]
        for y in range(size):
            if came_on >> y & 1:
                not_ruled_out = 0
                ever_followed = 0  # The lights after whose push Y has come on.
                for x in range(size):
                    if x != y and lit[trial_type] >> x & 1:
                        not_ruled_out |= (verdict[x, y] != RULED_OUT) << x
                        ever_followed |= (tallies[ON, x, y] > 0) << x
                # If every lit light is ruled out, rule 3 has erred and gives way.
                x = _sole_member(not_ruled_out or ever_followed)
                if x >= 0:
                    verdict[x, y] = PROVED


@kernel
def _sole_member(lights: int) -> int:
    """The one member of a set, or -1 if it has none or several."""
    if lights == 0 or lights & (lights - 1):
        return -1
    light = 0
    while lights >> light > 1:
        light += 1
    return light


@kernel
def _most_often(times: Array) -> int:
    """The light that was on more often than every other, or -1."""
    best = int(times.argmax())
    for light in range(len(times)):
        if light != best and times[light] == times[best]:
            return -1
    return best
