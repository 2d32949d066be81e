"""Reading one phase of a design, such as `!15AB>(R)/5AC>(S)/1#A` `5B>A*0.5+` or `pause 2 h`."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ..support.arrays import TIE
from ..support.errors import InputError
from ..support.names import QUOTED
from ..support.text import composed
from ..task import MAX_TRIALS
from .stimuli import NUMBER, US, Compound, Delivery, Names, Stimulus, cues_of

UNITS = {"s": 1, "min": 60, "h": 3600, "d": 86_400}
MAX_PAUSE = 1e9
EXCERPT = 40  # Characters shown on each side of a mistake.
MAX_VALUE = 10**6


@dataclass(frozen=True)
class Ending:
    """Outcomes that come together, or none."""

    names: Names = ()
    chance: float = 1.0
    delivery: Delivery = field(default_factory=Delivery)


@dataclass(frozen=True)
class TrialType:
    """One item of a phase, such as `10AB+`: how often it comes, its cues, and what may follow."""

    count: int
    shown: Compound
    endings: tuple[Ending, ...]
    probe: bool

    @property
    def cues(self) -> Names:
        return cues_of(self.shown)


@dataclass(frozen=True)
class Block:
    """Trial types that are interleaved."""

    types: tuple[TrialType, ...]
    shuffled: bool

    @property
    def trials(self) -> int:
        return sum(trial_type.count for trial_type in self.types if not trial_type.probe)


@dataclass(frozen=True)
class Phase:
    """Some blocks of trials, one after another, or else a pause of so many seconds."""

    blocks: tuple[Block, ...] = ()
    pause: float = 0


def parse(text: str, outcomes: Collection[str] = (US,), *, separate: bool = False) -> Phase:
    """A phase from its text. With `separate`, several outcomes may end the same trial."""
    return _Reader(composed(text), outcomes, separate).phase()


def _with_timing(ending: Ending, during: int | None, before: int | None) -> Ending:
    """An ending whose outcome, if it has one, comes during or before a period of cues."""
    if not ending.names:
        return ending
    return replace(ending, delivery=replace(ending.delivery, during=during, before=before))


class _Reader:
    """Recursive descent: each method reads one part of the notation, or points at what is wrong."""

    def __init__(self, text: str, outcomes: Collection[str], separate: bool) -> None:
        self.text = text
        self.outcomes = outcomes
        self.separate = separate
        self.start = self.end = 0  # Of what was last looked for.
        self.settings: dict[str, float] = {}  # `lambda` and `beta`, for the whole phase.

    def phase(self) -> Phase:
        if self.take(r"\Z"):
            return Phase()
        if self.take(r"(?i)pause(?![^\W\d])"):
            phase = Phase(pause=self.seconds())
        else:
            blocks = [self.block()]
            while self.take(";"):
                blocks.append(self.block())
            phase = Phase(tuple(map(self.with_settings, blocks)))
        stray = self.take(".")
        if stray:
            raise self.mistake(f"did not expect {stray[0]!r}; trials read as in 10AB+/10A-/1#B")
        return phase

    def seconds(self) -> float:
        length = self.take(rf"({NUMBER})\s*({'|'.join(UNITS)})?\s*\Z")
        if not length:
            raise self.mistake(f"a pause needs a length in {', '.join(UNITS)}, as in 'pause 90 s'")
        seconds = float(length[1]) * UNITS[length[2] or "s"]
        if seconds > MAX_PAUSE:
            raise self.mistake(f"a pause may last up to {MAX_PAUSE:,.0f} seconds")
        return seconds

    def block(self) -> Block:
        self.read_settings()
        shuffled = bool(self.take("!"))
        types: list[TrialType] = []
        while not types or self.take("/"):
            self.read_settings()
            types.append(self.trial_type())
        return Block(tuple(types), shuffled)

    def read_settings(self) -> None:
        while setting := self.take(r"(lambda|beta)\s*="):
            name = setting[1]
            self.settings[name] = self.size() if name == "lambda" else self.number("a rate")
            if not self.take("/"):
                raise self.mistake("trials should follow a setting, as in lambda=0.5/10A+")

    def with_settings(self, block: Block) -> Block:
        """A block with the phase's `lambda` and `beta` given to each of its outcomes."""
        types = []
        for trial_type in block.types:
            endings = tuple(map(self.ending_with_settings, trial_type.endings))
            types.append(replace(trial_type, endings=endings))
        return replace(block, types=tuple(types))

    def ending_with_settings(self, ending: Ending) -> Ending:
        if not ending.names:
            return ending
        delivery = replace(ending.delivery, rate=self.settings.get("beta"))
        if ending.names == (US,) and delivery.size is None:
            delivery = replace(delivery, size=self.settings.get("lambda"))
        return replace(ending, delivery=delivery)

    def trial_type(self) -> TrialType:
        """A count, perhaps a #, and then cues and an outcome in periods that > separates."""
        count = self.count()
        probe = bool(self.take("#"))
        first = self.end
        shown: list[Stimulus] = []
        endings: list[Ending] = []
        periods = 0  # Only those that have cues are counted.
        during = None
        before = None
        while self.end == first or self.take(">"):
            cues = self.cues(periods)
            signed = self.text[self.start : self.start + 1] == "+"  # A+ is short for A>(US).
            shown += cues
            periods += bool(cues)
            new_endings = self.endings()
            if not cues and not new_endings:
                raise self.mistake("expected a cue or an outcome: a letter, or a name in brackets")
            if new_endings:
                if endings:
                    raise self.mistake("a trial has its outcome only once")
                endings = new_endings
                if cues and not signed:
                    during = periods
                else:
                    before = periods + 1
        if not shown and (probe or not endings[0].names or signed):
            self.start = first
            raise self.mistake("expected a cue: a letter, or a name in brackets")
        if before and before > periods:  # No cue follows the outcome, which is the usual case.
            before = None
        endings = [_with_timing(ending, during, before) for ending in endings]
        return TrialType(count, tuple(shown), tuple(endings or [Ending()]), probe)

    def count(self) -> int:
        digits = self.take("[0-9]+")
        count = float(digits[0]) if digits else 1
        if not 1 <= count <= MAX_TRIALS:
            raise self.mistake(f"a count should be from 1 to {MAX_TRIALS:,}")
        return int(count)

    def cues(self, period: int) -> list[Stimulus]:
        cues: list[Stimulus] = []
        while True:
            name = self.name()
            if not name or name in self.outcomes:
                break
            if name in cues_of(tuple(cues)):
                raise self.mistake(f"the cue {name} is repeated")
            intensity = self.number("an intensity") if self.take(r"\*") else 1.0
            if not intensity:
                raise self.mistake("an intensity should be above 0")
            cues.append(Stimulus(name, intensity, period))
        self.end = self.start  # An outcome that ended the cues is read again.
        return cues

    def number(self, what: str) -> float:
        number = self.take(NUMBER)
        if not number or float(number[0]) > MAX_VALUE:
            raise self.mistake(f"expected {what} from 0 to {MAX_VALUE:,}")
        return float(number[0])

    def size(self) -> float:
        if self.separate:
            raise self.mistake("outcomes that are predicted separately have no sizes")
        return (-1 if self.take("-") else 1) * self.number("a size")

    def endings(self) -> list[Ending]:
        """What may follow the cues. Whatever chance is left over goes to no outcome."""
        if self.take("[-−–]"):
            return [Ending()]
        endings: list[Ending] = []
        chance_left = 1.0
        while True:
            doubled = bool(self.take(r"\+(?=\+)"))
            names = self.simultaneous_outcomes()
            if not names:
                break
            size = self.size() if self.take(r"\*") else None
            chance = self.chance(chance_left, needed=bool(endings))
            endings.append(Ending(names, chance, Delivery(size, doubled=doubled)))
            chance_left -= chance
        if endings and chance_left > TIE:
            endings.append(Ending((), chance_left))
        return endings

    def simultaneous_outcomes(self) -> Names:
        names: list[str] = []
        while True:
            name = US if self.take(r"\+") else self.name()
            if not name:
                return tuple(sorted(names))
            if name not in self.outcomes:
                raise self.mistake(self.not_an_outcome(name))
            if name in names:
                raise self.mistake(f"the outcome {name} is repeated")
            if names and not self.separate:
                raise self.mistake("a trial has one outcome, unless they are predicted separately")
            names.append(name)

    def chance(self, chance_left: float, *, needed: bool) -> float:
        if not self.take("@"):
            if needed:
                raise self.mistake("each alternative needs a chance, as in A>(R)@0.7(S)@0.3")
            return 1.0
        number = self.take(NUMBER)
        if not number or float(number[0]) > chance_left + TIE:
            raise self.mistake(f"expected a chance from 0 to {max(chance_left, 0):g}, as in A+@0.5")
        return float(number[0])

    def name(self) -> str:
        """The next cue or outcome, or nothing."""
        if not self.take(r"\("):
            letter = self.take(r"[^\W\d_]")
            return letter[0] if letter else ""
        self.end = self.start
        in_quotes = self.take(rf'\(\s*(?!"")({QUOTED})\s*\)')
        if in_quotes:
            try:
                return str(json.loads(in_quotes[1], strict=False))
            except ValueError:
                raise self.mistake("in quotes, a backslash is written twice") from None
        in_brackets = self.take(r"\(([^()]*)\)")
        if not in_brackets:
            raise self.mistake("this bracket is never closed")
        name = " ".join(in_brackets[1].split())
        if not name:
            raise self.mistake("these brackets hold no name")
        if name.upper() == US and name not in self.outcomes:
            raise self.mistake(self.not_an_outcome(name))
        return name

    def not_an_outcome(self, name: str) -> str:
        known = ", ".join(self.outcomes)
        if name == US:
            return f"say which of the outcomes this is ({known}), or add US to them"
        if name.upper() == US:
            return f"case matters, so {name} is not the outcome US"
        return (
            f"{name} is not an outcome ({known}); add it to `outcomes` if it is one. "
            "A cue goes before the outcome, or after a >"
        )

    def take(self, pattern: str) -> re.Match[str] | None:
        """Move past any spaces, and then past the pattern if it comes next."""
        while self.text[self.end : self.end + 1].isspace():
            self.end += 1
        self.start = self.end
        match = re.compile(pattern).match(self.text, self.start)
        if match:
            self.end = match.end()
        return match

    def mistake(self, what: str) -> InputError:
        """The error for a mistake, with an excerpt that points at what was last looked for."""
        first = max(self.start - EXCERPT, 0)
        excerpt = self.text[first : self.start + EXCERPT]
        line = "".join(character if character.isprintable() else " " for character in excerpt)
        return InputError(f"{what}\n    {line}\n    {' ' * (self.start - first)}^")
