"""The rows of some files, under our names for their columns, each remembering where it stood."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ...environments import Bools, Floats, InputError, Ints
from ...environments.support.arrays import first_true
from ...environments.support.errors import at
from ...environments.support.numbers import (
    MISSING,
    NUMBER,
    PERCENTAGE,
    SPREADSHEET_ERROR,
    CellError,
    read_numbers,
    refuse_missing_codes,
)
from ...environments.support.table_reader import Sheet, stacked
from ...environments.support.text import composed
from ...environments.support.workbooks import UNCALCULATED
from .clock import TIME_OF_DAY, seconds_of
from .coded import Coded, coded, constant, values_to_read
from .map import Map, Values
from .values import matches, same_case, saying, value_key

# The columns in which the map's `missing` codes mean no value. A trial may well be number 99.
MEASURED = ("judgement", "prediction", "strength", "support", "cause", "rt", "covariates")
# The columns in which None may be a name, such as that of a group that had no treatment.
NAMES = ("group", "arm", "problem", "phase", "covariates")
UNCALCULATED_ADVICE = "is a formula with no value; open the workbook in a spreadsheet, and save it"


class MappedRows:
    """Every cell is text, or null if it has no value. Several columns may serve one name."""

    def __init__(self, sheets: Sequence[Sheet], mapping: Map) -> None:
        self.map, self.sources = mapping, mapping.sources
        self.notes: list[str] = []  # What the user should know of how the rows were read.
        cells = stacked([sheet.cells for sheet in sheets])
        lengths = [len(sheet.rows) for sheet in sheets]
        self.file: Ints = np.arange(len(sheets), dtype=np.int32).repeat(lengths)
        self.row: Ints = np.concatenate([sheet.rows for sheet in sheets]).astype(np.int32)
        self.sheets = [replace(sheet, cells=pl.DataFrame(), rows=self.row[:0]) for sheet in sheets]
        self._cells = {name: cells[source.column] for name, source in self.sources.items()}
        self._refuse_broken_cells(cells[name] for name in mapping.keep | mapping.drop)
        self.answers_count = self._passing(cells, "answers", mapping.answers, keep=True)
        kept = self._passing(cells, "keep", mapping.keep, keep=True)
        kept = self._passing(cells, "drop", mapping.drop, keep=False, among=kept)
        if not kept.any():
            why = f" ({'; '.join(self.notes)})" if self.notes else ""
            raise InputError(f"{sheets[0].name}: no rows are left to import{why}")
        if not kept.all():
            self.reorder(np.flatnonzero(kept))
        self._refuse_broken_cells(
            [column.alias(self.sources[name].column) for name, column in self._cells.items()]
        )
        self._unused = {name: set(codes) for name, codes in mapping.codes.items()}
        for name in self.sources:
            self._decode(name)

    def __len__(self) -> int:
        return len(self.row)

    def __contains__(self, name: str) -> bool:
        return name in self.map.columns or name in self._cells

    def set_column(self, name: str, texts: Coded[str]) -> None:
        """Give a column values that were worked out from the file's."""
        self._cells[name] = texts.series(lambda text: text or None)

    def several(self, name: str) -> list[str]:
        """Our names for the columns that serve one name together, if several do."""
        return [own for own in self.sources if own.startswith(f"{name} ")]

    def reorder(self, order: Ints) -> None:
        self._cells = {name: column.gather(order) for name, column in self._cells.items()}
        self.file, self.row = self.file.take(order), self.row.take(order)
        self.answers_count = self.answers_count.take(order)

    def optional(self, name: str) -> Coded[str | None]:
        """A column's texts, with None where it has no value or the map does not name it."""
        return coded(self._cells[name]) if name in self._cells else constant(None, len(self))

    def text(self, name: str, default: str | None = None) -> Coded[str]:
        """A column in which every row must have a value."""
        if name not in self._cells and default is not None:
            return constant(default, len(self))
        self.refuse(self._cells[name].is_null().to_numpy(), name, "has no value")
        texts = coded(self._cells[name])
        # pandas writes whole numbers as 1.0 in any column that has a gap.
        if all(re.fullmatch(r"\d+(\.0)?", text) for text in texts.values):
            return texts.map(lambda text: text.removesuffix(".0")).merged()
        return texts

    def labels(self, name: str, default: str) -> Coded[str]:
        """A column that every row must have, with each label spelt as it was first typed."""
        labels = self.text(name, default)
        return labels.map(self.spellings(labels.values).__getitem__).merged()

    def spellings(self, labels: Sequence[str]) -> dict[str, str]:
        """One spelling for a word that was typed with and without capitals, with a note of each."""
        first = same_case(labels)
        notes = [f"{label!r} as {kept!r}" for label, kept in first.items() if label != kept]
        self.notes += [note for note in notes[:10] if note not in self.notes]
        return first

    def parsed[T](self, name: str, parse: Callable[[str], T]) -> Coded[T | None]:
        """Each value as a function reads it. Its InputError is told at the first row concerned."""
        return self.read_each(self.optional(name), name, lambda t: None if t is None else parse(t))

    def read_each[T](self, column: Coded[Any], name: str, read: Callable[[Any], T]) -> Coded[T]:
        values = []
        for code, value in enumerate(column.values):
            try:
                values.append(read(value))
            except InputError as error:
                raise self.fault(column.first_row(code), name, str(error)) from None
        return Coded(values, column.codes)

    def numbers(
        self, name: str, low: float = -np.inf, high: float = np.inf, *, whole: bool = False
    ) -> Floats:
        """A column as numbers, with NaN where there is none."""
        numbers = self._numbers(name)
        kind = "a whole number" if whole else "a number"
        span = (f" from {low:g}" if low > -np.inf else "") + (
            f" to {high:g}" if high < np.inf else ""
        )
        wrong = (numbers < low) | (numbers > high)
        self.refuse(wrong | (numbers % 1 > 0) if whole else wrong, name, f"should be {kind}{span}")
        return numbers

    def required(self, name: str, *bounds: float, whole: bool = False) -> Floats:
        """The same, when every row must have one."""
        self.refuse(self._cells[name].is_null().to_numpy(), name, "has no value")
        return self.numbers(name, *bounds, whole=whole)

    def measured(self, name: str, scale: tuple[float, float] | None = None) -> Floats:
        """Numbers among which a code for no value may lie unnoticed."""
        numbers = self._numbers(name)
        if self.map.missing != []:
            with self.placing(name, None):
                refuse_missing_codes(numbers, scale)
        return numbers

    def ratings(self, name: str, most: float, *, any_units: bool = True) -> Floats:
        """A column on the map's scale, as numbers on which 1 is the whole effect.

        If the map has no scale, they are left in their own units, provided that any will do.
        """
        scale: float | list[float] = self.map.scale or 1
        if self.map.scale is None and any_units:
            return self.measured(name, (0, 1))
        zero, full = scale if isinstance(scale, list) else (0, scale)
        ratings = self._on_scale(name, zero, full)
        if isinstance(scale, list):
            outside = (ratings < min(scale)) | (ratings > max(scale))
            span = f"should be a number from {min(scale):g} to {max(scale):g}"
            self.refuse(outside, name, f"{span}, or be listed under `missing`")
        else:
            self.refuse(abs(ratings) > most * full, name, f"is beyond the map's scale of {full:g}")
        return (ratings - zero) / (full - zero)

    def _on_scale(self, name: str, zero: float, full: float) -> Floats:
        """Ratings in the scale's units. 92% is 92 points of 100, or that share of another scale."""
        ratings = self.measured(name, (zero, full))
        top = max(zero, full)
        bottom = 0 if top in (1, 100) else min(zero, full)
        percentages = self._cells[name].cast(pl.String).str.contains(PERCENTAGE).fill_null(False)
        ratings = np.where(percentages, (bottom + ratings * (top - bottom)).round(12), ratings)
        # A spreadsheet keeps 92% as 0.92, and some ways of saving it lose the sign.
        fractions = ratings[ratings % 1 > 0]
        if top == 100 and len(fractions) > 1 and not (abs(ratings) > 1).any():
            self.refuse(
                ratings % 1 > 0,
                name,
                "no rating is above 1, so these look like shares and not like points of 100; set "
                "scale = [0, 1]",
            )
        return ratings

    def times(self, name: str) -> Floats:
        """A clock in seconds, from numbers or from dates and times such as 2024-05-31 14:05:09."""
        self.refuse(self._cells[name].is_null().to_numpy(), name, "has no value")
        values, codes = values_to_read(self._cells[name])
        if not values.str.contains(TIME_OF_DAY).any():
            return self.numbers(name) / (1000 if self.map.time_unit == "ms" else 1)
        with self.placing(name, codes):
            return seconds_of(values).to_numpy().take(codes)

    def decoded(self, name: str, texts: Sequence[str]) -> dict[str, str]:
        """The meanings that the map's codes for `name` give to some texts."""
        codes = self.map.codes.get(name, {})
        found = matches(codes, texts)
        self._unused.get(name, set()).difference_update(found.values())
        return {text: str(codes[str(code)]) for text, code in found.items()}

    def unused_codes(self) -> Iterator[str]:
        for name, codes in self._unused.items():
            yield from (f"nothing that matches {code!r} in codes.{name}" for code in sorted(codes))

    def refuse(self, wrong: Bools | np.bool_, name: str, message: str) -> None:
        """Stop at the first of some rows, if there are any."""
        if (row := first_true(wrong)) is not None:
            value = self._cells[name][row] if name in self._cells else None
            raise self.fault(
                row, name, message if value is None else f"{message} (it is {value!r})"
            )

    def fault(self, row: int, name: str, message: str) -> InputError:
        sheet, number = self.sheets[int(self.file[row])], int(self.row[row])
        if name := name if name in self.sources else next(iter(self.several(name)), ""):
            return sheet.fault_in_row(number, self.sources[name].column, message)
        return InputError(f"{sheet.name}, row {number}: {message}")

    def place(self, row: int) -> str:
        return f"row {self.row[row]} of {self.file_names()[self.file[row]]}"

    def file_names(self) -> list[str]:
        """As short as they can be and still differ. A folder's name may identify someone."""
        paths = {sheet.path for sheet in self.sheets}
        depth = 1
        while len({path.parts[-depth:] for path in paths}) < len(paths):
            depth += 1
        names = ("/".join(sheet.path.parts[-depth:]) for sheet in self.sheets)
        return [
            f"{name} [{sheet.worksheet}]" if sheet.worksheet else name
            for name, sheet in zip(names, self.sheets, strict=True)
        ]

    @contextmanager
    def placing(self, name: str, codes: Ints | None) -> Iterator[None]:
        """Give its place to a fault in one of a column's rows, or of its distinct values."""
        try:
            yield
        except CellError as error:
            row = error.index if codes is None else int((codes == error.index).argmax())
            raise self.fault(row, name, str(error)) from None

    def _refuse_broken_cells(self, columns: Iterable[pl.Series]) -> None:
        """Stop at a spreadsheet's error, which must not pass for a label or a skipped answer."""
        for column in columns:
            texts = column.unique(maintain_order=True).cast(pl.String)
            broken = texts.filter(texts.str.contains(SPREADSHEET_ERROR) | (texts == UNCALCULATED))
            if broken.is_empty():
                continue
            row = (column.cast(pl.String) == broken[0]).arg_true()[0]
            message = f"has the spreadsheet's error {broken[0]}; mend the cell, or empty it"
            if broken[0] == UNCALCULATED:
                message = UNCALCULATED_ADVICE
            sheet = self.sheets[int(self.file[row])]
            raise sheet.fault_in_row(int(self.row[row]), column.name, message)

    def _numbers(self, name: str) -> Floats:
        values, codes = values_to_read(self._cells[name])
        truths = dict.fromkeys(["true", "True", "TRUE"], "1") | dict.fromkeys(
            ["false", "False", "FALSE"], "0"
        )
        semicolons = any(sheet.delimiter == ";" for sheet in self.sheets)
        with self.placing(name, codes):
            numbers = read_numbers(values.replace(truths), among_semicolons=semicolons)
        return numbers.to_numpy().take(codes)

    def _passing(
        self,
        cells: pl.DataFrame,
        table: str,
        tests: dict[str, Values],
        *,
        keep: bool,
        among: Bools | None = None,
    ) -> Bools:
        """The rows that a table of the map lets through, with a note of how many it does not."""
        passing = np.ones(len(cells), bool) if among is None else among
        for column, named in tests.items():
            texts = coded(cells[column])
            with at(f"the map's {table}.{column}"):
                picked = self._picked(texts.values, named, f"{table}.{column}")
            passes = texts.array(lambda text, picked=picked: text in picked) == keep  # type: ignore[misc]
            if table != "answers" and (count := int((passing & ~passes).sum())):
                shown = str(named).lower() if isinstance(named, bool) else repr(named)
                self.notes.append(
                    f"{count:,} left out because {column} is {'not ' if keep else ''}{shown}"
                )
            passing = passing & passes
        return passing

    def _picked(self, values: Sequence[str | None], named: Values, key: str) -> set[str | None]:
        listed = named if isinstance(named, list) else [named]
        texts = {
            value: "" if value is None or (value in MISSING and value not in listed) else value
            for value in values
        }
        spellings = list(set(texts.values()))
        if isinstance(named, bool):
            picked: dict[str, object] = dict.fromkeys(saying(named, spellings), named)
        else:
            picked = matches(listed, spellings)
        self.notes += [
            f"nothing that matches {v!r} in {key}" for v in listed if v not in picked.values()
        ]
        return {value for value, text in texts.items() if text in picked}

    def _decode(self, name: str) -> None:
        """Take a key from JSON, and put meanings in place of codes. The code "" is no value."""
        source = self.sources[name]
        ours = name.partition(" ")[0]
        if source.key is not None:
            key = source.key
            inside = self.parsed(
                name, lambda text: None if text in MISSING else _from_json(text, key)
            )
            self._cells[name] = inside.series(lambda text: text)
        values, codes = values_to_read(self._cells[name])
        meanings: dict[str, str] = {}
        if ours in self.map.codes:
            meanings = self.decoded(ours, [*values.drop_nulls().unique(maintain_order=True), ""])
        no_value = {word for word in MISSING if word not in meanings}
        if ours in NAMES and _has_none_as_a_name(ours, values):
            no_value.discard("None")
        absent = values.is_null() | values.is_in(no_value)
        if ours in MEASURED and self.map.missing:
            missing = {value_key(code) for code in self.map.missing}
            absent |= pl.Series([value_key(value) in missing for value in values])
        if absent.all() and "" not in meanings:
            raise InputError(
                f"{self.sheets[0].name}, column {source.column!r}: is empty on every row that is "
                "kept. Its values may be on other rows than the trials; if there are none, leave "
                "it out of the map"
            )
        if "" in meanings and not absent.any():
            self._unused[ours].add("")
        values = values.set(absent, "")
        otherwise = (
            values.set(~absent, str(self.map.otherwise[ours]))
            if ours in self.map.otherwise
            else values
        )
        if meanings:
            otherwise = values.replace_strict(meanings, default=otherwise)
        decoded = otherwise.replace("", None)
        if source.prefix:
            decoded = source.prefix + decoded.str.replace(r"^(\d+)\.0$", "${1}")
        self._cells[name] = decoded.cast(self._cells[name].dtype).gather(codes)


def _has_none_as_a_name(name: str, values: pl.Series) -> bool:
    """Whether `None` is a label, and not Python's way to write that there is none.

    Every row must have a group, say, so there it is a label. Among a covariate's values it is one
    unless the rest are numbers.
    """
    others = values.filter(~values.is_in(MISSING))
    return name != "covariates" or not others.str.contains(NUMBER).all()


def _from_json(text: str, key: str) -> str | None:
    try:
        value = json.loads(text)[key]
    except ValueError, KeyError, TypeError:
        raise InputError(f"is not JSON with the key {key!r}") from None
    if value is None or isinstance(value, str):
        return composed(value or "").strip() or None
    return json.dumps(value, ensure_ascii=False)
