"""A run's own contrasts, in words and as a section of its report."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from ...scenarios.storage.manifest import ARM
from .wording import CORRECTED, counted, decimal_places, listed

MOST_NAMED = 3  # Contrasts in a headline.
TEXT = (
    "A difference is the sum of the contrast's higher terms less the sum of its lower ones. Terms "
    "from the same person or yoked set are paired, and others are compared by Welch's test. The "
    "column “answers” says which of each subject's answers a term is the mean of."
)


def contrasts_in_words(table: pl.DataFrame) -> str:
    """How the contrasts in a table from `tested` were tested, for a methods section."""
    kinds = []
    if table["paired"].any():
        kinds.append("terms from the same subject or yoked set by a paired or one-sample t-test")
    if not table["paired"].all():
        kinds.append("terms from different subjects by Welch's t-test")
    tests = table["p"].count()
    adjusted = f", and adjusted by Holm's method for {tests} tests" if tests > 1 else ""
    answers = "; ".join(table["answers"].unique(maintain_order=True))
    return (
        f"Contrasts compared {', and '.join(kinds)} (answers used: {answers}). "
        f"Tests were two-sided{adjusted}."
    )


def contrasts_headline(table: pl.DataFrame) -> str:
    """A sentence for each of the first few contrasts in the table of `contrast`."""
    contrasts = table.partition_by("contrast")
    text = " ".join(map(_finding, contrasts[:MOST_NAMED]))
    if len(contrasts) > MOST_NAMED:
        text += f" The table has {len(contrasts) - MOST_NAMED} more."
    return text


def _finding(rows: pl.DataFrame) -> str:
    """What the tests of one contrast show."""
    first = rows.row(0, named=True)
    name = f"The contrast “{first['contrast']}”"
    if first["measure"] != "response":
        name += f", in {first['measure']},"
    places = decimal_places([*rows["difference"], *rows["low"], *rows["high"]], 3)
    finding = _of_one_test(first, places) if len(rows) == 1 else _of_several_tests(rows, places)
    return f"{name} {finding}."


def _of_one_test(row: Mapping[str, Any], places: int) -> str:
    if row["difference"] is None:
        return "cannot be worked out, since nobody has all its terms"
    size = f"is {row['difference']:z.{places}f}"
    if row["low"] is None:
        return f"{size}, with {row['note']}"
    interval = f"95% interval {row['low']:z.{places}f} to {row['high']:z.{places}f}"
    if row["p_holm"] < 0.05:
        return f"{size} ({interval}), which differs from zero"
    corrected = CORRECTED if row["p"] < 0.05 else ""
    return f"{size} ({interval}), which cannot be told from zero{corrected}"


def _of_several_tests(rows: pl.DataFrame, places: int) -> str:
    tested = rows.drop_nulls("p")
    if tested.is_empty():
        return "cannot be tested, since too few have all its terms"
    clear = tested.filter(pl.col("p_holm") < 0.05)
    unclear = tested.filter(pl.col("p_holm") >= 0.05)
    corrected = CORRECTED if (unclear["p"] < 0.05).any() else ""
    if clear.is_empty():
        where = f"any of its {len(tested)} tests" if len(tested) > 1 else "its only test"
        return f"cannot be told from zero in {where}{corrected}"
    keys = rows.columns[1 : rows.columns.index("measure")]
    varying = [key for key in keys if rows[key].n_unique() > 1]
    findings = []
    for row in clear.iter_rows(named=True):
        labels = ", ".join(_label(key, row[key]) for key in varying)
        findings.append(f"{labels} ({row['difference']:+.{places}f})")
    text = f"differs from zero for {listed(findings)}"
    if len(unclear):
        text += (
            f", and cannot be told from zero in {counted(len(unclear), 'other test')}{corrected}"
        )
    return text


def _label(key: str, value: object) -> str:
    if key in (ARM, "group", "role", "problem", "phase", "question"):
        return f"“{value}”"
    return f"{key} = {value}"
