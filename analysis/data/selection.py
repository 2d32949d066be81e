"""Which of a file's rows the map's tables `keep`, `drop` and `answers` select."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from ...environments import Bools
from ...environments.support.errors import at
from ...environments.support.numbers import MISSING
from .coded import coded
from .map import Map, Values
from .values import match_spellings, texts_meaning


class RowSelector:
    """Applies a map to a file's cells, and adds to `notes` what it leaves out or cannot find."""

    def __init__(self, cells: pl.DataFrame, mapping: Map, notes: list[str]) -> None:
        self._cells = cells
        self._map = mapping
        self._notes = notes

    def counted_answers(self) -> Bools:
        """Whether the answer on each row counts."""
        is_counted = np.ones(len(self._cells), bool)
        for column, wanted in self._map.answers.items():
            is_counted &= self._rows_matching("answers", column, wanted)
        return is_counted

    def imported_rows(self) -> Bools:
        """Whether each row passes both `keep` and `drop`."""
        is_imported: Bools = np.ones(len(self._cells), bool)
        for column, wanted in self._map.keep.items():
            passes = self._rows_matching("keep", column, wanted)
            self._note_left_out(is_imported & ~passes, f"{column} is not {_as_written(wanted)}")
            is_imported &= passes
        for column, unwanted in self._map.drop.items():
            fails = self._rows_matching("drop", column, unwanted)
            self._note_left_out(is_imported & fails, f"{column} is {_as_written(unwanted)}")
            is_imported &= ~fails
        return is_imported

    def _note_left_out(self, left_out: Bools, reason: str) -> None:
        count = int(left_out.sum())
        if count:
            self._notes.append(f"{count:,} left out because {reason}")

    def _rows_matching(self, table: str, column: str, map_values: Values) -> Bools:
        """The rows on which a column has one of the values that a table of the map gives."""
        key = f"{table}.{column}"
        cells = coded(self._cells[column])
        with at(f"the map's {key}"):
            matching = self._cells_matching(cells.values, map_values, key)
        return cells.array(lambda cell: cell in matching)

    def _cells_matching(
        self, cells: Sequence[str | None], map_values: Values, key: str
    ) -> set[str | None]:
        """Those of a column's distinct cells that some values of the map stand for."""
        values = map_values if isinstance(map_values, list) else [map_values]
        # A word such as NA counts as an empty cell, unless the map names it.
        text_of_cell = {
            cell: "" if cell is None or (cell in MISSING and cell not in values) else cell
            for cell in cells
        }
        texts = list(set(text_of_cell.values()))
        value_of_text: Mapping[str, object]
        if isinstance(map_values, bool):
            value_of_text = dict.fromkeys(texts_meaning(map_values, texts), map_values)
        else:
            value_of_text = match_spellings(values, texts)
        for value in values:
            if value not in value_of_text.values():
                self._notes.append(f"nothing that matches {value!r} in {key}")
        return {cell for cell, text in text_of_cell.items() if text in value_of_text}


def _as_written(map_values: Values) -> str:
    """Some values as a TOML file would show them."""
    return str(map_values).lower() if isinstance(map_values, bool) else repr(map_values)
