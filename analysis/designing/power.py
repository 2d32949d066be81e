"""How many subjects or yoked sets an experiment needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...environments import InputError
from ...scenarios import Run, Scenario, load, run
from ...scenarios.spec.contrasts import Test
from ...scenarios.spec.loading import Source
from ...scenarios.spec.plan import manifest_of, plan
from ...scenarios.storage.manifest import MANIFEST
from ..measures.comparison import ADVANTAGE, advantage_tests
from ..measures.contrasts import Terms, each_units, labels_of, own_tests, stated_tests
from ..measures.estimator import SAMPLE, terms_of
from ..measures.summaries import tallied
from ..report.page import write_page
from ..report.tables import in_notebook
from ..report.view import Section
from ..report.wording import condition_name, counted
from ..task_analysis import measure_of
from .figures import power_curves
from .studies import SIZES, STUDIES, SampleValues, curves_of, effect_size, needed

POOL = 2000  # Subjects or yoked sets to simulate, unless the scenario has more.
DIGITS = 9  # To which a value is kept, so that equal ones are counted together.
TOO_FEW = "too few pairs or people to say"


@dataclass(frozen=True)
class Power:
    table: pl.DataFrame  # For each test: the `sets` needed, from `low` to `high`.
    curves: pl.DataFrame  # Its `power` at each number of `sets`, from `low` to `high`.
    headline: str
    page: Path

    def _repr_html_(self) -> str:
        return in_notebook(self.headline, self.table)


def power(
    scenario: Source,
    out: str | PathLike[str] | None = None,
    *,
    target: float = 0.8,
    alpha: float = 0.05,
    higher: Terms = (),
    lower: Terms = (),
    measure: str | None = None,
    subjects: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    replace: bool = False,
) -> Power:
    """The subjects or yoked sets, in each group and arm, with which `contrast`'s test succeeds.

    It takes each leader's advantage, and the scenario's contrasts and effects; or else the contrast
    that `higher` and `lower` state. Studies of each size are drawn from a pool of `subjects`
    simulated sets, or from a finished run, such as a pilot. The 95% interval is what the pool
    leaves unknown.
    """
    if not 0 < alpha < target < 1:
        raise InputError(f"alpha ({alpha}) and target ({target}) should rise from 0 to 1, in turn")
    if isinstance(scenario, Run):
        pool = scenario
    elif isinstance(scenario, str | PathLike) and Path(scenario, MANIFEST).is_file():
        pool = Run(scenario)
    else:
        larger = _larger(load(scenario), subjects)
        described = Run.of_tables(manifest_of(larger, plan(larger)), [], larger.folder)
        measures = {test.measure for test in _tests(described, higher, lower, measure)}
        if not any(measure_of(described, name).needs_events for name in measures):
            larger = load(larger, log="judgements")
        pool = run(larger, out, workers=workers, scheduler=scheduler, replace=replace)

    table, curves = _needs(pool, _tests(pool, higher, lower, measure), target, alpha)
    unit = "yoked set" if any(len(own.roles) > 1 for own in pool.conditions) else "subject"
    headline = _headline(pool, table, unit, target, alpha)
    text = (
        f"Each point is the share of {STUDIES:,} studies from the pool that found the effect. "
        "Bands show the 95% interval of the effect's size. Effects of exactly zero are not drawn."
    )
    named_first = curves.sort(pl.col("contrast") == ADVANTAGE, maintain_order=True)
    figure = power_curves(named_first, f"{unit.capitalize()}s", target) if len(curves) else None
    sections = [
        Section("power", "", text, figure),
        Section("sets", f"{unit.capitalize()}s needed", BLANKS, table=table),
    ]
    return Power(table, curves, headline, write_page(pool, "power", headline, sections))


BLANKS = (
    "The column sets counts the subjects or yoked sets in each group and arm. A blank means more "
    f"than {SIZES[-1]:,}: the effect is too small to tell from none."
)


def _larger(scenario: Scenario, subjects: int | None) -> Scenario:
    count = max(scenario.subjects, POOL) if subjects is None else subjects
    groups = {name: g.model_copy(update={"subjects": None}) for name, g in scenario.groups.items()}
    arms = {
        name: {key: value for key, value in changes.items() if key != "subjects"}
        for name, changes in scenario.arms.items()
    }
    larger = scenario.model_copy(update={"groups": groups, "arms": arms})
    return load(larger, subjects=count, log="events")


def _tests(pool: Run, higher: Terms, lower: Terms, measure: str | None) -> list[Test]:
    if stated := stated_tests(pool, higher, lower, measure):
        return stated
    advantages = [
        replace(test, measure=measure)
        for number, own in enumerate(pool.conditions)
        for test in advantage_tests(own, number, by_problem=False)
        if not measure_of(pool, measure).by_question
    ]
    if not (tests := advantages + own_tests(pool, measure)):
        raise InputError(
            "there is no effect to find: no group has a follower or an observer, and there are "
            "no [contrasts] or task.effects"
        )
    return tests


def _needs(
    pool: Run, tests: Sequence[Test], target: float, alpha: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    terms, labels = terms_of(pool.conditions, tests), labels_of(pool, tests)
    units = (own.drop_nulls("value") for own in each_units(pool, tests, terms))
    kept = (own.with_columns(pl.col("value").round_sig_figs(DIGITS)) for own in units)
    tallies = tallied(kept, [*SAMPLE, "value"]).partition_by(SAMPLE, as_dict=True)
    people = any(own.has_people for own in pool.conditions)
    rows: list[dict[str, Any]] = []
    curves = [
        pl.DataFrame(schema={"test": pl.Int64, "sets": pl.Int64, **dict.fromkeys(ENDS, pl.Float64)})
    ]
    for (number,), own in (
        terms.select(SAMPLE).unique(maintain_order=True).group_by("test", maintain_order=True)
    ):
        samples = [SampleValues.of(tallies.get(key)) for key in own.rows()]
        row: dict[str, Any] = {"pool": min(sample.size for sample in samples)}
        # A few people who happen to agree show nothing of how much people differ.
        if row["pool"] < 2 or (people and not all(sample.sd for sample in samples)):
            rows.append(row | {"note": TOO_FEW})
            continue
        powers, size = curves_of(samples, target, alpha), effect_size(samples)
        row |= {"difference": sum(sample.mean for sample in samples), "effect_size": size}
        rows.append(row | {name: needed(powers[curve], target) for curve, name in ENDS.items()})
        if size:
            curves.append(
                pl.DataFrame({"test": number, "sets": SIZES, **powers}).cast({"test": pl.Int64})
            )
    schema: dict[str, Any] = {"pool": pl.Int64, "difference": pl.Float64, "effect_size": pl.Float64}
    schema |= dict.fromkeys(["sets", "low", "high"], pl.Int64) | {"note": pl.String}
    drawn = pl.concat(curves)
    return labels.hstack(pl.DataFrame(rows, schema)), labels[drawn["test"]].hstack(
        drawn.drop("test")
    )


ENDS = {"power": "sets", "low": "high", "high": "low"}  # More power needs fewer sets.


def _headline(pool: Run, table: pl.DataFrame, unit: str, target: float, alpha: float) -> str:
    clear = table.drop_nulls("high").sort("sets", descending=True, maintain_order=True)
    terms = f"{target:.0%} power at α = {alpha:g}"
    if table["note"].is_not_null().all():
        return f"There are {TOO_FEW} how many {unit}s give {terms}."
    if clear.is_empty():
        return f"No effect here can be told from none, so no number of {unit}s promises {terms}."
    row = clear.row(0, named=True)
    if row["contrast"] == ADVANTAGE:
        better = row["difference"] * measure_of(pool, row["measure"]).sign > 0
        what = f"that leaders do {'better' if better else 'worse'} than {row['role']}s"
    else:
        what = f"“{row['contrast']}”{'' if row['difference'] > 0 else ', in reverse,'}"
    where = f" in {condition_name(row, pool.swept)}" if row.get("group") else ""
    each = " in each condition" if len(pool.conditions) > 1 else ""
    text = (
        f"You need {counted(row['sets'], unit)}{each} (95% interval {row['low']:,} to "
        f"{row['high']:,}) for {terms} to detect {what}{where}."
    )
    if len(clear) > 1:
        text += f" That is the hardest of the {len(clear)} effects that can be told from none."
    if (most := max(clear["high"])) > row["high"]:
        text += f" Another of them may need as many as {most:,}."
    if unclear := len(table) - len(clear):
        text += f" The data cannot tell {counted(unclear, 'other effect')} from none."
    if np.isinf(row["effect_size"]):
        text += " These subjects do not differ at all, as people would; give them some noise."
    return text
