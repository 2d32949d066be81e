"""From the terms of some tests to one value for each person or yoked set.

A sample is a set of terms that the same yoked sets or people give. Each such unit has one value:
the signed sum of those terms.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import polars as pl

from ...scenarios.spec.contrasts import Term, Test
from ...scenarios.spec.term_names import MEETING
from ...scenarios.storage.run import ConditionLog
from ...scenarios.storage.yoked_sets import numbered_by_set
from .answers import by_problem_name, every_answer, phase_key
from .estimator import SAMPLE, zero_if_tiny

LEVEL = "level of "  # Before a covariate's name, for the column that has its level as text.
TEXT_COLUMNS = ("role", "problem", "question", "phase", MEETING)
INTEGER_COLUMNS = ("test", "term", "sign", "condition", "first", "last")


def terms_of(conditions: Sequence[ConditionLog], tests: Sequence[Test]) -> pl.DataFrame:
    """A row for each term, with the numbers of its `test` and its `sample`, and its `population`.

    Conditions are one population if they have yoked sets in common.
    """
    table = _term_table(tests)
    populations = _populations(conditions)
    units = _units_of_terms(conditions, table)

    def share_units(test_number: int, term_a: int, term_b: int) -> bool:
        terms = tests[test_number].terms
        condition_a = terms[term_a].condition
        condition_b = terms[term_b].condition
        if populations[condition_a] != populations[condition_b]:
            return False
        if not conditions[condition_a].has_people:
            return True
        return not units[test_number, term_a].isdisjoint(units[test_number, term_b])

    samples = []
    for number, test in enumerate(tests):
        samples += _connected_components(len(test.terms), partial(share_units, number))
    term_populations = [populations[condition] for condition in table["condition"]]
    return table.with_columns(
        sample=pl.Series(samples, dtype=pl.Int64),
        population=pl.Series(term_populations, dtype=pl.Int64),
    ).sort(SAMPLE, maintain_order=True)


def _connected_components(count: int, are_linked: Callable[[int, int], bool]) -> list[int]:
    """For each of `count` items, the lowest item to which a chain of links joins it."""
    components = list(range(count))
    for item_a, item_b in combinations(range(count), 2):
        if are_linked(item_a, item_b):
            lower, higher = sorted([components[item_a], components[item_b]])
            components = [lower if component == higher else component for component in components]
    return components


def unit_values(values: pl.LazyFrame, terms: pl.DataFrame) -> pl.LazyFrame:
    """Each `subject`'s `value` in each sample. It is null for one who lacks a term.

    `values` has a `value` for each episode, or for each answer that counts. If the terms are on
    the `same_problems`, they are summed on each problem that has them all, and then averaged.
    """
    rows = matching(values, terms.with_columns(terms=pl.len().over(SAMPLE)))
    member_key = ["member"] if "member" in values.collect_schema() else []
    if terms["first"].count() or terms["last"].count():
        rows = _first_or_last(rows, ["test", "term", "subject", *member_key])
    problem_key = ["problem"] if terms["same_problems"].all() else []
    sum_keys = [*SAMPLE, "subject", *problem_key]
    term_keys = [*sum_keys, "term", "sign", "terms"]
    if member_key:  # Several people in one role count as one, however many answers each gave.
        rows = rows.group_by(*term_keys, *member_key, maintain_order=True).agg(pl.mean("value"))
    if member_key or not problem_key:  # Otherwise each term has one row already.
        rows = rows.group_by(term_keys, maintain_order=True).agg(pl.mean("value"))
    signed_sum = (pl.col("value") * pl.col("sign")).sum()
    has_every_term = pl.count("value") == pl.first("terms")
    sums = rows.group_by(sum_keys, maintain_order=True).agg(signed_sum, complete=has_every_term)
    sums = sums.with_columns(value=pl.when("complete").then("value"))
    units = sums.group_by(*SAMPLE, "subject", maintain_order=True).agg(pl.mean("value"))
    return units.with_columns(zero_if_tiny("value"))


def matching(rows: pl.LazyFrame, terms: pl.DataFrame) -> pl.LazyFrame:
    """Each row joined to every term that stands for it. A term's null matches any value."""
    level_columns = [name for name in terms.columns if name.startswith(LEVEL)]
    keys = ["condition", *TEXT_COLUMNS, *level_columns]
    named_keys = [key for key in keys if key in rows.collect_schema() and terms[key].count()]
    # A key that every term names can be joined on. The others are filtered afterwards.
    join_keys = [key for key in named_keys if not terms[key].has_nulls()]
    filter_columns = {key: f"wanted {key}" for key in named_keys if key not in join_keys}
    wanted = terms.drop(set(keys) - set(named_keys)).rename(filter_columns)
    joined = rows.join(wanted.lazy(), join_keys, maintain_order="left_right")
    for key, column in filter_columns.items():
        joined = joined.filter(pl.col(column).is_null() | (pl.col(key) == pl.col(column)))
    return joined


def covariates_in(terms: pl.DataFrame) -> list[str]:
    """The covariates whose levels some of the terms name."""
    filled_columns = (column.name for column in terms if column.count())
    return [name.removeprefix(LEVEL) for name in filled_columns if name.startswith(LEVEL)]


def placed(
    part: ConditionLog, number: int, rows: pl.LazyFrame, covariates: Sequence[str]
) -> pl.LazyFrame:
    """Some rows of the condition with this `number`, with the columns that `matching` needs.

    Those are the condition, the covariates' levels, and which meeting of a problem it is.
    """
    for covariate in covariates:
        table = "subjects" if covariate in part.covariates else "problems"
        keys = part.episode_keys[:-1] if table == "subjects" else part.episode_keys
        levels = part.scan(table).select(*keys, level_text(covariate).alias(LEVEL + covariate))
        rows = rows.join(levels.unique(keys, keep="first"), keys, maintain_order="left")
    rows = rows.with_columns(pl.col("problem").alias(MEETING), condition=pl.lit(number, pl.Int64))
    return numbered_by_set(part, rows)


def level_text(covariate: str) -> pl.Expr:
    """A covariate as a term spells it, in which the number 2.0 is 2."""
    return pl.selectors.by_name(covariate).cast(pl.String).str.replace(r"^(-?\d+)\.0$", "${1}")


def _term_table(tests: Sequence[Test]) -> pl.DataFrame:
    rows = [
        _term_row(test_number, test, term_number, term)
        for test_number, test in enumerate(tests)
        for term_number, term in enumerate(test.terms)
    ]
    schema: dict[str, Any] = dict.fromkeys(INTEGER_COLUMNS, pl.Int64)
    schema["same_problems"] = pl.Boolean
    schema |= dict.fromkeys(TEXT_COLUMNS, pl.String)
    schema |= {key: pl.String for row in rows for key in row if key.startswith(LEVEL)}
    return pl.DataFrame(rows, schema)


def _term_row(test_number: int, test: Test, term_number: int, term: Term) -> dict[str, Any]:
    return {
        "test": test_number,
        "term": term_number,
        "first": test.first,
        "last": test.last,
        "same_problems": test.same_problems,
        **{key: getattr(term, key) for key in ("sign", "condition", *TEXT_COLUMNS)},
        **{LEVEL + covariate: level for covariate, level in term.levels},
    }


def _populations(conditions: Sequence[ConditionLog]) -> list[int]:
    """For each condition, the number of the first that may have the same yoked sets."""
    first_by_source: dict[Any, int] = {}
    populations = []
    for number, condition in enumerate(conditions):
        source = "shared" if condition.shares_sets else condition.record.get("follows", number)
        populations.append(first_by_source.setdefault(source, number))
    return populations


def _units_of_terms(
    conditions: Sequence[ConditionLog], terms: pl.DataFrame
) -> dict[tuple[int, int], set[int]]:
    """By test and term, the people or yoked sets who met its problem or answered its question."""
    units: dict[tuple[int, int], set[int]] = defaultdict(set)
    batches = terms.group_by("condition", pl.col("question").is_not_null())
    for (number, by_question), batch in batches:
        condition = conditions[number]
        if not condition.has_people:
            continue
        rows = condition.scan("problems").select(condition.episode_keys)
        if by_question:
            answer_keys = [*condition.episode_keys, "question", *phase_key(condition)]
            rows = every_answer(condition).select(answer_keys)
        rows = placed(condition, number, rows, covariates_in(batch))
        rows = by_problem_name(condition, rows)
        subjects_by_term = (
            matching(rows, batch).group_by("test", "term").agg(pl.col("subject").unique())
        )
        for test, term, subjects in subjects_by_term.collect().iter_rows():
            units[test, term].update(subjects)
    return units


def _first_or_last(rows: pl.LazyFrame, person_keys: Sequence[str]) -> pl.LazyFrame:
    """Only each person's `first` or `last` so many values, where a term gives such a number."""
    time_keys = [key for key in ("order", "answer_order") if key in rows.collect_schema()]
    rows = rows.drop_nulls("value").sort(time_keys, maintain_order=True)
    values_before = pl.int_range(pl.len()).over(person_keys)
    values_after = pl.len().over(person_keys) - values_before - 1
    among_first = (values_before < pl.col("first")).fill_null(True)
    among_last = (values_after < pl.col("last")).fill_null(True)
    return rows.filter(among_first & among_last)
