"""How much better leaders did than those who followed or watched them."""

from collections.abc import Iterable, Sequence
from os import PathLike

import polars as pl

from ...environments import TIE
from ...scenarios.spec.contrasts import Term, Test
from ...scenarios.storage.run import ConditionLog, open_run
from ..task_analysis import measure_of
from .estimator import estimates, sample_means, terms_of, unit_values, with_holm
from .measure import Measure, by_subject, final_scores
from .summaries import Means, across, in_order, means

ADVANTAGE = "leader's advantage"
LEVELS = pl.selectors.starts_with("level")


def compare(
    run: str | PathLike[str], *, by_structure: bool = False, measure: str | None = None
) -> pl.DataFrame:
    """Each role's scores, and its leader's advantage on one `measure`, by default accuracy.

    `difference` is positive where the leader did better. It is averaged over problems and paired
    by yoked set, with a 95% t interval (`low`, `high`), Cohen's d_z (`effect_size`), and `p_holm`,
    which is `p` adjusted for all the comparisons in the table. `no_learning` is the score that
    needs no learning, and `learned` says whether the role did clearly better than that.

    A task with no right answers gives instead the mean final value of each question. In
    a task that asks no questions, the default is the first of the task's own measures.
    """
    run = open_run(run)
    chosen = measure_of(run, measure)
    if chosen.by_question:
        return across(run.conditions, final_values)
    table = comparisons(run.conditions, chosen, by_structure=by_structure)
    return table.drop("score_low", "score_high")


def comparisons(
    conditions: Sequence[ConditionLog], measure: Measure, *, by_structure: bool = False
) -> pl.DataFrame:
    """The same, with the interval of each role's score: `score_low` and `score_high`."""
    return with_holm(across(conditions, lambda own: _compared(own, measure, by_structure)))


def advantage_tests(condition: ConditionLog, number: int = 0, *, by_problem: bool) -> list[Test]:
    """Of the leader less each of its partners. `number` is the condition's."""
    leader, *partners = condition.roles
    problems: Sequence[str | None] = condition.problem_names if by_problem else [None]
    return [
        Test(
            ADVANTAGE,
            {**condition.labels, "role": role, **({"problem": problem} if by_problem else {})},
            [Term(1, number, leader, problem), Term(-1, number, role, problem)],
        )
        for problem in problems
        for role in partners
    ]


def by_role(
    condition: ConditionLog,
    parts: Iterable[pl.DataFrame],
    tested: Sequence[pl.Expr],
    by: Sequence[str] = (),
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """Each role's means, and its leader's advantage on each of the `tested`, row for row.

    Each part has scores for some episodes. `by` is empty, or names the column `problem`.
    """
    keys, tests = [*by, "role"], advantage_tests(condition, by_problem=bool(by))
    terms, samples = terms_of([condition], tests), [sample_means() for _ in tested]
    roles: Means | None = None
    for episodes in parts:
        roles = roles or Means(keys, *episodes.select(pl.col(pl.Float64)).columns)
        roles.add(by_subject(episodes.lazy(), *by))
        for value, own in zip(tested, samples, strict=True) if tests else ():
            own.add(unit_values(episodes.lazy().with_columns(value=value), terms))
    assert roles
    orders = dict.fromkeys(by, condition.problem_names)
    table = in_order(roles.table(), **orders, role=list(condition.roles))
    rows = [[test.labels[key] for key in keys] for test in tests]
    labels = pl.DataFrame(rows, dict.fromkeys(keys, pl.String), orient="row")
    advantages = []
    for own in samples:
        found = labels.hstack(estimates(terms, own.table(), people=condition.has_people))
        advantages.append(table.select(keys).join(found, keys, "left", maintain_order="left"))
    return table, advantages


def mechanism(condition: ConditionLog, role: str) -> str | None:
    """`assumed` if the scenario gives a role another model or parameters than its leader's."""
    leader, own = condition.roles[condition.leader], condition.roles[role]
    if role == condition.leader or condition.people:
        return None
    same = own["model"] == leader["model"] and all(
        value == leader["params"].get(name) for name, value in own["params"].items()
    )
    return "emergent" if same else "assumed"


def _compared(condition: ConditionLog, measure: Measure, by_structure: bool) -> pl.DataFrame:
    name, by = measure.name, ["problem"] if by_structure else []
    parts = (_episodes(part, measure) for part in condition.each_part())
    table, (advantage,) = by_role(condition, parts, [pl.col(name) * measure.sign], by)
    levels = [c for c in table.select(LEVELS).columns if f"{c}_n" in table]
    best = pl.max_horizontal(pl.col(level) * measure.sign for level in levels) if levels else None
    better = [
        pl.col(own) * measure.sign > pl.col("best") + TIE
        for own in (name, f"{name}_low", f"{name}_high")
    ]
    table = table.with_columns(best=pl.lit(None, pl.Float64) if best is None else best)
    mechanisms = [mechanism(condition, role) for role in table["role"]]
    return table.select(
        *by,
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


def final_values(condition: ConditionLog) -> pl.DataFrame:
    """The mean value of each question when it was last put.

    People are asked the same thing many times, so theirs is the mean over those times in a phase.
    """
    by = ["role", "problem", *phase_key(condition), "question"]

    def last(part: ConditionLog) -> pl.LazyFrame:
        if condition.people:
            each = part.scan("judgements").group_by("subject", *by, maintain_order=True)
            return each.agg(pl.mean("value"))
        return part.scan("judgements").unique(["subject", *by], keep="last", maintain_order=True)

    return summary_of_values(means(condition, last, by, "value"), by)


def phase_key(condition: ConditionLog) -> list[str]:
    """The column of the judgements that names their phase, if they have one."""
    return ["phase_name"] if "phase_name" in condition.scan("judgements").collect_schema() else []


def summary_of_values(table: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    table = table.select(*by, n="value_n", value="value", low="value_low", high="value_high")
    return table.rename({"phase_name": "phase"}, strict=False)
