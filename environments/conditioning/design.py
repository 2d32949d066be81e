"""A design: its phases, and all that follows from them before any subject is run."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import gcd
from typing import Any

import numpy as np
lazy import networkx as nx

from ..graphs.notation import DiGraph
from ..support.arrays import Ints
from ..support.errors import InputError
from ..support.names import written
from ..task import MAX_TRIALS
from .coding import Coding
from .notation import Block, Ending, Phase, TrialType
from .rules import ConditioningRules
from .stimuli import US, Compound, Delivery, Names, plain

MAX_CUES = 1000
MAX_TYPES = 5000
MAX_PROBES = 10_000


@dataclass(frozen=True)
class Design:
    phases: tuple[Phase, ...]
    outcomes: Names
    values: Mapping[str, float] | None  # None if the outcomes are predicted separately.
    noisy: bool = False  # A world supplies the outcomes.

    def __post_init__(self) -> None:
        for count, most, what in [
            (self.trials, MAX_TRIALS, "trials"),
            (self.probes, MAX_PROBES, "probes"),
            (len(self.types), MAX_TYPES, "trial types"),
            (len(self.cues), MAX_CUES, "cues"),
        ]:
            if count > most:
                raise InputError(f"has {count:,} {what}, and the limit is {most:,}")
        if not self.cues:
            raise InputError("has no cues; write phases as in ['10A+', '10AB+', '1#B']")
        if self.noisy and any(ending.names for kind in self.types for ending in kind.endings):
            raise InputError("the world supplies every outcome, so write cues alone, as in 10AB")

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for phase in self.phases for block in phase.blocks]

    @cached_property
    def types(self) -> list[TrialType]:
        return [kind for block in self.blocks for kind in block.types]

    @cached_property
    def cues(self) -> Names:
        return tuple(dict.fromkeys(cue for kind in self.types for cue in kind.cues))

    @property
    def trials(self) -> int:
        return sum(block.trials for block in self.blocks)

    @property
    def probes(self) -> int:
        return sum(kind.count for kind in self.types if kind.probe)

    @cached_property
    def ends(self) -> list[int]:
        """How many trials have been seen at the end of each phase."""
        lengths = [sum(block.trials for block in phase.blocks) for phase in self.phases]
        return [int(end) for end in np.cumsum(lengths)]

    @cached_property
    def graph(self) -> DiGraph:
        """Cues and outcomes, with an edge wherever the one is paired with the other."""
        graph: DiGraph = nx.DiGraph()
        graph.add_nodes_from(self.cues, kind="cue")
        graph.add_nodes_from(self.outcomes, kind="outcome")
        graph.add_edges_from(
            (cue, outcome)
            for kind in self.types
            for ending in self._endings_of(kind)
            for cue in kind.cues
            for outcome in ending.names
        )
        if self.noisy:
            graph.add_edges_from((cue, US) for cue in self.cues)
        return graph

    @cached_property
    def edges(self) -> list[str]:
        """The graph's edges as the log writes them."""
        return [f"{written(cue)}>{written(outcome)}" for cue, outcome in self.graph.edges]

    @cached_property
    def last_probed(self) -> dict[Compound, int]:
        """The trials seen by a compound's last probe; if it is shuffled, by its block's end."""
        last, seen = {}, 0
        for block in self.blocks:
            order = miniblock(block)
            teaches = np.array([not kind.probe for kind in block.types])[order]
            to_come = np.zeros(len(block.types), int)
            if not block.shuffled:
                to_come[order] = teaches.sum() - teaches.cumsum()
            seen += block.trials
            for kind, left in zip(block.types, to_come, strict=True):
                if kind.probe:
                    last[kind.shown] = seen - int(left)
        return last

    def rules(
        self, coding: Coding, elsewhere: Names, trial_seconds: float, *, us_has_value: bool
    ) -> ConditioningRules:
        training = [kind for kind in self.types if not kind.probe]
        trials = [(kind.shown, ending) for kind in training for ending in self._endings_of(kind)]
        if self.noisy:
            trials = [(kind.shown, Ending((US,))) for kind in training]
        levels = {self.reward(ending) for _, ending in trials} if self.values else {0.0, 1.0}
        # A question is spelt as its first probe is, so probes come before training.
        shown = [kind.shown for kind in sorted(self.types, key=lambda kind: not kind.probe)]
        compounds = _numbered([(), *(plain([cue]) for cue in self.cues), *shown])
        endings = _numbered(
            [(), *((name,) for name in self.outcomes), *(e.names for _, e in trials)]
        )
        deliveries = list(dict.fromkeys([Delivery(), *(ending.delivery for _, ending in trials)]))
        types = dict.fromkeys(
            (
                compounds[frozenset(own)][0],
                endings[frozenset(e.names)][0],
                deliveries.index(e.delivery),
            )
            for own, e in trials
        )
        return ConditioningRules(
            cues=self.cues_with(coding),
            trained=tuple(sorted({compound for compound, _, _ in types} - {0})),
            elsewhere=elsewhere,
            compounds=tuple(own for _, own in compounds.values()),
            endings=tuple(own for _, own in endings.values()),
            deliveries=tuple(deliveries),
            trial_types=tuple(types),
            values=self.values,
            levels=None if self.noisy else tuple(sorted(levels)),
            us_has_value=us_has_value,
            coding=coding,
            trial_seconds=trial_seconds,
        )

    def delivery(self, shown: Compound, outcomes: Names, phase: int) -> Delivery:
        """How the outcome of a person's trial came. `phase` counts those that have trials."""
        ways = self._deliveries.get((frozenset(shown), frozenset(outcomes)), {})
        found = ways.get(phase) or {way for own in ways.values() for way in own} or {Delivery()}
        if len(found) > 1:
            raise InputError(
                "the design has this trial with several sizes or rates; give each a phase of its "
                "own, or the sizes a `reward` column"
            )
        return next(iter(found))

    @cached_property
    def _deliveries(self) -> dict[object, dict[int, set[Delivery]]]:
        ways: dict[object, dict[int, set[Delivery]]] = {}
        for number, phase in enumerate((phase for phase in self.phases if phase.blocks), 1):
            for kind in (kind for block in phase.blocks for kind in block.types):
                for ending in self._endings_of(kind):
                    own = ways.setdefault((frozenset(kind.shown), frozenset(ending.names)), {})
                    own.setdefault(number, set()).add(ending.delivery)
        return ways

    def cues_with(self, coding: Coding) -> Names:
        """The cues, and then any configural ones."""
        added = dict.fromkeys(
            filter(None, (coding.configural_cue(kind.shown) for kind in self.types))
        )
        if taken := added.keys() & set(self.cues):
            raise InputError(f"the cue {min(taken)} has the name of a configural cue; rename it")
        return (*self.cues, *added)

    def reward(self, ending: Ending) -> float:
        """On the one scale."""
        if ending.delivery.size is not None:
            return ending.delivery.size
        return sum((self.values or {})[name] for name in ending.names)

    @staticmethod
    def _endings_of(kind: TrialType) -> Iterator[Ending]:
        return (ending for ending in kind.endings if ending.chance and not kind.probe)


def miniblock(block: Block) -> Ints:
    """The shortest run of trial types, by number, that has them in the block's proportions."""
    counts = [kind.count for kind in block.types]
    return np.arange(len(counts)).repeat(np.array(counts) // gcd(*counts))


def _numbered(sets: Iterable[tuple[Any, ...]]) -> dict[frozenset[Any], tuple[int, Any]]:
    """For each different set, its number and its first spelling."""
    spelt: dict[frozenset[Any], tuple[int, Any]] = {}
    for members in sets:
        spelt.setdefault(frozenset(members), (len(spelt), members))
    return spelt
