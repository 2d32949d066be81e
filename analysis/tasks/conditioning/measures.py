"""The measures of a conditioning run: predictions, effects, beliefs over trials, and error."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import polars as pl

from ....environments import InputError
from ....environments.abilities import TRUE_VALUE
from ....environments.conditioning import Conditioning
from ....environments.support.names import join_names
from ....scenarios.storage.run import ConditionLog, open_run
from ...measures.contrasts import contrast_results
from ...measures.effects import effect_tests
from ...measures.measure import RESPONSE, last_answers
from ...measures.summaries import in_order, means, with_labels

SMALLEST_EFFECT = 0.01  # On the outcome's scale. A deterministic model has no interval to judge by.
MOST_POINTS = 200  # Trials in a curve.


def effect_sizes(run: str | PathLike[str]) -> pl.DataFrame:
    """The size of each of the task's `effects` in each group, with a 95% interval.

    The tests are those of `contrast`, and an effect with several has the size of the smallest.
    It is `present` if each of them has an interval above zero and, unless people's responses have
    units of their own, reaches 0.01. If a model skipped a design that an effect needs, the size is
    null and a `note` says why.
    """
    run = open_run(run)
    if not task_of(run.conditions[0]).effects:
        raise InputError("the scenario names no effects; add a [task.effects] table")
    named_tests = effect_tests(run)
    if not named_tests:
        raise InputError("no group could take the designs of any effect")
    effects, tests = zip(*named_tests, strict=True)
    table = contrast_results(run, tests)
    keys = [*table.columns[1 : table.columns.index("measure")], "effect"]
    # One subject is enough only where every subject would say the same.
    deterministic = [_answers_exactly(run.conditions[test.terms[0].condition]) for test in tests]
    above_zero = (pl.col("low") > 0).fill_null(pl.Series(deterministic))
    in_any_units = run.scale is not None and not run.scale["stated"]
    smallest_effect = 0 if in_any_units else SMALLEST_EFFECT
    clear = (above_zero & (pl.col("difference") >= smallest_effect)).fill_null(False)
    table = table.with_columns(effect=pl.Series(effects), size="difference", clear=clear)
    by_effect = table.group_by(map(pl.selectors.by_name, keys), maintain_order=True)
    smallest = pl.col("n", "size", "low", "high").sort_by("size", maintain_order=True).first()
    table = by_effect.agg(smallest, present=pl.col("clear").all())
    if not any(condition.skipped for condition in run.conditions):
        return table
    notes = pl.concat(
        with_labels(_notes(condition), condition.labels) for condition in run.conditions
    )
    table = notes.join(table, keys, "left", nulls_equal=True, maintain_order="left")
    table = table.with_columns(pl.col("present").fill_null(False))
    return table.select(pl.exclude("note"), "note")


def _notes(condition: ConditionLog) -> pl.DataFrame:
    """Each effect, with the reason if the model could not take one of its designs."""
    rows = []
    for effect, parts in task_of(condition).effect_terms().items():
        reasons = (condition.skipped.get(problem) for terms in parts for _, problem, _ in terms)
        rows.append((effect, next(filter(None, reasons), None)))
    return pl.DataFrame(rows, {"effect": pl.String, "note": pl.String}, orient="row")


def _answers_exactly(condition: ConditionLog) -> bool:
    return not (condition.people or condition.roles["passive"]["params"].get("response_noise"))


def task_of(condition: ConditionLog) -> Conditioning:
    if not isinstance(condition.task, Conditioning):
        raise InputError(f"this is a run of the {condition.task.kind} task, not of conditioning")
    return condition.task


def probed_answers(part: ConditionLog) -> pl.LazyFrame:
    """Each subject's answer to each question that a design puts, when it is last put."""
    task = task_of(part)
    keys = ["problem", "question"]
    asked = [(problem, *last) for problem in task.problems for last in task.asked(problem).items()]
    last = pl.LazyFrame(asked, [*keys, "last"], orient="row")
    answers = part.scan("judgements").join(last, keys, maintain_order="left")
    return last_answers(part, answers.filter(pl.col("trial") <= pl.col("last")))


MEASURES = [replace(RESPONSE, rows=probed_answers)]


def predictions(condition: ConditionLog) -> pl.DataFrame:
    """The mean probed answer, and for a choice among outcomes the share who named each."""
    chosen = ["chosen"] if task_of(condition).separate else []
    table = means(condition, probed_answers, ["problem", "question"], "value", *chosen)
    return _with_plain_names(table, "value").select(
        "problem", "question", "n", "value", "low", "high", *chosen
    )


def squared_errors(part: ConditionLog) -> pl.LazyFrame:
    """Each subject's mean squared gap between its probed predictions and their true values."""
    keys = ["subject", "problem"]
    squared = (pl.col("value") - pl.col(TRUE_VALUE)) ** 2
    return probed_answers(part).group_by(keys).agg(error=squared.mean()).sort(keys)


def world_errors(condition: ConditionLog) -> pl.DataFrame:
    """For each design, the mean of the subjects' `squared_errors` with its interval."""
    table = _with_plain_names(means(condition, squared_errors, ["problem"], "error"), "error")
    table = table.select("problem", "n", "error", "low", "high").drop_nulls("error")
    return in_order(table, problem=task_of(condition).problems)


def beliefs(condition: ConditionLog, problem: str, cues: Sequence[str]) -> pl.DataFrame:
    """The mean of what is believed about some cues, by `kind`, `series` and trial."""
    trials = task_of(condition).parsed[problem].trials
    drawn_trials = np.unique(np.linspace(0, trials, MOST_POINTS).round().astype(int)).tolist()
    series = [
        name
        for cue in cues
        for name in (cue, *task_of(condition).rules[problem].for_each_outcome(cue))
    ]

    def rows(part: ConditionLog) -> pl.LazyFrame:
        drawn = part.scan("beliefs").filter(pl.col("trial").is_in(drawn_trials), problem=problem)
        return drawn.select("quantity", "trial", "value")

    table = means(condition, rows, ["quantity", "trial"], "value")
    words = pl.col("quantity").str.splitn(" ", 2).struct.rename_fields(["kind", "series"])
    table = table.with_columns(words.struct.unnest()).filter(pl.col("series").is_in(series))
    return table.sort("trial", maintain_order=True)


def steps(condition: ConditionLog, problem: str) -> pl.DataFrame:
    """The first subject's value and prediction error at each step of each trial, if any."""
    rows = next(condition.each_part()).scan("beliefs").filter(subject=1, problem=problem)
    words = pl.col("quantity").str.extract_groups(r"^step_(?<kind>value|error) (?<step>\d+)")
    rows = rows.filter(pl.col("trial") > 0).select("trial", "value", words.struct.unnest())
    rows = rows.drop_nulls().with_columns(pl.col("step").cast(pl.Int64))
    # Of separate outcomes, the first.
    return rows.unique(["trial", "kind", "step"], keep="first", maintain_order=True).collect()


def joint_posterior(condition: ConditionLog, problem: str) -> pl.DataFrame:
    """The first subject's Gaussian over the first two cues' weights, after each phase.

    It has no rows if the model keeps no covariance. Of separate outcomes, it is for the first.
    """
    task = task_of(condition)
    design = task.parsed[problem]
    rules = task.rules[problem]
    first_cue, second_cue = rules.cues[:2]
    quantities = {
        "x": f"weight {first_cue}",
        "y": f"weight {second_cue}",
        "xx": f"variance {first_cue}",
        "yy": f"variance {second_cue}",
        "xy": f"covariance {join_names([first_cue, second_cue])}",
    }

    def value_of(quantity: str) -> pl.Expr:
        names = [quantity, rules.for_each_outcome(quantity)[0]]
        return pl.col("value").filter(pl.col("quantity").is_in(names)).first()

    first_subject = next(condition.each_part()).scan("beliefs").filter(subject=1, problem=problem)
    rows = first_subject.filter(pl.col("trial").is_in(design.ends), pl.col("trial") > 0).collect()
    columns = {column: value_of(quantity) for column, quantity in quantities.items()}
    table = rows.group_by("trial").agg(**columns)
    phases = [design.ends.index(trial) + 1 for trial in table["trial"]]
    return table.with_columns(phase=pl.Series(phases, dtype=pl.Int64)).drop_nulls().sort("trial")


def _with_plain_names(table: pl.DataFrame, column: str) -> pl.DataFrame:
    """The table with a column's count and interval called simply `n`, `low` and `high`."""
    return table.rename({f"{column}_{name}": name for name in ("n", "low", "high")})
