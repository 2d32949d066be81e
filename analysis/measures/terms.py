"""From the terms of some tests to one value for each person or yoked set.

A sample is a set of terms that the same yoked sets or people give. Each such unit has one value:
the signed sum of those terms.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import polars as pl

from ...scenarios.spec.contrasts import Term, Test
from ...scenarios.spec.term_names import MEETING
from ...scenarios.storage.run import ConditionLog
from ...scenarios.storage.yoked_sets import numbered_by_set
from .answers import by_problem_name, every_answer, phase_key
from .estimator import SAMPLE, snapped

LEVEL = "level of "  # Before a covariate's name, for the column that has its level as text.
TEXTS = ("role", "problem", "question", "phase", MEETING)
WHOLE_NUMBERS = ("test", "term", "sign", "condition", "first", "last")


def terms_of(conditions: Sequence[ConditionLog], tests: Sequence[Test]) -> pl.DataFrame:
    """A row for each term, with the numbers of its `test` and its `sample`, and its `population`.

    Conditions are one population if they have yoked sets in common.
    """
    table = _term_table(tests)
    populations = _populations(conditions)
    units = _units_of_terms(conditions, table)

    def together(test: int, one: int, other: int) -> bool:
        first, second = (tests[test].terms[place].condition for place in (one, other))
        if populations[first] != populations[second]:
            return False
        if not conditions[first].has_people:
            return True
        return not units[test, one].isdisjoint(units[test, other])

    samples = []
    for number, test in enumerate(tests):
        sample = list(range(len(test.terms)))
        for one, other in combinations(range(len(sample)), 2):
            if together(number, one, other):
                kept, merged = sorted([sample[one], sample[other]])
                sample = [kept if label == merged else label for label in sample]
        samples += sample
    return table.with_columns(
        sample=pl.Series(samples, dtype=pl.Int64),
        population=pl.Series([populations[n] for n in table["condition"]], dtype=pl.Int64),
    ).sort(SAMPLE, maintain_order=True)


def unit_values(values: pl.LazyFrame, terms: pl.DataFrame) -> pl.LazyFrame:
    """Each `subject`'s `value` in each sample. It is null for one who lacks a term.

    `values` has a `value` for each episode, or for each answer that counts.
    """
    rows = matching(values, terms.with_columns(terms=pl.len().over(SAMPLE)))
    person = ["member"] if "member" in values.collect_schema() else []
    if terms["first"].count() or terms["last"].count():
        rows = _first_or_last(rows, ["test", "term", "subject", *person])
    within = ["problem"] if terms["same_problems"].all() else []
    unit = [*SAMPLE, "subject", *within]
    term = [*unit, "term", "sign", "terms"]
    if person:  # Several people in one role count as one, however many answers each gave.
        rows = rows.group_by(*term, *person, maintain_order=True).agg(pl.mean("value"))
    if person or not within:
        rows = rows.group_by(term, maintain_order=True).agg(pl.mean("value"))
    sums = rows.group_by(unit, maintain_order=True).agg(
        (pl.col("value") * pl.col("sign")).sum(), whole=pl.count("value") == pl.first("terms")
    )
    sums = sums.with_columns(value=pl.when("whole").then("value"))
    units = sums.group_by(*SAMPLE, "subject", maintain_order=True).agg(pl.mean("value"))
    return units.with_columns(snapped("value"))


def matching(rows: pl.LazyFrame, terms: pl.DataFrame) -> pl.LazyFrame:
    """Each row beside every term that stands for it."""
    places = ["condition", *TEXTS, *(name for name in terms.columns if name.startswith(LEVEL))]
    known = [key for key in places if key in rows.collect_schema() and terms[key].count()]
    always = [key for key in known if not terms[key].has_nulls()]
    sometimes = {key: f"wanted {key}" for key in known if key not in always}
    wanted = terms.drop(set(places) - set(known)).rename(sometimes)
    joined = rows.join(wanted.lazy(), always, maintain_order="left_right")
    for key, column in sometimes.items():
        joined = joined.filter(pl.col(column).is_null() | (pl.col(key) == pl.col(column)))
    return joined


def covariates_in(terms: pl.DataFrame) -> list[str]:
    """Those whose levels some of the terms name."""
    named = (column.name for column in terms if column.count())
    return [name.removeprefix(LEVEL) for name in named if name.startswith(LEVEL)]


def placed(
    part: ConditionLog, number: int, rows: pl.LazyFrame, covariates: Sequence[str]
) -> pl.LazyFrame:
    """Rows of the condition with a `number`, with all that `matching` tells them apart by."""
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
        _term_row(number, test, place, term)
        for number, test in enumerate(tests)
        for place, term in enumerate(test.terms)
    ]
    schema: dict[str, Any] = dict.fromkeys(WHOLE_NUMBERS, pl.Int64)
    schema["same_problems"] = pl.Boolean
    schema |= dict.fromkeys(TEXTS, pl.String)
    schema |= {key: pl.String for row in rows for key in row if key.startswith(LEVEL)}
    return pl.DataFrame(rows, schema)


def _term_row(number: int, test: Test, place: int, term: Term) -> dict[str, Any]:
    return {
        "test": number,
        "term": place,
        "first": test.first,
        "last": test.last,
        "same_problems": test.same_problems,
        **{key: getattr(term, key) for key in ("sign", "condition", *TEXTS)},
        **{LEVEL + covariate: level for covariate, level in term.levels},
    }


def _populations(conditions: Sequence[ConditionLog]) -> list[int]:
    """For each condition, the number of the first that may have the same yoked sets."""
    firsts: dict[Any, int] = {}
    populations = []
    for number, condition in enumerate(conditions):
        source = "shared" if condition.shares_sets else condition.record.get("follows", number)
        populations.append(firsts.setdefault(source, number))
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
            asked = [*condition.episode_keys, "question", *phase_key(condition)]
            rows = every_answer(condition).select(asked)
        rows = by_problem_name(condition, placed(condition, number, rows, covariates_in(batch)))
        found = matching(rows, batch).group_by("test", "term").agg(pl.col("subject").unique())
        for test, term, subjects in found.collect().iter_rows():
            units[test, term].update(subjects)
    return units


def _first_or_last(rows: pl.LazyFrame, person: Sequence[str]) -> pl.LazyFrame:
    """Only each person's `first` or `last` so many values, where a term gives such a number."""
    timing = [key for key in ("order", "answer_order") if key in rows.collect_schema()]
    rows = rows.drop_nulls("value").sort(timing, maintain_order=True)
    before = pl.int_range(pl.len()).over(person)
    after = pl.len().over(person) - before - 1
    return rows.filter(
        (before < pl.col("first")).fill_null(True) & (after < pl.col("last")).fill_null(True)
    )
