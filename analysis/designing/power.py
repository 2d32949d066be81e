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
from ...scenarios.storage.run import ConditionLog
from ...scenarios.storage.yoked_sets import with_leaders
from ..measures.comparison import advantage_tests
from ..measures.contrasts import (
    Terms,
    changed_keys,
    declared_tests,
    each_units,
    labels_of,
    stated_tests,
)
from ..measures.estimator import SAMPLE, holm, t_test
from ..measures.summaries import tallied
from ..measures.terms import terms_of
from ..report.page import write_page
from ..report.tables import in_notebook
from ..task_analysis import measure_of
from .power_report import NOISE, TOO_FEW, TOO_MANY, power_headline, power_sections
from .studies import SIZES, SampleValues, curves_of, effect_size, needed

POOL = 2000  # Subjects or yoked sets to simulate, unless the scenario has more.
DIGITS = 9  # To which a value is kept, so that equal ones are counted together.
CLEAR = 0.05  # The chance that noise in the pool gets a size in any row at all.
ENDS = {"power": "sets", "low": "high", "high": "low"}  # More power needs fewer sets.
NEEDS: dict[str, Any] = {
    "pool": pl.Int64,
    "difference": pl.Float64,
    "effect_size": pl.Float64,
    **dict.fromkeys(["sets", "low", "high"], pl.Int64),
    "note": pl.String,
}


@dataclass(frozen=True)
class Power:
    table: pl.DataFrame  # For each test: the `sets` needed, from `low` to `high`.
    curves: pl.DataFrame  # Its `power` at each number of `sets`, from `low` to `high`.
    headline: str
    page: Path

    def _repr_html_(self) -> str:
        return in_notebook(self.headline, self.table)


@dataclass(frozen=True)
class Tests:
    asked: list[Test]  # The contrasts and effects.
    advantages: list[Test]

    @property
    def every(self) -> list[Test]:
        return self.asked + self.advantages


def power(
    scenario: Source,
    out: str | PathLike[str] | None = None,
    *,
    target: float = 0.8,
    alpha: float = 0.05,
    higher: Terms = (),
    lower: Terms = (),
    measure: str | None = None,
    first: int | None = None,
    last: int | None = None,
    subjects: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    replace: bool = False,
) -> Power:
    """The subjects or yoked sets, in each group and arm, with which `contrast`'s test succeeds.

    It takes the scenario's contrasts and effects, and each leader's advantage; or else the contrast
    that `higher` and `lower` state. Studies of each size are drawn from a pool of `subjects`
    simulated sets, or from a finished run, such as a pilot. The 95% interval is what the pool
    leaves unknown. A difference that the pool cannot tell from zero gets no size.
    """
    if not 0 < alpha < target < 1:
        raise InputError(f"alpha ({alpha}) and target ({target}) should rise from 0 to 1, in turn")
    changes = changed_keys(measure, first, last)
    if isinstance(scenario, Run):
        pool = scenario
    elif isinstance(scenario, str | PathLike) and Path(scenario, MANIFEST).is_file():
        pool = Run(scenario)
    else:
        larger = _larger(load(scenario), subjects)
        described = Run.of_tables(manifest_of(larger, plan(larger)), [], larger.folder)
        planned = _tests(described, higher, lower, changes).every
        if not any(measure_of(described, test.measure).needs_events for test in planned):
            larger = load(larger, log="judgements")
        pool = run(larger, out, workers=workers, scheduler=scheduler, replace=replace)

    tests = _tests(pool, higher, lower, changes)
    whole_sets = [with_leaders(condition) for condition in pool.conditions]
    samples = _samples(pool, pool.conditions, tests.asked)
    samples += _samples(pool, whole_sets, tests.advantages)
    labels = labels_of(pool, tests.every)
    table, curves = _needs(labels, samples, target, alpha, people=pool.has_people)
    unit = "yoked set" if any(len(condition.roles) > 1 for condition in whole_sets) else "subject"
    headline = power_headline(pool, table, len(tests.asked), unit, target, alpha)
    page = write_page(pool, "power", headline, power_sections(table, curves, unit, target))
    return Power(table, curves, headline, page)


def _larger(scenario: Scenario, subjects: int | None) -> Scenario:
    count = max(scenario.subjects, POOL) if subjects is None else subjects
    groups = {name: g.model_copy(update={"subjects": None}) for name, g in scenario.groups.items()}
    arms = {
        name: {key: value for key, value in changes.items() if key != "subjects"}
        for name, changes in scenario.arms.items()
    }
    larger = scenario.model_copy(update={"groups": groups, "arms": arms})
    return load(larger, subjects=count, log="events")


def _tests(pool: Run, higher: Terms, lower: Terms, changes: dict[str, Any]) -> Tests:
    stated = stated_tests(pool, higher, lower, changes)
    if stated:
        return Tests(stated, [])
    advantages = [
        replace(test, **changes)
        for number, condition in enumerate(pool.conditions)
        for test in advantage_tests(with_leaders(condition), number, by_problem=False)
        if not measure_of(pool, changes.get("measure")).by_question
    ]
    tests = Tests(declared_tests(pool, changes), advantages)
    if not tests.every:
        raise InputError(
            "there is no effect to find: no group has a follower or an observer, and there are "
            "no [contrasts] or task.effects"
        )
    return tests


def _samples(
    pool: Run, conditions: Sequence[ConditionLog], tests: Sequence[Test]
) -> list[list[SampleValues]]:
    """The values in each sample of each test."""
    if not tests:
        return []
    terms = terms_of(conditions, tests)
    rounded = pl.col("value").round_sig_figs(DIGITS)
    units = each_units(pool, conditions, tests, terms)
    kept = (part.drop_nulls("value").with_columns(rounded) for part in units)
    tallies = tallied(kept, [*SAMPLE, "value"]).partition_by(SAMPLE, as_dict=True)
    samples: list[list[SampleValues]] = [[] for _ in tests]
    for test, sample in terms.select(SAMPLE).unique(maintain_order=True).rows():
        samples[test].append(SampleValues.of(tallies.get((test, sample))))
    return samples


def _needs(
    labels: pl.DataFrame,
    tests: Sequence[Sequence[SampleValues]],
    target: float,
    alpha: float,
    *,
    people: bool,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sets that each test needs, and the curves of those that are more than noise."""
    adjusted = holm(np.array([_p_in_the_pool(samples, people=people) for samples in tests]))
    rows: list[dict[str, Any]] = []
    columns = {"test": pl.Int64, "sets": pl.Int64, **dict.fromkeys(ENDS, pl.Float64)}
    curves = [pl.DataFrame(schema=columns)]
    for number, (samples, p) in enumerate(zip(tests, adjusted, strict=True)):
        row: dict[str, Any] = {"pool": min(sample.size for sample in samples), "note": TOO_FEW}
        rows.append(row)
        if np.isnan(p):
            continue
        row |= {"difference": sum(sample.mean for sample in samples), "note": NOISE}
        row["effect_size"] = effect_size(samples)
        if p >= CLEAR:
            continue
        powers = curves_of(samples, target, alpha)
        row |= {name: needed(powers[curve], target) for curve, name in ENDS.items()}
        row["note"] = None if row["sets"] else TOO_MANY
        curves.append(pl.DataFrame({"test": number, "sets": SIZES, **powers}, columns))
    drawn = pl.concat(curves)
    return labels.hstack(pl.DataFrame(rows, NEEDS)), labels[drawn["test"]].hstack(
        drawn.drop("test")
    )


def _p_in_the_pool(samples: Sequence[SampleValues], *, people: bool) -> float:
    """What `contrast` would give for the whole pool, or NaN if there are too few to say."""
    if min(sample.size for sample in samples) < 2:
        return np.nan
    if people and not all(sample.sd for sample in samples):
        return np.nan  # A few people who happen to agree show nothing of how much people differ.
    means, sds, sizes = np.array([(sample.mean, sample.sd, sample.size) for sample in samples]).T
    return float(t_test(means, sds, sizes).p)
