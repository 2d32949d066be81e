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
    """A key that all spellings of one text, number or truth value share: 1, 1.0 and TRUE, say."""
    text = composed(str(value)).strip().lower()
    if text == "true":
        return "1"
    if text == "false":
        return "0"
    number = text.replace("−", "-")
    if re.fullmatch(NUMBER, number):
        decimal = Decimal(number.replace(",", ".")).normalize()
        return f"{decimal + 0:f}"  # Adding 0 turns -0 into 0.
    return text


def match_spellings(map_values: Iterable[object], texts: Sequence[str]) -> dict[str, object]:
    """The value of the map that each of a file's texts stands for, where there is one.

    A text that the map spells exactly goes to that spelling, so that `a` can differ from `A`.
    """
    by_spelling = {composed(str(value)).strip(): value for value in map_values}
    by_key = {value_key(value): value for value in reversed(by_spelling.values())}
    # If the file has both `aB` and `Ab`, a code for the one is no code for the other.
    spelt_exactly = {text.lower() for text in texts if text in by_spelling}
    case_sensitive = spelt_exactly & _told_apart_by_case(texts)
    value_of_text = {}
    for text in texts:
        if text in by_spelling:
            value_of_text[text] = by_spelling[text]
        elif text.lower() not in case_sensitive and value_key(text) in by_key:
            value_of_text[text] = by_key[value_key(text)]
    return value_of_text


def texts_meaning(truth: bool, texts: Sequence[str]) -> list[str]:
    """The texts that `keep = { x = true }`, or false, picks. An empty cell is "".

    True is any value that does not say false. A 0 says so only in a column of zeros and ones.
    """
    spellings = {text.lower() for text in texts} - {""}
    false_words = {"false"} | {no for yes, no in TRUTH_WORDS if spellings <= {yes, no}}
    keys = {value_key(text) for text in texts}
    is_binary = keys - {""} <= {"0", "1"}
    if truth and keys == {"", "0", "1"} and not spellings & {"true", "false"}:
        raise InputError(
            "the column has zeros, ones and empty cells, so `true` is ambiguous; "
            "write [1] for the ones, or [0, 1] for every row that is filled in"
        )
    false_texts = [
        text
        for text in texts
        if text.lower() in false_words or (is_binary and value_key(text) == "0")
    ]
    if not truth:
        return false_texts
    return [text for text in texts if text and text not in false_texts]


def same_case(labels: Sequence[str]) -> dict[str, str]:
    """Each label in the letter case in which it was first typed, unless that case has a meaning."""
    case_sensitive = _told_apart_by_case(labels)
    first_spellings: dict[str, str] = {}
    spellings = {}
    for label in labels:
        if label.lower() in case_sensitive:
            spellings[label] = label
        else:
            spellings[label] = first_spellings.setdefault(label.lower(), label)
    return spellings


def _told_apart_by_case(labels: Sequence[str]) -> set[str]:
    """In lower case, the labels whose capitals are no matter of style, such as `a` and `aB`."""
    return {
        label.lower()
        for label in labels
        if len(label) == 1
        or label not in (label.lower(), label.upper(), label.capitalize(), label.title())
    }
