"""Reading people's answers in any task, in the form that its response has."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ...environments import Array, Bools, InputError, Ints, OneOfSeveral, Rating, Rules, Task
from ...environments.responses import Discrete, NoResponse
from .coded import Coded, coded, combined
from .importer import Importer, named
from .names import NOTHING, split_cells

YES = ("true", "yes", "y", "t", "1", "1.0")
NO = ("false", "no", "n", "f", "0", "0.0")


def yes_or_no(text: str) -> bool:
    if text.casefold() not in (*YES, *NO):
        raise InputError(
            f"should be yes or no, true or false, or 1 or 0, not {text!r}; the map's [codes] can "
            "translate it"
        )
    return text.casefold() in YES


class AnswerReader:
    def __init__(self, importer: Importer, task: Task) -> None:
        self.importer = importer
        self.rows = importer.rows
        self.response = task.response
        self.column = "judgement"
        if "prediction" in self.rows:
            self.column = importer.needs("judgement", "prediction")
        if self.column in self.rows and self.response is NoResponse:
            raise InputError(f"the map's columns.{self.column}: this task asks no questions")
        self.answered: Bools = self.rows.optional(self.column).array(lambda text: text is not None)
        parts = self.rows.several("question") or ["question"]
        words = combined(*(self.rows.optional(part) for part in parts))
        self.questions = words.map(lambda texts: " ".join(filter(None, texts)))
        # A row of a test may have been left without an answer.
        self.asked: Bools = self.answered | self.questions.array(bool)
        self.asked |= "test" in self.rows

    def read(self, rules: Rules, at: Ints, truth: Array | None) -> pl.DataFrame:
        """The judgements on some rows of one problem. `truth` is (rows, questions), if known."""
        size = self.response.questions_per_response(rules)
        numbers = self._items(rules, at, size)[:, None] * size + np.arange(size)
        responses = self._responses(self.column, rules, at, size)
        columns: dict[str, Any] = {"response": responses}
        if issubclass(self.response, Discrete):
            right = self._right_answers(rules, at, truth, numbers)
            columns |= {"correct": self.response.score(responses, right), "truth": right}
        questions = pl.Series(rules.questions, dtype=pl.String).gather(numbers.ravel())
        flat = {name: values.ravel() for name, values in columns.items()}
        return pl.DataFrame({"at": at.repeat(size), "question": questions, **flat})

    def _items(self, rules: Rules, at: Ints, size: int) -> Ints:
        """Which of the problem's possible answers each row gives."""
        if not len(at) or len(rules.questions) == size:
            return np.zeros(len(at), int)
        if "question" not in self.rows:
            raise InputError("the map's [columns] should name question, since the task has several")
        questions = list(rules.questions)

        def number(text: str) -> int:
            return questions.index(named(text, questions, "question"))

        return self._read_cells(self.questions, "question", at, number)

    def _responses(self, column: str, rules: Rules, at: Ints, size: int) -> Array:
        """(rows, questions in an answer): what a column says on some rows."""
        rated = issubclass(self.response, Rating)
        if not len(at):
            return np.empty((0, size), float if rated else bool)
        if rated:
            return self.rows.ratings(column, np.inf)[at, None]
        texts = self.rows.optional(column)
        questions = list(rules.questions)
        if size == 1:
            return self._read_cells(texts, column, at, yes_or_no)[:, None]
        if issubclass(self.response, OneOfSeveral):
            return self._read_cells(texts, column, at, lambda text: _marked(questions, [text]))
        names = self.importer.names_in(column, split_cells)
        return self._read_cells(names, column, at, partial(_marked, questions))

    def _right_answers(self, rules: Rules, at: Ints, truth: Array | None, numbers: Ints) -> Bools:
        if "truth" in self.rows:
            unknown = self.rows.optional("truth").array(lambda text: text is None)
            self.rows.refuse(self.answered & unknown, "truth", "has no value")
        if "truth" in self.rows or not len(at):
            return self._responses("truth", rules, at, numbers.shape[1])
        if truth is None:
            raise InputError(
                "the map's [columns] should name truth, since the right answers may differ "
                "between people"
            )
        return np.take_along_axis(truth, numbers, 1).astype(bool)

    def _read_cells(
        self, cells: Coded[Any], column: str, at: Ints, read: Callable[[Any], Any]
    ) -> Array:
        """What a function makes of some rows' cells. It reads each distinct one once."""
        used = coded(pl.Series(cells.codes[at]))
        values = []
        for code, cell in enumerate(used.values):
            try:
                values.append(read(cells.values[cell]))
            except InputError as error:
                raise self.rows.fault(at[used.first_row(code)], column, str(error)) from None
        return np.array(values).take(used.codes, 0)


def _marked(questions: Sequence[str], names: Sequence[str]) -> Bools:
    """A yes to each question that is named."""
    meant = [name for name in names if name in questions or name.casefold() != NOTHING]
    return np.isin(questions, [named(name, questions, "answer") for name in meant])
