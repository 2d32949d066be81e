"""Facts about each participant, or about each of a participant's problems."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...environments import Bools, InputError, Ints, Task
from ...environments.abilities import ColumnType
from ...environments.support.numbers import NUMBER
from ...scenarios.storage.schema import schema
from .coded import Coded, coded
from .ordering import Episodes
from .rows import MappedRows


@dataclass(frozen=True)
class Covariate:
    values: pl.Series  # One for each episode.
    differs_within_people: bool

    @property
    def column_type(self) -> ColumnType:
        return "text" if self.values.dtype == pl.String else "number"


def read_covariate(rows: MappedRows, episodes: Episodes, name: str, task: Task) -> Covariate:
    """A value need be on only one of a participant's rows or, if it differs, of a problem's."""
    column = f"covariates {name}"
    values = _numbers_or_texts(rows, column)
    filled = values.array(lambda value: value is not None)
    labels = pl.Series(name, [*values.values, None])
    people = episodes.each("participant").codes
    of_people = _first_codes(values.codes, filled, people)
    differs = filled & (values.codes != of_people.take(people))
    if not differs.any():
        first_rows = episodes.table["first"].to_numpy()
        return Covariate(labels.gather(of_people.take(people.take(first_rows))), False)

    count = len(np.unique(people[differs]))
    if count == 1 < len(of_people):  # One person alone is a slip, and not a design.
        rows.refuse(differs, column, "does not agree with the rest of this participant's rows")
    of_episodes = _first_codes(values.codes, filled, episodes.of_row)
    rows.refuse(
        filled & (values.codes != of_episodes.take(episodes.of_row)),
        column,
        "does not agree with the rest of this participant's problem; a covariate may differ only "
        "between problems",
    )
    if name in schema("problems", task, {}, {}):
        raise InputError(f"the map's covariates: the log has a column {name!r} of its own")
    rows.notes.append(f"{name} as differing between problems, which it does for {count:,} people")
    return Covariate(labels.gather(of_episodes), True)


def _numbers_or_texts(rows: MappedRows, column: str) -> Coded[float | str | None]:
    texts = rows.optional(column)
    given = [text for text in texts.values if text is not None]
    if all(re.fullmatch(NUMBER, text.replace("−", "-").rstrip(" %")) for text in given):
        return coded(pl.Series(rows.measured(column), nan_to_null=True))
    spellings = rows.spellings(given)
    spelt: Coded[float | str | None] = texts.map(lambda text: spellings.get(text or ""))
    return spelt.merged()


def _first_codes(codes: Ints, filled: Bools, owners: Ints) -> Ints:
    """For each owner of rows, the code on the first of them that is filled in, or -1."""
    first = np.full(owners.max() + 1, -1)
    first[owners[filled][::-1]] = codes[filled][::-1]
    return first
