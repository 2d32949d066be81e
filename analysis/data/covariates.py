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
    """A covariate's value for each episode.

    It need be on only one of a participant's rows or, if it differs, of each problem's.
    """
    column = f"covariates {name}"
    values = _numbers_or_texts(rows, column)
    filled = values.array(lambda value: value is not None)
    levels = pl.Series(name, [*values.values, None])  # So the code -1 gives null.
    person_of_row = episodes.for_each_row("participant").codes
    code_of_person = _first_codes(values.codes, filled, person_of_row)
    differs = filled & (values.codes != code_of_person.take(person_of_row))
    if not differs.any():
        person_of_episode = person_of_row.take(episodes.table["first"].to_numpy())
        episode_values = levels.gather(code_of_person.take(person_of_episode))
        return Covariate(episode_values, differs_within_people=False)

    count = len(np.unique(person_of_row[differs]))
    if count == 1 and len(code_of_person) > 1:  # One person alone is a slip, and not a design.
        rows.refuse(differs, column, "does not agree with the rest of this participant's rows")
    code_of_episode = _first_codes(values.codes, filled, episodes.of_row)
    rows.refuse(
        filled & (values.codes != code_of_episode.take(episodes.of_row)),
        column,
        "does not agree with the rest of this participant's problem; a covariate may differ only "
        "between problems",
    )
    if name in schema("problems", task, {}, {}):
        raise InputError(f"the map's covariates: the log has a column {name!r} of its own")
    rows.notes.append(f"{name} as differing between problems, which it does for {count:,} people")
    return Covariate(levels.gather(code_of_episode), differs_within_people=True)


def _numbers_or_texts(rows: MappedRows, column: str) -> Coded[float | str | None]:
    """A column as numbers if all its values are numbers, and otherwise as labels."""
    texts = rows.optional(column)
    filled_texts = [text for text in texts.values if text is not None]
    if all(re.fullmatch(NUMBER, text.replace("−", "-").rstrip(" %")) for text in filled_texts):
        return coded(pl.Series(rows.measured(column), nan_to_null=True))
    spellings = rows.spellings(filled_texts)
    labels: Coded[float | str | None] = texts.map(lambda text: spellings.get(text or ""))
    return labels.merged()


def _first_codes(codes: Ints, filled: Bools, group_of_row: Ints) -> Ints:
    """For each group of rows, the code on the first of them that is filled in, or -1."""
    first_codes = np.full(group_of_row.max() + 1, -1)
    # The last assignment to an index wins, so the rows go in reverse.
    first_codes[group_of_row[filled][::-1]] = codes[filled][::-1]
    return first_codes
