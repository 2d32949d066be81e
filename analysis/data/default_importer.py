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
from .answer_reader import AnswerReader, yes_or_no
from .coded import constant
from .importer import Importer, Reading, known_name
from .rows import MappedRows
from .values import match_spellings
from .yoking import check_constant_in_episode

MOVE = "move number"  # A column of the events that is only used to compare a follower's moves.
SAMPLE_SETS = 64  # Yoked sets to draw, to find which settings are the same for all.


class DefaultImporter(Importer):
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
                rows.text("problem"), "problem", lambda text: known_name(text, problems, "problem")
            )
        elif len(problems) == 1:
            names = constant(problems[0], len(rows))
        else:
            raise InputError("the map's [columns] should name problem, since the task has several")
        rows.set_column("problem", names)

    def read(self) -> Reading:
        task: Task = self.settings()
        trial_columns = self._mapped_columns(task.trial_columns)
        if not trial_columns.width:
            names = ", ".join(task.trial_columns)
            raise InputError(f"the map's [columns] should name the trial's columns: {names}")
        teaches = self._teaching_rows(trial_columns)
        answers = AnswerReader(self, task)
        self.rows.refuse(
            ~teaches & ~answers.asked, "", "has neither a trial nor a question; drop such rows"
        )
        events = []
        settings = []
        judgements = []
        with report_model_errors([type(task)]):
            for code, problem in enumerate(self.problem.values):
                in_problem = self.problem.codes == code
                rules = task.rules_of(problem)
                trial_rows = np.flatnonzero(in_problem & teaches)
                events.append(self._events(task, rules, trial_columns, trial_rows))
                episodes = np.flatnonzero(in_problem[self.first])
                table, truth = self._problem_settings(task, problem, episodes)
                settings.append(table)
                answered_rows = np.flatnonzero(in_problem & answers.answered)
                if truth is not None:
                    truth = truth[episodes.searchsorted(self.episodes.of_row[answered_rows])]
                judgements.append(answers.read(rules, answered_rows, truth))
        every_judgement = pl.concat(judgements)
        return Reading(
            task,
            _in_row_order(settings, len(self.first)),
            _in_row_order(events, len(self.rows)),
            answers.answered,
            lambda row_indices: every_judgement.filter(pl.col("at").is_in(row_indices.tolist())),
            teaches=teaches,
            asks_first="prediction" in self.rows,
            move_columns=[MOVE],
            repeats=[name for name in self.problem.values if name not in task.problems],
        )

    def _mapped_columns(self, types: Mapping[str, Any]) -> pl.DataFrame:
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

    def _teaching_rows(self, trial_columns: pl.DataFrame) -> Bools:
        """Which rows are trials, and do not only ask a question."""
        if "test" in self.rows:
            teaches = ~self.rows.parsed("test", yes_or_no).array(bool)
        else:
            has_a_value = pl.any_horizontal(pl.all().is_not_null())
            teaches = trial_columns.select(has_a_value).to_series().to_numpy()
        for column in trial_columns:
            if column.dtype != pl.String:  # Empty text may be a value, such as no cover.
                self.rows.refuse(teaches & column.is_null().to_numpy(), column.name, "has no value")
        return np.asarray(teaches)

    def _events(
        self, task: Task, rules: Rules, trial_columns: pl.DataFrame, row_indices: Ints
    ) -> pl.DataFrame:
        """Some rows as the task would log them. A value that the task would change is refused."""
        if not len(row_indices):
            return pl.DataFrame(schema={"at": pl.Int64, MOVE: pl.Int64, **task.trial_columns})
        file_trials = trial_columns[row_indices].with_columns(pl.col(pl.String).fill_null(""))
        file_trials = pl.DataFrame([_with_moves_respelt(column, rules) for column in file_trials])
        moves, trials = self._read_trials(task, rules, file_trials, row_indices)
        logged = pl.DataFrame(dict(rules.columns(trials)))
        logged = logged.cast(pl.Schema(task.trial_columns))
        for column in file_trials:
            row = first_true(~_agree(column, logged[column.name]))
            if row is not None:
                message = f"the task reads {column[row]!r} as {logged[column.name][row]!r}"
                raise self.rows.fault(
                    row_indices[row], column.name, f"{message}; the map's [codes] can translate it"
                )
        row = first_true((moves < 0) | (moves >= len(rules.interventions)))
        if row is not None:
            raise self.rows.fault(
                row_indices[row], "", "this trial has a move that the task does not offer"
            )
        return logged.with_columns(pl.Series("at", row_indices), pl.Series(MOVE, moves, pl.Int64))

    def _read_trials(
        self, task: Task, rules: Rules, file_trials: pl.DataFrame, row_indices: Ints
    ) -> tuple[Ints, Any]:
        """The task's own `read`, with any failure placed at the first row that causes it."""
        try:
            return rules.read(file_trials)
        except UnreadableError:
            raise
        except pl.exceptions.ColumnNotFoundError:
            unnamed = [name for name in task.trial_columns if name not in file_trials]
            if not unnamed:
                raise
            raise InputError(f"the map's [columns] should name {', '.join(unnamed)}") from None
        except Exception:
            distinct_rows = file_trials.select(pl.struct(pl.all()).arg_unique()).to_series()
            for row in distinct_rows:
                try:
                    rules.read(file_trials[row])
                except Exception as error:
                    cause = str(error).partition("\n")[0]
                    message = f"the task cannot read this trial: {cause}"
                    raise self.rows.fault(row_indices[row], "", message) from None
            raise

    def _problem_settings(
        self, task: Task, problem: str, episodes: Ints
    ) -> tuple[pl.DataFrame, Array | None]:
        """Some episodes' rows of the problems table, and their right answers if those are known.

        A setting that the map does not name has the value that the task gives every yoked set.
        """
        types: dict[str, Any] = {"structure": pl.String, **task.problem_columns}
        mapped = self._mapped_columns(types)
        for column in mapped:
            codes = column.rank("dense").fill_null(0).to_numpy()
            check_constant_in_episode(self.rows, self.episodes, codes, column.name)
        sample = task.apparatus(self.given[problem], Draws(np.arange(SAMPLE_SETS)))
        shared = {name: _shared_value(values) for name, values in _logged_settings(sample).items()}
        table = pl.DataFrame({"at": episodes})
        agrees_with_task = True
        for name, dtype in types.items():
            if name in mapped:
                column = mapped[name].gather(self.first[episodes])
                if name in shared and not column.eq_missing(shared[name]).all():
                    agrees_with_task = False
            elif shared.get(name) is None and name in sample.rules.rates:
                raise InputError(f"the map's [columns] should name {name}, since it varies")
            else:
                column = pl.Series(name, [shared.get(name)] * len(episodes), dtype, strict=False)
            table = table.with_columns(column)

        shape = len(episodes), len(sample.rules.questions)
        has_every_setting = all(table[name].null_count() == 0 for name in shared)
        truth = None
        if has(task, Restores) and has_every_setting:
            truth = task.restore(table.with_columns(problem=pl.lit(self.given[problem]))).truth
        elif agrees_with_task:
            truth = _shared_truth(sample)
        return table, None if truth is None else np.broadcast_to(truth, shape)


def _logged_settings(apparatus: Apparatus) -> Mapping[str, Any]:
    return {**apparatus.true_rates, **apparatus.columns()}


def _shared_value(values: Any) -> Any:
    """The one value that every yoked set has, or None if they differ."""
    distinct = np.unique(values)
    return distinct.item() if len(distinct) == 1 else None


def _shared_truth(apparatus: Apparatus) -> Array | None:
    """The right answers, if the apparatus has any and they are the same for every yoked set."""
    if apparatus.truth is None:
        return None
    distinct = np.unique(np.atleast_2d(apparatus.truth), axis=0)
    return distinct if len(distinct) == 1 else None


def _with_moves_respelt(column: pl.Series, rules: Rules) -> pl.Series:
    """Text that names a move, whatever its letter case, is spelt as the task spells it."""
    if column.dtype != pl.String:
        return column
    texts = [text for text in column.unique() if text not in rules.interventions]
    return column.replace(match_spellings(list(rules.interventions), texts)) if texts else column


def _agree(given: pl.Series, logged: pl.Series) -> Bools:
    """Where a file's values are those that the task logs, apart from letter case and rounding."""
    if given.dtype == pl.String:
        return (given.str.to_lowercase() == logged.fill_null("").str.to_lowercase()).to_numpy()
    return np.isclose(given.cast(pl.Float64), logged.cast(pl.Float64), rtol=1e-6, atol=0)


def _in_row_order(frames: list[pl.DataFrame], length: int) -> pl.DataFrame:
    """A row for each value of `at` from 0, which is empty where no frame has one."""
    places = pl.DataFrame({"at": np.arange(length)})
    rows = pl.concat(frames, how="diagonal_relaxed")
    return places.join(rows, "at", "left", maintain_order="left").drop("at")
