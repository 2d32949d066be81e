"""What subjects know of a design: its cues and outcomes, and what they may be asked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ..rules import Rules, Trial
from ..support.arrays import Array, Bools, Floats, Ints
from ..support.errors import InputError, unknown
from ..support.names import join_names, split_names
from .coding import Coding, generalised
from .stimuli import US, Compound, Delivery, Names, cues_of, from_log, logged, spell

DELIVERY = "delivery"  # A column of the events, if any outcome comes in an unusual way.


@dataclass(frozen=True)
class ConditioningTrial(Trial):
    phase: Ints
    compound: Ints  # An index into the rules' `compounds`,
    ending: Ints  # one into their `endings`,
    delivery: Ints  # and one into their `deliveries`.
    reward: Floats  # (subjects, outcomes): the value of each outcome that is predicted.

    def missed_by(self, absent: Bools) -> Self:
        return replace(
            self,
            compound=np.where(absent, 0, self.compound),
            ending=np.where(absent, 0, self.ending),
            delivery=np.where(absent, 0, self.delivery),
            reward=np.where(absent[:, None], 0, self.reward),
        )

    @property
    def seen(self) -> Bools:
        """False where the trial is blank."""
        return (self.compound > 0) | (self.ending > 0)


@dataclass(frozen=True, eq=False)
class ConditioningRules(Rules):
    cues: Names  # In order of appearance, so that renaming changes nothing. Configural ones follow.
    trained: tuple[int, ...]  # The compounds that occur outside probes.
    elsewhere: Names  # The cues of all the scenario's designs, which parameters may also name.
    compounds: tuple[Compound, ...]  # None, each cue alone, and all that are trained or probed.
    endings: tuple[Names, ...]  # None, each outcome alone, and those that come together.
    deliveries: tuple[Delivery, ...]  # The usual one comes first.
    trial_types: tuple[tuple[int, int, int], ...]  # Each compound, ending and delivery that occur.
    values: Mapping[str, float] | None  # Of outcomes on one scale; None if they are separate.
    levels: tuple[float, ...] | None  # The rewards that occur; None if any number may.
    us_has_value: bool  # Whether the task says what US is worth.
    coding: Coding
    trial_seconds: float

    @cached_property
    def outcomes(self) -> Names:
        """What is predicted: each outcome separately, or the one scale."""
        return (US,) if self.values else self.outcome_names

    @cached_property
    def outcome_names(self) -> Names:
        return tuple(ending[0] for ending in self.endings if len(ending) == 1)

    @cached_property
    def questions(self) -> Sequence[str]:
        """Each compound but the empty one, and within it each outcome."""
        return [name for own in self.compounds[1:] for name in self.for_each_outcome(spell(own))]

    @cached_property
    def intensities(self) -> Floats:
        """(compounds, cues): those of the cues that are shown, which are usually 1."""
        return self.coding.intensities(self.compounds, self.cues)

    @cached_property
    def trained_cues(self) -> Ints:
        """The numbers of the cues that occur outside probes."""
        return np.flatnonzero(self.intensities[list(self.trained)].any(0))

    def coded(self, width: Floats) -> Floats:
        """(widths, compounds, cues): x, in which a cue also stirs those that resemble it."""
        if not (self.coding.similarity or self.coding.places):
            return self.intensities[None]
        return generalised(self.intensities, self.coding.similarities(self.cues, width))

    @cached_property
    def members(self) -> dict[str, Names]:
        """The cues that make up each configural cue."""
        named = ((self.coding.configural_cue(own), cues_of(own)) for own in self.compounds)
        return {name: cues for name, cues in named if name}

    @cached_property
    def rewards(self) -> Floats:
        """(endings, outcomes): what each ending is usually worth."""
        if self.values:
            return np.array([[sum(self.values[n] for n in e)] for e in self.endings], float)
        return np.array([[name in e for name in self.outcomes] for e in self.endings], float)

    @property
    def rival_outcomes(self) -> Names:
        return () if self.values else self.outcomes

    @property
    def largest_value(self) -> float:
        return float(abs(np.append(self.rewards, self.levels or 0)).max()) or 1

    def predicted(self, trial: ConditioningTrial) -> Ints:
        return trial.compound - 1

    def for_each_outcome(self, name: str) -> list[str]:
        """A label for each outcome that is predicted: `B`, or `B>R` and `B>S`."""
        return [name] if self.values else [f"{name}>{outcome}" for outcome in self.outcomes]

    def compound(self, shown: Compound) -> int:
        """The number of a compound, whatever the order of the cues within a period."""
        if (number := self._compounds.get(frozenset(shown))) is None:
            raise _never("cue", cues_of(shown), self.cues, logged(shown))
        return number

    def ending(self, outcomes: Iterable[str]) -> int:
        outcomes = tuple(outcomes)
        if (number := self._endings.get(frozenset(outcomes))) is None:
            raise _never("outcome", outcomes, self.outcome_names, " ".join(outcomes))
        return number

    def questions_about(self, shown: Compound) -> list[str]:
        return self.for_each_outcome(spell(self.compounds[self.compound(shown)]))

    def columns(self, trials: ConditioningTrial) -> Mapping[str, pl.Series | Array]:
        columns: dict[str, pl.Series | Array] = {
            "phase": trials.phase,
            "cues": pl.Series(map(logged, self.compounds)).gather(trials.compound),
            "outcome": pl.Series(map(join_names, self.endings)).gather(trials.ending),
        }
        if self.values:
            columns["reward"] = trials.reward[:, 0]
        if self.deliveries[1:]:
            texts = pl.Series([delivery.text() for delivery in self.deliveries])
            columns[DELIVERY] = texts.gather(trials.delivery)
        return columns

    def read(self, events: pl.DataFrame) -> tuple[Ints, ConditioningTrial]:
        """Only `cues` and `outcome` are needed. A `reward` overrides the outcome's value."""
        compound = _numbers(events["cues"], lambda text: self.compound(from_log(text, self.cues)))
        ending = _numbers(events["outcome"], lambda text: self.ending(split_names(text)))
        reward, zeros = self.rewards[ending], np.zeros(len(events), int)
        if self.values and "reward" in events:
            given = events["reward"].cast(pl.Float64).to_numpy()[:, None]
            reward = np.where(np.isnan(given), reward, given)
        phase = events["phase"].fill_null(0).to_numpy() if "phase" in events else zeros
        delivery = _numbers(events[DELIVERY], self._delivery) if DELIVERY in events else zeros
        return zeros, ConditioningTrial(phase, compound, ending, delivery, reward)

    def _delivery(self, text: str) -> int:
        texts = [delivery.text() or "" for delivery in self.deliveries]
        if text not in texts:
            raise unknown("delivery", text, texts[1:])
        return texts.index(text)

    @cached_property
    def _compounds(self) -> dict[frozenset[object], int]:
        return {frozenset(shown): number for number, shown in enumerate(self.compounds)}

    @cached_property
    def _endings(self) -> dict[frozenset[str], int]:
        return {frozenset(outcomes): number for number, outcomes in enumerate(self.endings)}


def _numbers(column: pl.Series, number: Callable[[str], int]) -> Ints:
    texts = column.cast(pl.String).fill_null("")
    known = {text: number(text) for text in texts.unique(maintain_order=True)}
    return texts.replace_strict(known, return_dtype=pl.Int64).to_numpy().astype(int)


def _never(what: str, names: Names, known: Sequence[str], text: str) -> InputError:
    for name in names:
        if name not in known:
            return unknown(what, name, known)
    return InputError(f"the design never has the {what}s {text} together; add them to it")
