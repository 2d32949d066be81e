"""Reading people's answers in any task, in the form that its response has."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ...environments import Array, Bools, InputError, Ints, OneOfSeveral, Rating, Rules, Task
from ...environments.responses import Discrete, NoResponse
from .coded import Coded, coded, combined
from .importer import Importer, known_name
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
    """Turns the columns `question`, `judgement` or `prediction`, and `truth` into judgements."""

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
        question_columns = self.rows.several("question") or ["question"]
        question_words = combined(*(self.rows.optional(name) for name in question_columns))
        self.questions = question_words.map(lambda texts: " ".join(filter(None, texts)))
        # A row of a test may have been left without an answer.
        self.asked: Bools = self.answered | self.questions.array(bool)
        self.asked |= "test" in self.rows

    def read(self, rules: Rules, row_indices: Ints, truth: Array | None) -> pl.DataFrame:
        """The judgements on some rows of one problem. `truth` is (rows, questions), if known."""
        per_response = self.response.questions_per_response(rules)
        item_numbers = self._item_numbers(rules, row_indices, per_response)
        question_numbers = item_numbers[:, None] * per_response + np.arange(per_response)
        responses = self._responses(self.column, rules, row_indices, per_response)
        columns: dict[str, Any] = {"response": responses}
        if issubclass(self.response, Discrete):
            right_answers = self._right_answers(rules, row_indices, truth, question_numbers)
            columns |= {
                "correct": self.response.score(responses, right_answers),
                "truth": right_answers,
            }
        questions = pl.Series(rules.questions, dtype=pl.String).gather(question_numbers.ravel())
        flat = {name: values.ravel() for name, values in columns.items()}
        return pl.DataFrame({"at": row_indices.repeat(per_response), "question": questions, **flat})

    def _item_numbers(self, rules: Rules, row_indices: Ints, per_response: int) -> Ints:
        """Which item each row answers. An item is the questions that one response covers."""
        if not len(row_indices) or len(rules.questions) == per_response:
            return np.zeros(len(row_indices), int)
        if "question" not in self.rows:
            raise InputError("the map's [columns] should name question, since the task has several")
        questions = list(rules.questions)

        def question_number(text: str) -> int:
            return questions.index(known_name(text, questions, "question"))

        return self._read_cells(self.questions, "question", row_indices, question_number)

    def _responses(self, column: str, rules: Rules, row_indices: Ints, per_response: int) -> Array:
        """What a column says on some rows, with the shape (rows, questions in a response)."""
        rated = issubclass(self.response, Rating)
        if not len(row_indices):
            return np.empty((0, per_response), float if rated else bool)
        if rated:
            return self.rows.ratings(column, np.inf)[row_indices, None]
        texts = self.rows.optional(column)
        questions = list(rules.questions)
        if per_response == 1:
            return self._read_cells(texts, column, row_indices, yes_or_no)[:, None]
        if issubclass(self.response, OneOfSeveral):
            return self._read_cells(
                texts, column, row_indices, lambda text: _yes_flags(questions, [text])
            )
        names = self.importer.names_in(column, split_cells)
        return self._read_cells(names, column, row_indices, partial(_yes_flags, questions))

    def _right_answers(
        self, rules: Rules, row_indices: Ints, truth: Array | None, question_numbers: Ints
    ) -> Bools:
        """The right answers on some rows: the file's if the map names them, or else the task's."""
        if "truth" in self.rows:
            is_empty = self.rows.optional("truth").array(lambda text: text is None)
            self.rows.refuse(self.answered & is_empty, "truth", "has no value")
        if "truth" in self.rows or not len(row_indices):
            return self._responses("truth", rules, row_indices, question_numbers.shape[1])
        if truth is None:
            raise InputError(
                "the map's [columns] should name truth, since the right answers may differ "
                "between people"
            )
        return np.take_along_axis(truth, question_numbers, 1).astype(bool)

    def _read_cells(
        self, cells: Coded[Any], column: str, row_indices: Ints, read: Callable[[Any], Any]
    ) -> Array:
        """What a function makes of some rows' cells. It reads each distinct one once."""
        used_codes = coded(pl.Series(cells.codes[row_indices]))
        values = []
        for position, code in enumerate(used_codes.values):
            try:
                values.append(read(cells.values[code]))
            except InputError as error:
                row = row_indices[used_codes.first_row(position)]
                raise self.rows.fault(row, column, str(error)) from None
        return np.array(values).take(used_codes.codes, 0)


def _yes_flags(questions: Sequence[str], names: Sequence[str]) -> Bools:
    """A yes to each question that is named."""
    chosen_names = [name for name in names if name in questions or name.casefold() != NOTHING]
    return np.isin(questions, [known_name(name, questions, "answer") for name in chosen_names])
