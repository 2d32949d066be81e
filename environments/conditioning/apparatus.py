"""Putting a cohort through a design: each subject's order of trials, its probes and outcomes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..draws import Draws, pick
from ..support.arrays import Array, Bools, Floats, Ints, kernel
from ..task import Apparatus
from .design import Design, miniblock
from .notation import Block
from .rules import ConditioningRules, ConditioningTrial
from .stimuli import US
from .world import World


@dataclass(frozen=True)
class Probes:
    """The probes of one block. Each array is (subjects, probes), or has one row for all."""

    seen: Ints  # The trials that come before it.
    compound: Ints
    end: int
    most: int  # The most times that one compound can be probed with no trial between.


class Schedule(Apparatus):
    """A design with its trials put in order for each subject."""

    rules: ConditioningRules

    def __init__(
        self, design: Design, rules: ConditioningRules, draws: Draws, *, whole: bool, predicts: bool
    ) -> None:
        """`whole` shuffles whole phases, and `predicts` asks about each trial before it."""
        self.design, self.rules, self._predicts = design, rules, predicts
        self.trials, self.probes = design.trials, design.probes + predicts * design.trials
        self.subjects, types = len(draws), design.types
        self._compounds = np.array([rules.compound(kind.shown) for kind in types], np.int16)
        self._teaches = np.array([not kind.probe for kind in types])
        self._phases = np.arange(1, len(design.phases) + 1, dtype=np.int32).repeat(
            np.diff([0, *design.ends])
        )

        width = max(len(kind.endings) for kind in types)
        self._endings, self._deliveries = np.zeros((2, len(types), width), np.int16)
        self._rewards = np.zeros((len(types) * width, len(rules.outcomes)))
        self._chances = np.zeros((len(types), width))
        for row, kind in enumerate(types):
            for column, ending in enumerate(() if kind.probe else kind.endings):
                if ending.chance:
                    self._endings[row, column] = number = rules.ending(ending.names)
                    self._deliveries[row, column] = rules.deliveries.index(ending.delivery)
                    self._chances[row, column] = ending.chance
                    reward = design.reward(ending) if rules.values else rules.rewards[number]
                    self._rewards[row * width + column] = reward

        self._order = np.empty((self.trials, self.subjects), np.int16)  # Of trial types.
        self._steps: dict[int, list[float | Probes]] = defaultdict(list)
        first = seen = 0
        for phase in design.phases:
            if phase.pause:
                self._steps[seen].append(phase.pause)
            for block in phase.blocks:
                self._lay_out(block, first + _ordered(block, draws, f"order {first}", whole), seen)
                first, seen = first + len(block.types), seen + block.trials

    def run(self, choice: Ints, draws: Draws) -> ConditioningTrial:
        cells = types = self._order[draws.trial - 1].astype(np.intp)
        if (width := self._endings.shape[1]) > 1:
            cells = types * width + pick(self._chances[types], draws.uniform("outcome"))
        return ConditioningTrial(
            np.full(self.subjects, self._phases[draws.trial - 1]),
            self._compounds.take(types),
            self._endings.take(cells),
            self._deliveries.take(cells),
            self._rewards.take(cells, 0),
        )

    def after(self, trial: int) -> Iterator[float | Bools]:
        for step in self._steps.get(trial, ()):
            if isinstance(step, Probes):
                yield from self._asked(step, trial)
            else:
                yield step
        if self._predicts and trial < self.trials:
            coming = self._compounds.take(self._order[trial])
            asked = np.equal.outer(coming, range(1, len(self.rules.compounds)))
            yield asked.repeat(len(self.rules.outcomes), 1)

    def pauses_after(self, trial: int) -> list[float]:
        return [step for step in self._steps.get(trial, ()) if not isinstance(step, Probes)]

    def columns(self) -> Mapping[str, Sequence[Any] | Array]:
        return {"structure": [" ".join(self.design.edges)]}

    def _lay_out(self, block: Block, order: Ints, seen: int) -> None:
        end = seen + block.trials
        if block.trials < order.shape[1]:
            teaches = self._teaches[order]
            before = (seen + teaches.cumsum(1))[~teaches].reshape(len(order), -1)
            compounds = self._compounds[order[~teaches]].reshape(before.shape)
            most = int(np.bincount(compounds[0]).max()) if block.shuffled else 0
            for trial in {*np.unique(before).tolist(), end}:
                self._steps[trial].append(Probes(before, compounds, end, most))
            order = order[teaches].reshape(len(order), block.trials)
        self._order[seen:end] = order.T

    def _asked(self, probes: Probes, trial: int) -> Iterator[Bools]:
        """A round of questions for each time that a compound is probed after this trial."""
        (rows, each), compounds = probes.seen.shape, len(self.rules.compounds)
        due = np.flatnonzero(probes.seen == trial)
        places = due // each * compounds + probes.compound.take(due)
        times = np.bincount(places, minlength=rows * compounds).reshape(rows, compounds)
        times = times[:, 1:].repeat(len(self.rules.outcomes), 1)
        # Later rounds draw their noise by position, which must not depend on who is in the cohort.
        for done in range(max(int(times.max()), probes.most if trial == probes.end else 0)):
            yield np.broadcast_to(times > done, (self.subjects, times.shape[1]))


class WorldSchedule(Schedule):
    """A design whose outcomes come from true weights, which each subject has its own of."""

    def __init__(
        self,
        design: Design,
        rules: ConditioningRules,
        draws: Draws,
        world: World,
        **how: bool,
    ) -> None:
        super().__init__(design, rules, draws, **how)
        self.world = world
        self.weights = world.weights(len(design.cues), draws)
        self._move(0, draws)

    def run(self, choice: Ints, draws: Draws) -> ConditioningTrial:
        trial = super().run(choice, draws)
        x = self.rules.intensities[trial.compound, : len(self.design.cues)]
        reward = self.world.outcome(self.weights, x, draws)
        self._move(1, draws)
        ending = np.full_like(trial.ending, self.rules.ending([US]))
        return replace(trial, ending=ending, reward=reward[:, None])

    def columns(self) -> Mapping[str, Sequence[Any] | Array]:
        """The graph with its weights as they are at the end."""
        edges = self.design.edges
        return {
            "structure": [
                " ".join(map("{}:{!r}".format, edges, own, strict=True))
                for own in self.weights.tolist()
            ]
        }

    def true_values(self, pauses: int) -> Floats:
        return self._stages[pauses] @ self.rules.intensities[1:, : len(self.design.cues)].T

    def _move(self, trials: int, draws: Draws) -> None:
        """Let the weights change over a trial, and then over each pause that follows it."""
        cues = len(self.design.cues)
        self._stages = [self.weights + self.world.change(cues, trials, draws)]
        for number, seconds in enumerate(self.pauses_after(draws.trial), 1):
            change = self.world.change(
                cues, seconds / self.rules.trial_seconds, draws.again(number)
            )
            self._stages.append(self._stages[-1] + change)
        self.weights = self._stages[-1]


def _ordered(block: Block, draws: Draws, purpose: str, whole: bool) -> Ints:
    """A block's trial types in order: a row for each subject, or one for all."""
    short = miniblock(block).astype(np.int16)
    length = sum(kind.count for kind in block.types)
    if not block.shuffled:
        return np.tile(short, (1, length // len(short)))
    order = np.tile(short, (len(draws), length // len(short)))
    shape = -1, length if whole else len(short)
    _shuffle(order.reshape(shape), draws.uniform(purpose, length).reshape(shape))
    return order


@kernel
def _shuffle(rows: Ints, uniform: Floats) -> None:
    """Fisher and Yates's shuffle of each row, in place."""
    for row in range(len(rows)):
        for i in range(1, rows.shape[1]):
            j = int(uniform[row, i] * (i + 1))
            rows[row, i], rows[row, j] = rows[row, j], rows[row, i]
