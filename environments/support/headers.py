"""Finding the row that names a table's columns, and the columns that were asked for."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, islice

from .errors import InputError
from .text import composed

HEADER_ROWS = 100  # The header is looked for this far down.
GORILLA_END = "END OF FILE"
NumberedRow = tuple[int, Sequence[str]]
NumberedRows = Iterator[NumberedRow]


def top_rows(rows: NumberedRows) -> list[NumberedRow]:
    """The rows among which a header is looked for."""
    return list(islice(rows, HEADER_ROWS))


def find_headers(
    tops: dict[str, list[NumberedRow]], required: Sequence[str]
) -> dict[str, NumberedRow]:
    """The first row with the required columns, in each way of reading a file that has one."""
    headers = {
        key: (number, row)
        for key, top in tops.items()
        for number, row in reversed(top)
        if not lacking_columns(required, row)
    }
    if not headers:
        raise no_header_error(required, chain.from_iterable(tops.values()))
    return headers


def without_export_rows(rows: NumberedRows) -> NumberedRows:
    """The rows below a header, less Qualtrics's further headers and Gorilla's last row."""
    top = list(islice(rows, 2))
    headers = [count for count, (_, row) in enumerate(top, 1) if _is_qualtrics_header(row)]
    for number, row in chain(top[max(headers, default=0) :], rows):
        if GORILLA_END not in row:
            yield number, row


def _is_qualtrics_header(row: Sequence[str]) -> bool:
    """Its second row has each question's words, and its third, if any, each column's id."""
    has_ids = any(cell.startswith('{"ImportId":') for cell in row)
    return has_ids or {"Start Date", "Response ID"} <= set(row)


def _folded(name: str) -> str:
    """A name without the differences that do not matter: case, spaces and Unicode spelling."""
    return composed(" ".join(name.split())).casefold()


def lacking_columns(required: Sequence[str], row: Sequence[str]) -> list[str]:
    names = set(map(_folded, row))
    return [name for name in required if _folded(name) not in names]


def no_header_error(
    required: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]]
) -> InputError:
    """Say what is lacking from the row that is most like a header."""
    filled = [(number, row) for number, row in rows if "".join(row).strip()]
    if not filled:
        return InputError("is empty")

    def nearest(name: str, row: Sequence[str]) -> list[str]:
        spare = {_folded(cell): cell.strip() for cell in row if len(cell) < 100}
        spare = {key: cell for key, cell in spare.items() if key not in map(_folded, required)}
        return [spare[key] for key in get_close_matches(_folded(name), spare, n=1)]

    def faults(row: Sequence[str]) -> float:
        """How many columns a row lacks. One that seems only to be misspelt counts as a half."""
        return sum(0.5 if nearest(name, row) else 1 for name in lacking_columns(required, row))

    number, header = min(filled, key=lambda numbered: faults(numbered[1]))
    if faults(header) == len(required):
        return InputError(
            f"has no header with the columns {', '.join(map(repr, required))} "
            f"in its first {HEADER_ROWS} rows"
        )
    lacks = (
        repr(name) + "".join(f" (did you mean {near!r}?)" for near in nearest(name, header))
        for name in lacking_columns(required, header)
    )
    place = f"the header in row {number} " if number else ""
    return InputError(f"{place}has no column {' or '.join(lacks)}")


def places_of(name: str, header: Sequence[str]) -> list[int]:
    """Where a name is in the header. Its own spelling comes first, so `rt` is not `RT`."""
    exact = [place for place, cell in enumerate(header) if cell.strip() == name]
    return exact or [place for place, cell in enumerate(header) if _folded(cell) == _folded(name)]


def column_places(header: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Where each of some names is in the header. Any that is absent is left out."""
    matches = {name: places_of(name, header) for name in names}
    for name, places in matches.items():
        if len(places) > 1:
            raise InputError(
                f"columns {places[0] + 1} and {places[1] + 1} are both named {name!r}; rename one"
            )
    return {name: places[0] for name, places in matches.items() if places}
