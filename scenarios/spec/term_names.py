"""Reading the text of a contrast's term, such as "told: observer"."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...environments import InputError
from ...environments.support.errors import unknown
from ...environments.support.numbers import NUMBER
from ...environments.support.text import composed

Names = dict[str, str]  # By key, as in {"arm": "told", "role": "observer"}.
MEETING = "meeting"  # The key of one of the times that a problem was met.


class Vocabulary:
    """The names that a run's terms may use."""

    def __init__(
        self,
        known: Mapping[str, Iterable[str]],
        meetings: Mapping[str, str],
        levels: Mapping[str, Iterable[str]],
    ) -> None:
        """`meetings` gives each problem of the log, such as `chain#2`, its name with no number."""
        self._known = {key: dict.fromkeys(names) for key, names in known.items()}
        self._levels = {
            covariate: dict.fromkeys(names)
            for covariate, names in levels.items()
            if covariate not in (*known, MEETING)
        }
        self._meetings: dict[str, Names] = {}
        for meeting, problem in meetings.items():
            if meeting != problem:
                self._meetings[f"{problem}#1"] = {"problem": problem, MEETING: problem}
                self._meetings[meeting] = {"problem": problem, MEETING: meeting}
        self._known["problem"] |= dict.fromkeys(self._meetings)

    def read(self, text: str) -> Names:
        """The one way in which a term's text can be understood."""
        readings = list(self._readings(composed(text).split(":"), {}))
        if len(readings) == 1:
            (names,) = readings
            return names | self._meetings.get(names.get("problem", ""), {})
        if readings:
            first, second = (": ".join(map("=".join, names.items())) for names in readings[:2])
            raise InputError(f"{text!r} has two meanings; write {first!r} or {second!r}")
        for piece in map(str.strip, text.split(":")):
            if not self._meanings(piece):
                raise unknown("name", piece, self._every_name())
        raise InputError(f"{text!r} names two things of one kind; make them two terms, in a list")

    def _readings(self, pieces: Sequence[str], names: Names) -> Iterator[Names]:
        """Every way to read the pieces as names. A name may have colons of its own."""
        if not pieces:
            yield names
        for count in range(1, len(pieces) + 1):
            for key, name in self._meanings(":".join(pieces[:count]).strip()).items():
                if key not in names:
                    yield from self._readings(pieces[count:], names | {key: name})

    def _meanings(self, piece: str) -> Names:
        """A covariate's level is meant only where nothing else has that name."""
        return _named_by(piece, self._known) or _named_by(piece, self._levels)

    def _every_name(self) -> Iterator[str]:
        for names in self._known.values():
            yield from names
        for covariate, levels in self._levels.items():
            for level in levels:
                yield f"{covariate}={level}" if re.match(NUMBER, level) else level


def _named_by(piece: str, known: Mapping[str, Mapping[str, None]]) -> Names:
    """Each key that has a piece among its names, whether it is written `name` or `key=name`."""
    return {
        key: name
        for key, names in known.items()
        for name in (piece.removeprefix(f"{key}="), piece)
        if name in names
    }
