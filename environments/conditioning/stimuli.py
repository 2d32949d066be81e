"""What a trial shows: its cues, each with an intensity and a place in time, and its outcome."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ..support.errors import InputError
from ..support.names import QUOTED, quoted, split_names, written

US = "US"
NUMBER = r"[0-9]*\.?[0-9]+(?:e-?[0-9]+)?"
Names = tuple[str, ...]


@dataclass(frozen=True)
class Stimulus:
    cue: str
    intensity: float = 1.0
    period: int = 0  # The stimuli of one period start together. Only those with cues are counted.


Compound = tuple[Stimulus, ...]  # In order of period.


@dataclass(frozen=True)
class Delivery:
    """Whatever is unusual about the way in which an outcome comes."""

    size: float | None = None  # In place of the outcome's own value.
    rate: float | None = None  # In place of the model's `rate`.
    doubled: bool = False  # The rate is doubled.
    during: int | None = None  # It starts with the cues of this period, counted from 1,
    before: int | None = None  # or has its own just before them. Otherwise it comes last.

    @property
    def changes_rate(self) -> bool:
        return self.rate is not None or self.doubled

    def text(self) -> str | None:
        """The delivery as the log writes it, or None for the usual one."""
        words = []
        for name, value in vars(self).items():
            if value is True:
                words.append(name)
            elif value is not None and value is not False:
                words.append(f"{name}={value!r}")
        return " ".join(words) or None


def plain(cues: Iterable[str]) -> Compound:
    """Cues that are shown together, at full intensity."""
    return tuple(Stimulus(cue) for cue in cues)


def cues_of(compound: Compound) -> Names:
    return tuple(dict.fromkeys(stimulus.cue for stimulus in compound))


def spell(compound: Compound) -> str:
    """A compound as a design writes it: `AB`, `(tone)*0.5` or `B>A`."""

    def text(stimulus: Stimulus) -> str:
        cue = stimulus.cue
        name = cue if len(cue) == 1 and cue.isalpha() else bracketed(cue)
        return name + _intensity_suffix(stimulus)

    return ">".join("".join(map(text, period)) for period in periods(compound))


def bracketed(name: str) -> str:
    """A name in brackets, and in quotes too if it would not otherwise be read back as it is."""
    simple = re.fullmatch(r'[^()"|]+', name) and name == " ".join(name.split())
    return f"({name})" if simple and (name == US or name.upper() != US) else f"({quoted(name)})"


def periods(compound: Compound) -> list[list[Stimulus]]:
    """A compound's stimuli, in groups that start together."""
    return [list(stimuli) for _, stimuli in groupby(compound, lambda stimulus: stimulus.period)]


def logged(compound: Compound) -> str:
    """A compound as the log writes it: `A B`, `tone*0.5` or `B > A`."""

    def text(stimulus: Stimulus) -> str:
        return written(stimulus.cue) + _intensity_suffix(stimulus)

    return " > ".join(" ".join(map(text, period)) for period in periods(compound))


def from_log(text: str, cues: Collection[str]) -> Compound:
    """The compound that a text of the log describes: the inverse of `logged`."""
    names = split_names(text)
    if set(names) <= set(cues):
        return plain(names)
    stimuli: list[Stimulus] = []
    period = 0
    for name, intensity in re.findall(rf"({QUOTED}|[^\s*]+)(?:\*(\S+))?", text):
        if name == ">":
            period += 1
        else:
            cue = split_names(name)[0]
            stimuli.append(Stimulus(cue, _read_intensity(intensity or 1, text), period))
    return tuple(stimuli)


def _intensity_suffix(stimulus: Stimulus) -> str:
    return "" if stimulus.intensity == 1 else f"*{stimulus.intensity!r}".removesuffix(".0")


def _read_intensity(text: Any, whole: str) -> float:
    with suppress(ValueError):
        return float(text)
    raise InputError(f"cannot read the intensity in {whole!r}")
