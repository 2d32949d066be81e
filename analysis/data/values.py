"""Matching the values that a map names with a file's own spelling of them."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from ...environments import InputError
from ...environments.support.text import composed

# A whole number with leading zeros is an id, such as 007, and so it is not 7.
NUMBER = r"[+-]?(?=[.,]?\d)(0|[1-9]\d*)?([.,]\d*)?(e[+-]?\d{1,3})?"
TRUTH_WORDS = [("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f")]


def value_key(value: object) -> str:
    """The same for two spellings of one text, number or truth value: 1, 1.0 and TRUE, say."""
    text = composed(str(value)).strip().lower()
    if text in TRUTH_WORDS[0]:
        return "1" if text == "true" else "0"
    if re.fullmatch(NUMBER, number := text.replace("−", "-")):
        return f"{Decimal(number.replace(',', '.')).normalize() + 0:f}"
    return text


def matches(named: Iterable[object], texts: Sequence[str]) -> dict[str, object]:
    """The value of the map that each of a file's texts stands for, where there is one.

    A text that the map spells exactly goes to that spelling, so that `a` can differ from `A`.
    """
    exact = {composed(str(value)).strip(): value for value in named}
    by_key = {value_key(value): value for value in reversed(exact.values())}
    # If the file has both `aB` and `Ab`, a code for the one is no code for the other.
    spelt = {text.lower() for text in texts if text in exact} & _told_apart_by_case(texts)
    found = {}
    for text in texts:
        if text in exact:
            found[text] = exact[text]
        elif text.lower() not in spelt and value_key(text) in by_key:
            found[text] = by_key[value_key(text)]
    return found


def saying(truth: bool, texts: Sequence[str]) -> list[str]:
    """The texts that `keep = { x = true }`, or false, picks. An empty cell is "".

    True is any value that does not say false. A 0 says so only in a column of zeros and ones.
    """
    spellings = {text.lower() for text in texts} - {""}
    false = {"false"} | {no for yes, no in TRUTH_WORDS if spellings <= {yes, no}}
    keys = {value_key(text) for text in texts}
    binary = keys - {""} <= {"0", "1"}
    if truth and keys == {"", "0", "1"} and not spellings & {"true", "false"}:
        raise InputError(
            "the column has zeros, ones and empty cells, so `true` is ambiguous; "
            "write [1] for the ones, or [0, 1] for every row that is filled in"
        )
    said_false = [t for t in texts if t.lower() in false or (binary and value_key(t) == "0")]
    return [text for text in texts if text and text not in said_false] if truth else said_false


def same_case(labels: Sequence[str]) -> dict[str, str]:
    """Each label in the letter case in which it was first typed, unless that case has a meaning."""
    apart = _told_apart_by_case(labels)
    first: dict[str, str] = {}
    return {
        label: label if label.lower() in apart else first.setdefault(label.lower(), label)
        for label in labels
    }


def _told_apart_by_case(labels: Sequence[str]) -> set[str]:
    """In lower case, the labels whose capitals are no matter of style, such as `a` and `aB`."""
    return {
        label.lower()
        for label in labels
        if len(label) == 1
        or label not in (label.lower(), label.upper(), label.capitalize(), label.title())
    }
