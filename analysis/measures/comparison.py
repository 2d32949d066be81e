"""How much better leaders did than those who followed or watched them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import PathLike

import polars as pl

from ...environments import TIE
from ...scenarios.spec.contrasts import Term, Test
from ...scenarios.storage.run import ConditionLog, open_run
from ...scenarios.storage.yoked_sets import with_leaders
from ..task_analysis import measure_of
from .answers import by_problem_name, counted_answers, phase_key, problem_names
from .estimator import estimates, sample_means, with_holm
from .measure import RESPONSE, Measure, by_subject, final_scores, last_answers
from .summaries import Means, across, in_order, means
from .terms import terms_of, unit_values

ADVANTAGE = "leader's advantage"
LEVELS = pl.selectors.starts_with("level")


def compare(
    run: str | PathLike[str], *, by_structure: bool = False, measure: str | None = None
) -> pl.DataFrame:
    """Each role's scores, and its leader's advantage on one `measure`.

    By default that is accuracy or, where people picked among listed graphs, `exact`.

    `difference` is positive where the leader did better. It is averaged over problems and paired
    by yoked set, with a 95% t interval (`low`, `high`), Cohen's d_z (`effect_size`), and `p_holm`,
    which is `p` adjusted for all the comparisons in the table. `no_learning` is the score that
    needs no learning, and `learned` says whether the role did clearly better than that.

    A task with no right answers gives instead the mean value of each question: a model's last one,
    or the mean of all a person's answers in a phase. In a task that asks no questions, the default
    is the first of the task's own measures. A problem's row covers every time that it was met.
    """
    run = open_run(run)
    chosen = measure_of(run, measure)
    if chosen.by_question:
        column = "value" if chosen.name == RESPONSE.name else chosen.name
        return across(run.conditions, partial(final_values, column=column))
    table = comparisons(run.conditions, chosen, by_structure=by_structure)
    return table.drop("score_low", "score_high")


def comparisons(
    conditions: Sequence[ConditionLog], measure: Measure, *, by_structure: bool = False
) -> pl.DataFrame:
    """The table of `compare`, with the interval of each score: `score_low` and `score_high`."""
    return with_holm(
        across(conditions, partial(_compared, measure=measure, by_problem=by_structure))
    )


def advantage_tests(condition: ConditionLog, number: int = 0, *, by_problem: bool) -> list[Test]:
    """The tests of the leader less each of its partners. `number` is the condition's."""
    leader, *partners = condition.roles
    problems: Sequence[str | None] = problem_names(condition) if by_problem else [None]
    return [
        Test(
            ADVANTAGE,
            {**condition.labels, "role": role, **({"problem": problem} if by_problem else {})},
            [Term(1, number, leader, problem), Term(-1, number, role, problem)],
            same_problems=not by_problem,
        )
        for problem in problems
        for role in partners
    ]


def by_role(
    condition: ConditionLog,
    scores_of: Callable[[ConditionLog], pl.DataFrame],
    tested: Sequence[pl.Expr],
    *,
    by_problem: bool = False,
    parts: Iterable[pl.DataFrame] | None = None,
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """Each role's means, and its leader's advantage on each of the `tested`, row for row.

    `scores_of` gives the scores of a part's episodes, unless `parts` has them already.
    """
    keys = ["problem", "role"] if by_problem else ["role"]
    if parts is None:
        parts = map(scores_of, condition.each_part())
    table, advantages = _gathered(condition, parts, tested, keys)
    if condition.shares_sets:
        sets = with_leaders(condition)
        _, advantages = _gathered(sets, map(scores_of, sets.each_part()), tested, keys)
    orders = {"problem": problem_names(condition), "role": list(condition.roles)}
    table = in_order(table, **{key: orders[key] for key in keys})
    rows = table.select(keys)
    return table, [rows.join(found, keys, "left", maintain_order="left") for found in advantages]


def _gathered(
    condition: ConditionLog,
    parts: Iterable[pl.DataFrame],
    tested: Sequence[pl.Expr],
    keys: Sequence[str],
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The means and the advantages for each value of the `keys`, from one pass over the parts."""
    by_problem = "problem" in keys
    tests = advantage_tests(condition, by_problem=by_problem)
    terms = terms_of([condition], tests)
    samples = [sample_means() for _ in tested]
    roles: Means | None = None
    for scores in parts:
        roles = roles or Means(keys, *scores.select(pl.col(pl.Float64)).columns)
        episodes = by_problem_name(condition, scores.lazy()) if by_problem else scores.lazy()
        roles.add(by_subject(episodes, *keys[:-1]))
        for value, sample in zip(tested, samples, strict=True) if tests else ():
            sample.add(unit_values(episodes.with_columns(value=value), terms))
    assert roles
    rows = [[test.labels[key] for key in keys] for test in tests]
    labels = pl.DataFrame(rows, dict.fromkeys(keys, pl.String), orient="row")
    found = (estimates(terms, sample.table(), people=condition.has_people) for sample in samples)
    return roles.table(), [labels.hstack(table) for table in found]


def mechanism(condition: ConditionLog, role: str) -> str | None:
    """`assumed` if the scenario gives a role another model or parameters than its leader's."""
    if role == condition.leader or condition.people:
        return None
    leader = condition.roles[condition.leader]
    partner = condition.roles[role]
    same = partner["model"] == leader["model"] and all(
        value == leader["params"].get(name) for name, value in partner["params"].items()
    )
    return "emergent" if same else "assumed"


def _compared(condition: ConditionLog, measure: Measure, by_problem: bool) -> pl.DataFrame:
    name = measure.name
    scores_of = partial(_episodes, measure=measure)
    table, (advantage,) = by_role(
        condition, scores_of, [pl.col(name) * measure.sign], by_problem=by_problem
    )
    levels = [c for c in table.select(LEVELS).columns if f"{c}_n" in table]
    best = pl.max_horizontal(pl.col(level) * measure.sign for level in levels) if levels else None
    better = [
        pl.col(column) * measure.sign > pl.col("best") + TIE
        for column in (name, f"{name}_low", f"{name}_high")
    ]
    table = table.with_columns(best=pl.lit(None, pl.Float64) if best is None else best)
    mechanisms = [mechanism(condition, role) for role in table["role"]]
    return table.select(
        *(["problem"] if by_problem else []),
        "role",
        pl.col(f"{name}_n").alias("n"),
        *(score for score in dict.fromkeys(["accuracy", "brier", name]) if score in table),
        (pl.col("best") * measure.sign).alias("no_learning"),
        pl.all_horizontal(better).alias("learned"),
        advantage.select(pairs=pl.when("paired").then("n")).to_series(),
        *advantage.select("difference", "low", "high", "effect_size", "p"),
        mechanism=pl.Series(mechanisms, dtype=pl.String),
        score_low=f"{name}_low",
        score_high=f"{name}_high",
    )


def _episodes(part: ConditionLog, measure: Measure) -> pl.DataFrame:
    """The usual scores, the measure, and its levels wherever it is defined."""
    keys = part.episode_keys
    if measure.rows is final_scores:
        episodes = final_scores(part)
    else:
        episodes = measure.rows(part).select(*keys, measure.name)
        if "truth" in part.scan("judgements").collect_schema():
            episodes = final_scores(part).join(
                episodes, keys, "full", coalesce=True, maintain_order="left_right"
            )
    if measure.no_learning:
        episodes = episodes.join(measure.no_learning(part), keys, "left", maintain_order="left")
    defined = pl.when(pl.col(measure.name).is_not_null()).then(LEVELS)
    return episodes.with_columns(defined).collect()


def final_values(condition: ConditionLog, column: str = "value") -> pl.DataFrame:
    """The mean of a column of the judgements for each question, when it was last put.

    People are asked the same thing many times, so theirs is the mean over those times in a phase.
    """
    by = ["role", "problem", *phase_key(condition), "question"]

    def subjects(part: ConditionLog) -> pl.LazyFrame:
        answers = counted_answers(part, last_answers).with_columns(value=column)
        return mean_by_set(part, answers, by) if part.has_people else answers

    return summary_of_values(means(condition, subjects, by, "value"), by)


def mean_by_set(part: ConditionLog, answers: pl.LazyFrame, by: Sequence[str]) -> pl.LazyFrame:
    """The mean `value` of each person's answers, in which several people in one role are one."""
    person = [key for key in part.episode_keys if key in ("subject", "member")]
    answers = by_problem_name(part, answers)
    people = answers.group_by(*person, *by, maintain_order=True).agg(pl.mean("value"))
    return people.group_by("subject", *by, maintain_order=True).agg(pl.mean("value"))


def summary_of_values(table: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    return table.select(*by, n="value_n", value="value", low="value_low", high="value_high")
