"""The one test of a difference, whether its terms are paired, independent, or some of each.

A sample is a set of terms that the same yoked sets or people give. A test's difference is the sum
of its samples' means.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy

from ...environments import TIE, Floats
from .intervals import t_margin
from .summaries import Means

SAMPLE = ["test", "sample"]
TOO_FEW = "no interval: fewer than two subjects or yoked sets have all its terms"
ALL_ALIKE = "no interval: nobody differs from the rest"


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

    sds = by_sample("value_sd", 0.0)
    counts = np.bincount(test)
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
