"""Lists of names as the log writes them: with spaces between, and in quotes unless plain."""

import json
import re
from collections.abc import Iterable, Sequence

PLAIN = r"""[^\s"*>:]+"""
QUOTED = r'"(?:[^"\\]|\\.)*"'


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def written(name: str) -> str:
    """A name as the log writes it: in quotes, if it has a space or one of the log's signs."""
    return name if re.fullmatch(PLAIN, name) else quoted(name)


def join_names(names: Iterable[str]) -> str:
    return " ".join(map(written, names))


def split_names(text: str) -> list[str]:
    """The names in a list that `join_names` wrote."""
    matches = re.findall(rf"({QUOTED})|(\S+)", text)
    return [
        json.loads(in_quotes, strict=False) if in_quotes else plain for in_quotes, plain in matches
    ]


def natural(name: str) -> list[str | int]:
    """A key for sorting, under which "group 2" comes before "group 10"."""
    pieces = re.split(r"(\d{1,30})", name.casefold())
    return [int(piece) if number % 2 else piece for number, piece in enumerate(pieces)]


def without_repeat_numbers(problems: Sequence[str]) -> dict[str, str]:
    """Each problem's name when it was first met, which for `chain#2` is `chain`."""
    known = set(problems)
    names = {}
    for problem in problems:
        name, _, number = problem.rpartition("#")
        names[problem] = name if number.isdigit() and name in known else problem
    return names
