"""How the cues that are shown become a vector x, and how they are laid out in time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..support.arrays import Floats
from .stimuli import US, Compound, Delivery, Names, Stimulus, cues_of, periods, plain, spell

WIDTH = "similarity_width"  # A parameter of every subject, if the cues have places.
CUE_STEPS, OUTCOME_STEPS = 2, 1


@dataclass(frozen=True)
class Coding:
    """The task's settings that bear on this, as they apply to one design."""

    configural: bool = False
    merged: bool = False  # Models with no steps take a serial compound as a simultaneous one.
    similarity: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    places: Mapping[str, float] = field(default_factory=dict)
    durations: Mapping[str, int] = field(default_factory=dict)
    gap: int = 0

    def configural_cue(self, compound: Compound) -> str | None:
        """The cue that is on for exactly this set of cues, if there is one."""
        cues = cues_of(compound)
        return spell(plain(sorted(cues))) if self.configural and len(cues) > 1 else None

    def stimuli(self, compound: Compound) -> Compound:
        """With its configural cue, which starts with the last of its members."""
        if (name := self.configural_cue(compound)) is None:
            return compound
        intensity = float(np.prod([stimulus.intensity for stimulus in compound]))
        return (*compound, Stimulus(name, intensity, compound[-1].period))

    def intensities(self, compounds: Sequence[Compound], cues: Names) -> Floats:
        """(compounds, cues)."""
        columns = {cue: column for column, cue in enumerate(cues)}
        table = np.zeros((len(compounds), len(cues)))
        for row, compound in zip(table, compounds, strict=True):
            for own in self.stimuli(compound):
                row[columns[own.cue]] = max(row[columns[own.cue]], own.intensity)
        return table

    def similarities(self, cues: Names, width: Floats) -> Floats:
        """(widths, cues, cues). `width` is the standard deviation of the Gaussian over places."""
        table = np.eye(len(cues))
        for cue, others in self.similarity.items():
            for other in others.keys() & set(cues) if cue in cues else ():
                a, b = cues.index(cue), cues.index(other)
                table[a, b] = table[b, a] = others[other]
        places = np.array([self.places.get(cue, np.nan) for cue in cues], float)
        apart = np.subtract.outer(places, places) / width[:, None, None]
        return np.where(np.isnan(apart), table, np.exp(-(apart**2) / 2))

    def timeline(self, compound: Compound, outcome: str, delivery: Delivery) -> Timeline:
        """`outcome` is its name, or empty if none comes."""
        shown: list[list[Stimulus]] = periods(self.stimuli(compound))
        if outcome:
            ending = Stimulus(outcome, period=-1)
            if delivery.during:
                shown[delivery.during - 1].append(ending)
            else:
                shown.insert(delivery.before - 1 if delivery.before else len(shown), [ending])
        line, start, counts = Timeline([], range(0)), 1, Counter[str]()
        for period in shown:
            lengths = [self._duration(stimulus) for stimulus in period]
            for own, length in zip(period, lengths, strict=True):
                if own.period < 0:
                    line.outcome = range(start, start + length)
                    continue
                for step in range(start, start + length):
                    counts[own.cue] += 1
                    line.features.append((step, own.cue, counts[own.cue], own.intensity))
            start += max(lengths) + self.gap
        return line

    def _duration(self, stimulus: Stimulus) -> int:
        usual = self.durations.get(US, OUTCOME_STEPS) if stimulus.period < 0 else CUE_STEPS
        return self.durations.get(stimulus.cue, usual)


@dataclass
class Timeline:
    """One trial, in steps from 1."""

    features: list[tuple[int, str, int, float]]  # A step, a cue, its own count, and its intensity.
    outcome: range

    @property
    def steps(self) -> int:
        """A trial runs one step past its last cue, and to the end of its outcome."""
        return max([self.outcome.stop - 1, *(step + 1 for step, *_ in self.features)])


def generalised(intensities: Floats, similarities: Floats) -> Floats:
    """(widths, compounds, cues): each cue's similarity to the nearest of those that are shown."""
    return np.stack(list(_generalised_rows(intensities, similarities)), 1)


def _generalised_rows(intensities: Floats, similarities: Floats) -> Iterator[Floats]:
    for row in intensities:
        shown = np.flatnonzero(row)
        yield (similarities[:, shown] * row[shown, None]).max(1, initial=0)
