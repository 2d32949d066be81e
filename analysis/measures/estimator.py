"""The one test of a difference, whether its terms are paired, independent, or some of each.

A sample is a set of terms that the same yoked sets or people give. Each such unit has one value:
the signed sum of those terms. A test's difference is the sum of its samples' means.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
import scipy

from ...environments import TIE, Floats
from ...scenarios.spec.contrasts import Term, Test
from ...scenarios.storage.run import ConditionLog
from .intervals import t_margin
from .summaries import Means

SAMPLE = ["test", "sample"]
PLACES = ("condition", "role", "problem", "question", "phase")
TOO_FEW = "no interval: fewer than two subjects or yoked sets have all its terms"
ALL_ALIKE = "no interval: nobody differs from the rest"


def terms_of(conditions: Sequence[ConditionLog], tests: Sequence[Test]) -> pl.DataFrame:
    """A row for each term, with the numbers of its `test` and its `sample`, and its `population`.

    Conditions that follow the same leaders are one population, since they share their yoked sets.
    """
    firsts: dict[Any, int] = {}
    populations = [
        firsts.setdefault(own.record.get("follows", number), number)
        for number, own in enumerate(conditions)
    ]
    met = {n: _who_met(own) for n, own in enumerate(conditions) if own.has_people}

    def together(a: Term, b: Term) -> bool:
        if populations[a.condition] != populations[b.condition]:
            return False
        if a.condition not in met:
            return True
        return not met[a.condition][a.role, a.problem].isdisjoint(
            met[b.condition][b.role, b.problem]
        )

    rows = []
    for number, test in enumerate(tests):
        sample = {term: place for place, term in enumerate(test.terms)}
        for a, b in combinations(test.terms, 2):
            if together(a, b):
                first, second = sorted([sample[a], sample[b]])
                sample = {term: first if own == second else own for term, own in sample.items()}
        rows += [
            (number, sample[term], populations[term.condition], *vars(term).values())
            for term in sorted(test.terms, key=sample.__getitem__)
        ]
    numbers = dict.fromkeys([*SAMPLE, "population", "sign", "condition"], pl.Int64)
    return pl.DataFrame(rows, numbers | dict.fromkeys(PLACES[1:], pl.String), orient="row")


def unit_values(values: pl.LazyFrame, terms: pl.DataFrame) -> pl.LazyFrame:
    """Each `subject`'s `value` in each sample. It is null for one who lacks a term.

    `values` has a `value` for each episode, or for each of its questions. Terms that name no
    problem are averaged over the problems on which the unit has them all.
    """
    given = values.collect_schema()
    places = [key for key in PLACES if key in given and not terms[key].has_nulls()]
    within = [] if "problem" in places else ["problem"]
    if "member" in given:  # Several people in one role count as one.
        each = values.group_by("subject", *places, *within, maintain_order=True)
        values = each.agg(pl.mean("value"))
    wanted = terms.select(*SAMPLE, "sign", *places, terms=pl.len().over(SAMPLE))
    signed = values.join(wanted.lazy(), places, maintain_order="left_right")
    sums = signed.group_by(*SAMPLE, "subject", *within, maintain_order=True).agg(
        (pl.col("value") * pl.col("sign")).sum(), whole=pl.count("value") == pl.first("terms")
    )
    sums = sums.with_columns(value=pl.when("whole").then("value"))
    units = sums.group_by(*SAMPLE, "subject", maintain_order=True).agg(pl.mean("value"))
    return units.with_columns(snapped("value"))


def sample_means() -> Means:
    """Where to gather `unit_values`."""
    return Means(SAMPLE, "value", "subject")


@dataclass(frozen=True)
class TTest:
    difference: Floats
    error: Floats  # NaN unless every sample has two units.
    df: Floats
    p: Floats


def t_test(means: Floats, sds: Floats, sizes: Floats) -> TTest:
    """Of the sum of some independent means, along the first axis.

    One sample gives a one-sample or paired t-test. Several give Welch's, with Satterthwaite's
    degrees of freedom. With no spread there is no t, and only the signs can be tested.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        difference = means.sum(0) * (abs(means.sum(0)) >= TIE)
        variances = np.where(sizes > 1, sds**2 * (sds >= TIE) / sizes, np.nan)
        error = np.sqrt(variances.sum(0))
        df = np.fmax(error**4 / (variances**2 / (sizes - 1)).sum(0), 1)
        p = np.where(
            error == 0,
            0.5 ** (sizes.min(0) - 1.0),
            2 * scipy.special.stdtr(df, -abs(difference / error)),
        )
    return TTest(difference, error, df, np.where(difference == 0, 1, p))


def estimates(terms: pl.DataFrame, samples: pl.DataFrame, *, people: bool) -> pl.DataFrame:
    """A row for each test, in order, from the table of `sample_means`."""
    every = terms.select(SAMPLE).unique(maintain_order=True)
    samples = every.join(samples, SAMPLE, "left").with_columns(pl.col("^.*_n$").fill_null(0))
    test, sample = (samples[key].to_numpy() for key in SAMPLE)

    def by_sample(column: str, absent: float) -> Floats:
        table = np.full((sample.max(initial=0) + 1, test.max(initial=-1) + 1), absent)
        table[sample, test] = samples[column].to_numpy()
        return table

    sds, counts = by_sample("value_sd", 0.0), np.bincount(test)
    found = t_test(by_sample("value", 0.0), sds, by_sample("value_n", np.inf))
    # Identical models may have no spread at all, but a few people who agree prove little.
    doubtful = (found.error == 0) & (found.difference != 0) & people
    margin = np.where(doubtful, np.nan, t_margin(found.error, found.df))
    sd = np.where(found.error > 0, np.sqrt((sds**2).sum(0) / counts), np.nan)
    n = by_sample("value_n", 0.0).sum(0).astype(int)
    notes = np.select([np.isnan(found.error), doubtful], [TOO_FEW, ALL_ALIKE], "")
    columns = {
        "difference": found.difference + 0.0,
        "low": found.difference - margin,
        "high": found.difference + margin,
        "effect_size": np.where(found.difference == 0, 0, found.difference / sd),
        "p": found.p,
        "n": n,
        "left_out": by_sample("subject_n", 0.0).sum(0).astype(int) - n,
        "note": pl.Series([note or None for note in notes.tolist()], dtype=pl.String),
        "paired": counts == 1,
    }
    return pl.DataFrame(columns, nan_to_null=True).with_columns(snapped("low"), snapped("high"))


def with_holm(table: pl.DataFrame) -> pl.DataFrame:
    """With `p_holm` after `p`, adjusted for all the tests in the table."""
    adjusted = pl.Series("p_holm", holm(table["p"].to_numpy()), nan_to_null=True)
    return table.clone().insert_column(table.columns.index("p") + 1, adjusted)


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment. NaN marks what is not a test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = p.copy()
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def snapped(name: str) -> pl.Expr:
    """A column in which what is only rounding error is zero."""
    return pl.when(pl.col(name).abs() < TIE).then(0.0).otherwise(name).alias(name)


def _who_met(condition: ConditionLog) -> dict[tuple[str, str | None], set[int]]:
    """The yoked sets in which a role met a problem, or with None any problem."""
    met: dict[tuple[str, str | None], set[int]] = defaultdict(set)
    episodes = condition.scan("problems").select("subject", "role", "problem").collect()
    for subject, role, problem in episodes.iter_rows():
        met[role, problem].add(subject)
        met[role, None].add(subject)
    return met
