"""Refusing what a task declares wrongly, before any work is done."""

import polars as pl

from ...environments import InputError, Task, tasks
from ...environments.catalogue import declared_analysis
from ...environments.responses import NoResponse
from ...environments.support.errors import at, unknown
from ..engine.model_errors import report_model_errors
from ..storage.schema import KEY_COLUMNS, schema

STANDARD_MEASURES = ("accuracy", "brier", "exact", "response", "rt")
RESULT_COLUMNS = (
    *("n", "value", "no_learning", "learned", "pairs", "difference", "low", "high"),
    *("effect_size", "p", "p_holm", "mechanism", "best", "question"),
)


def check_declarations(task: Task) -> None:
    """Check that the parts of a user's task agree with each other."""
    if task.kind in tasks():
        return
    with at(f"task.kind: {task.kind}"), report_model_errors([type(task)]):
        if not task.problems:
            raise InputError("has no problems")
        _check_questions(task)
        _check_column_names(task)
        _check_means(task)


def check_measure_name(name: str | None, task: Task) -> None:
    if name is None or name in STANDARD_MEASURES:
        return
    analysis = declared_analysis(type(task))
    declared = [measure.name for measure in analysis.measures] if analysis else []
    if name not in declared:
        raise InputError(f"measure: {unknown('measure', name, [*STANDARD_MEASURES, *declared])}")


def _check_questions(task: Task) -> None:
    for problem in task.problems:
        questions = task.rules_of(problem).questions
        if questions and task.response is NoResponse:
            raise InputError("must define response, since its rules have questions")
        if not questions and task.response is not NoResponse:
            raise InputError("has a response, so its rules must define questions")


def _check_column_names(task: Task) -> None:
    for name in [*task.trial_columns, *task.problem_columns]:
        if name in KEY_COLUMNS:
            raise InputError(f"the log has a column {name!r} of its own; choose another name")


def _check_means(task: Task) -> None:
    analysis = declared_analysis(type(task))
    if analysis is None:
        return
    if isinstance(analysis, type) or not hasattr(analysis, "means"):
        raise InputError("analysis should be made as in Analysis(measures=[...])")
    names_in_use = {*STANDARD_MEASURES, *RESULT_COLUMNS, *KEY_COLUMNS}
    for mean in analysis.means:
        with at(f"the measure {mean.name!r}"):
            if (
                mean.name in names_in_use
                or mean.name.startswith("level")
                or not mean.name.isidentifier()
            ):
                raise InputError("needs another name, of letters, digits and _")
            names_in_use.add(mean.name)
            if mean.table not in ("events", "judgements", "problems"):
                raise unknown("table", mean.table, ["events", "judgements", "problems"])
            columns = schema(mean.table, task, {}, {})
            if mean.column not in columns:
                raise unknown(f"column of {mean.table}", mean.column, columns)
            if columns[mean.column] == pl.String:
                raise InputError(f"the column {mean.column!r} holds text, which has no mean")
