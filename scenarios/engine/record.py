"""Gathering what happens into the rows of the log."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ...environments import Array, Bools, Draws, Floats, InputError, Ints, Rules, Trial
from ...environments.abilities import ANNOUNCED, announcement_names
from ..storage.schema import Tables
from .session import Times

EVERYONE = slice(None)  # As the rows of a cohort.


class PendingRows:
    """Rows that arrive a cohort at a time, and become columns only once, at the end."""

    def __init__(self) -> None:
        self._subjects: list[Array] = []
        self._values: list[dict[str, Any]] = []

    def __bool__(self) -> bool:
        return bool(self._subjects)

    def add(self, draws: Draws, rows: Any, **values: Any) -> None:
        """Each value is one for all the rows, or an array with one for each of the cohort."""
        if rows is not EVERYONE:
            values = {name: v[rows] if _is_each(v) else v for name, v in values.items()}
        self.add_rows(draws.subjects[rows], trial=draws.trial, **values)

    def add_rows(self, subjects: Ints, **values: Any) -> None:
        """The same, with arrays that have a value for each of `subjects`."""
        self._subjects.append(subjects)
        self._values.append(values)

    def columns(self) -> dict[str, Any]:
        """By subject, and then in order of arrival."""
        subjects, lengths = np.concatenate(self._subjects), [*map(len, self._subjects)]
        offsets = subjects - subjects.min(initial=np.iinfo(int).max)
        order = offsets.astype(np.min_scalar_type(offsets.max(initial=0))).argsort(kind="stable")
        columns = {"subject": subjects.take(order)}
        for name in self._values[0]:
            values = [arrival[name] for arrival in self._values]
            if isinstance(values[0], Trial):
                columns[name] = values[0].join(values).take(order)
            elif any(map(_is_each, values)):
                each = map(_for_each_row, values, lengths, strict=True)
                columns[name] = np.concatenate(list(each)).take(order, 0)
            elif isinstance(values[0], str):  # Far quicker than by way of NumPy's strings.
                columns[name] = pl.Series(values).gather(
                    np.arange(len(values)).repeat(lengths)[order]
                )
            else:
                columns[name] = np.repeat(values, lengths).take(order)
        return columns


class Record:
    """The log of one role on one problem, through all the cohorts of a part."""

    def __init__(self, rules: Rules, questions_per_response: int) -> None:
        self._rules, self._size = rules, questions_per_response
        self._problems, self._outcomes, self._events = PendingRows(), PendingRows(), PendingRows()
        self._judgements, self._states = PendingRows(), PendingRows()
        self._quantities: list[str] = []
        self._sequence = 0  # Orders outcomes among the other events.

    def problem(self, draws: Draws, rows: Bools, **columns: Any) -> None:
        arrays = {name: np.asarray(value) for name, value in columns.items()}
        self._problems.add(
            draws, rows, **{n: a.item() if a.size == 1 else a for n, a in arrays.items()}
        )

    def outcome(
        self, draws: Draws, rows: Any, time: Times, trial: Trial, announced: Ints | None
    ) -> None:
        self._sequence += 1
        said = {} if announced is None else {ANNOUNCED: announced}
        self._outcomes.add(draws, rows, time=time, sequence=self._sequence, trials=trial, **said)

    def event(self, draws: Draws, rows: Bools, time: Times, event: str) -> None:
        self._sequence += 1
        self._events.add(draws, rows, time=time, sequence=self._sequence, event=event)

    def judgement(
        self, draws: Draws, rows: Any, time: Times, asked: Bools | None, **columns: Array
    ) -> None:
        """Some rows' answers. `asked` and the columns are (subjects, questions)."""
        given = np.zeros((len(draws), len(self._rules.questions) // self._size), bool)
        given[rows] = True if asked is None else asked[rows, :: self._size]
        places = np.flatnonzero(given)
        row, answer = np.divmod(places, given.shape[1])
        self._judgements.add_rows(
            draws.subjects.take(row),
            trial=draws.trial,
            time=time.take(row) if isinstance(time, np.ndarray) else time,
            answer=answer,
            **{name: v.reshape(-1, self._size).take(places, 0) for name, v in columns.items()},
        )

    def state(self, draws: Draws, rows: Any, state: Mapping[str, Floats]) -> None:
        if state:
            if self._quantities not in ([], list(state)):
                raise InputError("a learner's state must have the same quantities on every trial")
            self._quantities = list(state)
            values = np.empty((len(state), len(draws)))
            for row, (name, value) in zip(values, state.items(), strict=True):
                if np.shape(value) not in (row.shape, (), (1,)):
                    raise InputError(
                        f"a learner's state {name!r} should have one value for each subject, but "
                        f"has the shape {np.shape(value)}"
                    )
                row[:] = value
            self._states.add(draws, rows, value=values.T)

    def tables(self) -> Tables:
        """Each table that has rows, from the `subject` column on."""
        problems = self._problems.columns()
        problems["trials"] = problems.pop("trial")
        tables = {"problems": pl.DataFrame(problems)}
        if self._outcomes or self._events:
            tables["events"] = self._event_table()
        if self._judgements:
            answers = self._judgements.columns()
            subjects = answers["subject"]
            answers["answer_order"] = np.arange(1, len(subjects) + 1) - _first_rows(subjects)
            first = answers.pop("answer") * self._size
            tables["judgements"] = _long(answers, "question", self._rules.questions, first)
        if self._states:
            states = self._states.columns()
            first = np.zeros_like(states["subject"])
            tables["beliefs"] = _long(states, "quantity", self._quantities, first)
        return tables

    def _event_table(self) -> pl.DataFrame:
        frames = []
        if self._outcomes:
            columns = self._outcomes.columns()
            columns |= self._rules.columns(columns.pop("trials"))
            if ANNOUNCED in columns:
                names = pl.Series([*announcement_names(self._rules), None])
                columns[ANNOUNCED] = names.gather(columns[ANNOUNCED])
            outcome = pl.Series(["outcome"]).new_from_index(0, len(columns["subject"]))
            frames.append(pl.DataFrame(columns | {"event": outcome}))
        if self._events:
            frames.append(pl.DataFrame(self._events.columns()))
            return pl.concat(frames, how="diagonal").sort("subject", "sequence")
        return frames[0]


def _is_each(value: object) -> bool:
    return isinstance(value, Trial) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _for_each_row(value: Any, rows: int) -> Any:
    return value if _is_each(value) else np.full(rows, value)


def _first_rows(subjects: Ints) -> Ints:
    """For each row of a sorted column, where its subject's rows begin."""
    begins = np.diff(subjects, prepend=-1) != 0
    return np.maximum.accumulate(np.arange(len(subjects)) * begins)


def _long(columns: dict[str, Array], name: str, labels: Sequence[str], first: Ints) -> pl.DataFrame:
    """A row for each entry of the two-dimensional columns, labelled from each row's `first` on."""
    width = columns["value"].shape[1]
    long: dict[str, Any] = {
        key: value.ravel() if value.ndim > 1 or width == 1 else value.repeat(width)
        for key, value in columns.items()
    }
    long[name] = pl.Series(labels, dtype=pl.String).gather(
        np.add.outer(first, range(width)).ravel()
    )
    return pl.DataFrame(long, nan_to_null=True)
