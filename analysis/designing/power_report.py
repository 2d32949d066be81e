"""What `power` found, in words and figures."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from ...scenarios.storage.run import Run
from ..measures.comparison import ADVANTAGE
from ..report.view import Section
from ..report.wording import condition_name, counted, first_of, listed
from ..task_analysis import measure_of
from .figures import MOST_POWER_PANELS, power_curves, power_panel
from .studies import SIZES, STUDIES

TOO_FEW = "too few pairs or people to say"
NOISE = "the pool cannot tell it from zero"
TOO_MANY = f"needs more than {SIZES[-1]:,}"


def power_headline(
    pool: Run, table: pl.DataFrame, asked: int, unit: str, target: float, alpha: float
) -> str:
    """The first `asked` rows are contrasts or effects. If there are any, only those count."""
    rows = table.head(asked) if asked else table
    noun = "test" if asked else "advantage"
    terms = f"{target:.0%} power at α = {alpha:g}"
    sized = rows.drop_nulls("sets").sort("sets", descending=True, maintain_order=True)
    beyond = rows.filter(note=TOO_MANY)
    if len(rows.filter(note=TOO_FEW)) == len(rows):
        return f"There are {TOO_FEW} how many {unit}s give {terms}."
    if len(beyond):
        effect = _effect(pool, beyond.row(0, named=True))
        return f"You need more than {SIZES[-1]:,} {unit}s for {terms} to detect {effect}."
    if sized.is_empty():
        which = "No contrast or effect" if asked else "No advantage"
        return f"{which} here can be told from zero, so no number of {unit}s promises {terms}."
    row = sized.row(0, named=True)
    each = " in each condition" if len(pool.conditions) > 1 else ""
    high = f"{row['high']:,}" if row["high"] else f"more than {SIZES[-1]:,}"
    text = (
        f"You need {counted(row['sets'], unit)}{each} (95% interval {row['low']:,} to {high}) "
        f"for {terms} to detect {_effect(pool, row)}."
    )
    if len(sized) > 1:
        text += f" That is the hardest of the {len(sized)} {noun}s that can be told from zero."
    most = int(sized["high"].fill_null(SIZES[-1]).to_numpy().max())
    if row["high"] and most > row["high"]:
        text += f" Another of them may need as many as {most:,}."
    noise = len(rows.filter(note=NOISE))
    if noise:
        text += f" The pool cannot tell {counted(noise, f'other {noun}')} from zero."
    too_few = len(rows.filter(note=TOO_FEW))
    if too_few:
        text += f" For {counted(too_few, f'other {noun}')} there are {TOO_FEW}."
    if np.isinf(row["effect_size"]):
        text += " These subjects do not differ at all, as people would; give them some noise."
    return text


def power_sections(
    table: pl.DataFrame, curves: pl.DataFrame, unit: str, target: float
) -> Iterator[Section]:
    units = f"{unit.capitalize()}s"
    if len(curves):
        panels = curves.with_columns(panel=power_panel(curves))["panel"].n_unique()
        text = (
            f"Each point is the share of {STUDIES:,} studies from the pool that found the effect. "
            "Bands show the 95% interval of the effect's size. A difference that the pool cannot "
            f"tell from zero has no curve.{first_of(panels, MOST_POWER_PANELS, 'panels')}"
        )
        yield Section("power", "", text, power_curves(curves, units, target))
    text = (
        f"The column sets counts the {unit}s in each group and arm, and pool counts those that it "
        "was worked out from. Where there is no size, the note says why."
    )
    yield Section("sets", f"{units} needed", text, table=table)


def _effect(pool: Run, row: Mapping[str, Any]) -> str:
    """One row's test, as the object of the verb "detect"."""
    if row["contrast"] == ADVANTAGE:
        better = row["difference"] * measure_of(pool, row["measure"]).sign > 0
        what = f"that leaders do {'better' if better else 'worse'} than {row['role']}s"
    else:
        what = f"“{row['contrast']}”{'' if row['difference'] > 0 else ', in reverse,'}"
        keys = [key for key in ("role", "problem", "phase", "question") if row.get(key)]
        what += f" for {listed([f'the {key} “{row[key]}”' for key in keys])}" if keys else ""
    if row.get("group"):
        return f"{what} in {condition_name(row, pool.swept)}"
    return f"{what} in the arm “{row['arm']}”" if row.get("arm") else what.rstrip(",")
