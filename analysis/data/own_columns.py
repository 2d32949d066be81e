"""The importer that any task gets: it reads the columns that the task itself logs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...environments import Apparatus, Array, Bools, Draws, InputError, Ints, Rules, Task
from ...environments.abilities import Restores
from ...environments.rules import UnreadableError
from ...environments.support.arrays import first_true
from ...environments.support.protocols import has
from ...scenarios.contract.checking import check_task_before_use
from ...scenarios.engine.model_errors import report_model_errors
from ...scenarios.spec.task_checks import check_declarations
from .coded import constant
from .importer import Importer, Reading, named
from .own_answers import AnswerReader, yes_or_no
from .rows import MappedRows
from .values import matches
from .yoking import same_throughout

MOVE = "move number"  # A column of the events that is only used to compare a follower's moves.
SETS_TRIED = 64  # To find what an apparatus gives alike to every yoked set.


class OwnColumnsImporter(Importer):
    columns = {
        "structure": "The name of the problem's true structure, if the task has one",
        "test": "Whether the row only asks a question, and teaches nothing. By default, that is so "
        "if all the trial's columns are empty",
        "question": "The question that the row asks, if they are put one at a time. Several "
        "columns are joined with spaces",
        "judgement": "The answer given after the row's trial: a rating, a yes or no, the name that "
        "was picked, or the names that got a yes ('none' for no names)",
        "prediction": "In place of `judgement`: the answer given before the row's trial",
        "truth": "The right answer, written as a judgement is. It is needed if it differs between "
        "people",
    }
    lists = ("question",)

    @classmethod
    def columns_of(cls, task: type[Task]) -> Mapping[str, str]:
        logged = dict.fromkeys([*task.trial_columns, *task.problem_columns], "As the task logs it")
        return {**cls.columns, **logged}

    @classmethod
    def prepare(cls, rows: MappedRows) -> None:
        """Give each problem the name that the task has for it."""
        task = rows.map.checked_task()
        check_declarations(task)
        check_task_before_use(task, rows.map.folder or Path.cwd())
        problems = list(task.problems)
        if "problem" in rows:
            names = rows.read_each(
                rows.text("problem"), "problem", lambda text: named(text, problems, "problem")
            )
        elif len(problems) == 1:
            names = constant(problems[0], len(rows))
        else:
            raise InputError("the map's [columns] should name problem, since the task has several")
        rows.set_column("problem", names)

    def read(self) -> Reading:
        task: Task = self.settings()
        given = self._given_columns(task.trial_columns)
        if not given.width:
            names = ", ".join(task.trial_columns)
            raise InputError(f"the map's [columns] should name the trial's columns: {names}")
        teaches = self._teaching_rows(given)
        answers = AnswerReader(self, task)
        self.rows.refuse(
            ~teaches & ~answers.asked, "", "has neither a trial nor a question; drop such rows"
        )
        events, settings, judgements = [], [], []
        with report_model_errors([type(task)]):
            for code, problem in enumerate(self.problem.values):
                of_problem = self.problem.codes == code
                rules = task.rules_of(problem)
                events.append(
                    self._events(task, rules, given, np.flatnonzero(of_problem & teaches))
                )
                episodes = np.flatnonzero(of_problem[self.first])
                table, truth = self._settings(task, problem, episodes)
                settings.append(table)
                at = np.flatnonzero(of_problem & answers.answered)
                if truth is not None:
                    truth = truth[episodes.searchsorted(self.episodes.of_row[at])]
                judgements.append(answers.read(rules, at, truth))
        every_judgement = pl.concat(judgements)
        return Reading(
            task,
            _in_order(settings, len(self.first)),
            _in_order(events, len(self.rows)),
            answers.answered,
            lambda at: every_judgement.filter(pl.col("at").is_in(at.tolist())),
            teaches=teaches,
            asks_first="prediction" in self.rows,
            move_columns=[MOVE],
            repeats=[name for name in self.problem.values if name not in task.problems],
        )

    def _given_columns(self, types: Mapping[str, Any]) -> pl.DataFrame:
        """Those of some columns that the map names, each of the type that the task declares."""
        return pl.DataFrame([self._typed(name, types[name]) for name in types if name in self.rows])

    def _typed(self, name: str, dtype: Any) -> pl.Series:
        if dtype == pl.Boolean:
            flags = self.rows.parsed(name, yes_or_no)
            return pl.Series(name, flags.values, pl.Boolean).gather(flags.codes)
        if dtype.is_numeric():
            numbers = self.rows.numbers(name, whole=dtype.is_integer())
            return pl.Series(name, numbers, nan_to_null=True).cast(dtype)
        texts = self.rows.optional(name)
        return pl.Series(name, texts.values, pl.String).gather(texts.codes)

    def _teaching_rows(self, given: pl.DataFrame) -> Bools:
        if "test" in self.rows:
            teaches = ~self.rows.parsed("test", yes_or_no).array(bool)
        else:
            teaches = given.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        for column in given:
            if column.dtype != pl.String:  # Empty text may be a value, such as no cover.
                self.rows.refuse(teaches & column.is_null().to_numpy(), column.name, "has no value")
        return np.asarray(teaches)

    def _events(self, task: Task, rules: Rules, given: pl.DataFrame, at: Ints) -> pl.DataFrame:
        """Some rows as the task would log them. What does not come back as it was is refused."""
        if not len(at):
            return pl.DataFrame(schema={"at": pl.Int64, MOVE: pl.Int64, **task.trial_columns})
        typed = given[at].with_columns(pl.col(pl.String).fill_null(""))
        typed = pl.DataFrame([_with_moves_names(column, rules) for column in typed])
        moves, trials = self._read_trials(task, rules, typed, at)
        logged = pl.DataFrame(dict(rules.columns(trials)))
        logged = logged.cast(pl.Schema(task.trial_columns))
        for column in typed:
            row = first_true(~_agree(column, logged[column.name]))
            if row is not None:
                message = f"the task reads {column[row]!r} as {logged[column.name][row]!r}"
                raise self.rows.fault(
                    at[row], column.name, f"{message}; the map's [codes] can translate it"
                )
        row = first_true((moves < 0) | (moves >= len(rules.interventions)))
        if row is not None:
            raise self.rows.fault(at[row], "", "this trial has a move that the task does not offer")
        return logged.with_columns(pl.Series("at", at), pl.Series(MOVE, moves, pl.Int64))

    def _read_trials(
        self, task: Task, rules: Rules, typed: pl.DataFrame, at: Ints
    ) -> tuple[Ints, Any]:
        """The task's own `read`, with any failure placed at the first row that causes it."""
        try:
            return rules.read(typed)
        except UnreadableError:
            raise
        except pl.exceptions.ColumnNotFoundError:
            unnamed = [name for name in task.trial_columns if name not in typed]
            if not unnamed:
                raise
            raise InputError(f"the map's [columns] should name {', '.join(unnamed)}") from None
        except Exception:
            for row in typed.select(pl.struct(pl.all()).arg_unique()).to_series():
                try:
                    rules.read(typed[row])
                except Exception as error:
                    cause = str(error).partition("\n")[0]
                    message = f"the task cannot read this trial: {cause}"
                    raise self.rows.fault(at[row], "", message) from None
            raise

    def _settings(
        self, task: Task, problem: str, episodes: Ints
    ) -> tuple[pl.DataFrame, Array | None]:
        """Some episodes' rows of the problems table, and their right answers if those are known."""
        types: dict[str, Any] = {"structure": pl.String, **task.problem_columns}
        given = self._given_columns(types)
        for column in given:
            codes = column.rank("dense").fill_null(0).to_numpy()
            same_throughout(self.rows, self.episodes, codes, column.name)
        sample = task.apparatus(self.given[problem], Draws(np.arange(SETS_TRIED)))
        usual = {name: _shared_value(values) for name, values in _logged_settings(sample).items()}
        table = pl.DataFrame({"at": episodes})
        as_usual = True
        for name, dtype in types.items():
            if name in given:
                column = given[name].gather(self.first[episodes])
                as_usual &= name not in usual or bool(column.eq_missing(usual[name]).all())
            elif usual.get(name) is None and name in sample.rules.rates:
                raise InputError(f"the map's [columns] should name {name}, since it varies")
            else:
                column = pl.Series(name, [usual.get(name)] * len(episodes), dtype, strict=False)
            table = table.with_columns(column)

        shape = len(episodes), len(sample.rules.questions)
        complete = all(table[name].null_count() == 0 for name in usual)
        if has(task, Restores) and complete:
            truth = task.restore(table.with_columns(problem=pl.lit(self.given[problem]))).truth
        else:
            truth = _shared_truth(sample) if as_usual else None
        return table, None if truth is None else np.broadcast_to(truth, shape)


def _logged_settings(apparatus: Apparatus) -> Mapping[str, Any]:
    return {**apparatus.true_rates, **apparatus.columns()}


def _shared_value(values: Any) -> Any:
    """The one value that every yoked set has, or None if they differ."""
    distinct = np.unique(values)
    return distinct.item() if len(distinct) == 1 else None


def _shared_truth(apparatus: Apparatus) -> Array | None:
    if apparatus.truth is None:
        return None
    distinct = np.unique(np.atleast_2d(apparatus.truth), axis=0)
    return distinct if len(distinct) == 1 else None


def _with_moves_names(column: pl.Series, rules: Rules) -> pl.Series:
    """Text that names a move, whatever its letter case, is spelt as the task spells it."""
    if column.dtype != pl.String:
        return column
    texts = [text for text in column.unique() if text not in rules.interventions]
    return column.replace(matches(list(rules.interventions), texts)) if texts else column


def _agree(given: pl.Series, logged: pl.Series) -> Bools:
    if given.dtype == pl.String:
        return (given.str.to_lowercase() == logged.fill_null("").str.to_lowercase()).to_numpy()
    return np.isclose(given.cast(pl.Float64), logged.cast(pl.Float64), rtol=1e-6, atol=0)


def _in_order(frames: list[pl.DataFrame], length: int) -> pl.DataFrame:
    """A row for each value of `at` from 0, which is empty where no frame has one."""
    places = pl.DataFrame({"at": np.arange(length)})
    rows = pl.concat(frames, how="diagonal_relaxed")
    return places.join(rows, "at", "left", maintain_order="left").drop("at")
