"""Splitting cells that hold several names. A column has one separator."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from ...environments.support.numbers import MISSING, CellError
from ...environments.support.text import composed

NOTHING = "none"  # Stands for no lights, no edges or no outcome where an empty cell is ambiguous.
LIST = r"\[(.*)\]|c\((.*)\)"  # As JSON, Python, NumPy and R print one.
SAY_HOW = 'say how names are set apart, as in {{ column = "…", separator = "{}" }}'

Names = tuple[str, ...]


def split_cells(texts: Sequence[str], separator: str | None = None) -> list[Names]:
    """The names in each of a column's distinct texts.

    With no `separator` it is a comma or a semicolon if the column has any, and otherwise a space.
    """
    if separator is None:
        separator = _infer_separator(texts)
    return [_split(text, separator) for text in texts]


def split_cues(texts: Sequence[str], separator: str | None) -> list[Names]:
    """The cues in each of a column's distinct texts.

    Cues are not known beforehand, so with no `separator` a text that has two readings is refused.
    """
    cells = split_cells(texts, separator)
    if separator is None:
        if _infer_separator(texts) == " ":
            _refuse_spaces_in_doubt(texts, cells)
        _refuse_run_together(cells)
    return cells


def _infer_separator(texts: Sequence[str]) -> str:
    """A comma or a semicolon if any text has one, a comma beside printed lists, or else a space."""
    plain = {index: text for index, text in enumerate(texts) if not re.fullmatch(LIST, text)}
    index_of_mark = {mark: index for mark in ",;" for index, text in plain.items() if mark in text}
    if len(index_of_mark) > 1:
        raise CellError(
            "the column has both commas and semicolons; " + SAY_HOW.format(","), index_of_mark[";"]
        )
    if index_of_mark:
        return next(iter(index_of_mark))
    has_lists = len(plain) < len(texts)
    return "," if has_lists else " "


def _split(text: str, separator: str) -> Names:
    """The names in one cell. With an empty separator, each character is a name."""
    if text.casefold() == NOTHING:
        return ()
    printed_list = re.fullmatch(LIST, text, re.S)
    if printed_list:
        items = _list_items(printed_list[printed_list.lastindex or 0])
    elif separator == " ":
        items = text.split()
    elif separator:
        items = text.split(separator)
    else:
        items = list(text)
    names = [composed(item).strip() for item in items]
    return tuple(filter(None, names))


def _list_items(contents: str) -> list[str]:
    """The items between a printed list's brackets, which may be in either quotes or in none."""
    with suppress(ValueError, RecursionError):
        return [str(item) for item in json.loads(f"[{contents}]") if item is not None]
    only_commas_separate = "," in contents and not re.search("['\"]", contents)
    bare_item = r"[^,]+" if only_commas_separate else r"[^\s,]+"
    items = re.findall(rf"""'([^']*)'|"([^"]*)"|({bare_item})""", contents)
    return [
        single_quoted or double_quoted or bare
        for single_quoted, double_quoted, bare in items
        if bare.strip() not in MISSING
    ]


def _refuse_spaces_in_doubt(texts: Sequence[str], cells: Sequence[Names]) -> None:
    """Refuse cells that were split at spaces, if those may be inside a name.

    `A B` is two cues, and so is `tone light` beside `tone`. But `red square` may be one.
    """
    lone_words = {cell[0].lower() for cell in cells if len(cell) == 1}
    spaced_indices = [
        index
        for index, cell in enumerate(cells)
        if len(cell) > 1 and not re.fullmatch(LIST, texts[index])
    ]
    words = {word.lower() for index in spaced_indices for word in cells[index]}
    if words.isdisjoint(lone_words) and any(len(word) > 2 for word in words):
        raise CellError(
            f"{texts[spaced_indices[0]]!r} may be one cue or several. For one, "
            + SAY_HOW.format(",")
            + '; for several, give the separator " "',
            spaced_indices[0],
        )


def _refuse_run_together(cells: Sequence[Names]) -> None:
    """Refuse a name that is most likely a compound: `AB` beside `A`, `tone+light` beside `tone`."""
    cues = {name for cell in cells for name in cell}
    letter_cues = [cue for cue in cues if _is_letters_in_order(cue)]
    for index, cell in enumerate(cells):
        for name in cell:
            separator = _likely_separator(name, cues, letter_cues)
            if separator is not None:
                raise CellError(
                    f"{name!r} may be several cues run together. If it is, "
                    + SAY_HOW.format(separator)
                    + '; if it is one cue, give the separator ","',
                    index,
                )


def _is_letters_in_order(name: str) -> bool:
    """Whether a name is a few different capitals in alphabetical order, as in `ABX`."""
    return bool(re.fullmatch("[A-Z]{1,4}", name)) and list(name) == sorted(set(name))


def _likely_separator(name: str, cues: set[str], letter_cues: Sequence[str]) -> str | None:
    """What seems to join several cues in a name: a mark, "" for bare letters, or else None."""
    shares_a_letter = name in letter_cues and any(
        set(name) & set(other) for other in letter_cues if other != name
    )
    if len(name) > 1 and (shares_a_letter or set(name) <= cues):
        return ""
    for mark in "+&|/_":
        if mark in name.strip(mark) and _joins_cues(name.split(mark), mark, cues):
            return mark
    return None


def _joins_cues(parts: Sequence[str], mark: str, cues: set[str]) -> bool:
    """Whether the parts on either side of a mark are separate cues."""
    is_cue = [part.strip() in cues for part in parts]
    # Marks other than + and & are common inside one name, so they need more evidence.
    return any(is_cue) if mark in "+&" else all(is_cue)
