"""Testing a run's contrasts and effects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import polars as pl

from ...environments import InputError
from ...environments.support.errors import at
from ...scenarios.spec.contrasts import BY_QUESTION, Contrasts, Test
from ...scenarios.spec.scenario import Contrast, checked
from ...scenarios.storage.run import ConditionLog, Run, open_run
from ..report.wording import counted
from ..task_analysis import measure_of
from .answers import by_problem_name, counted_answers, every_answer, last_probes
from .effects import effect_tests
from .estimator import SAMPLE, estimates, sample_means, with_holm
from .measure import Measure
from .observed_contrasts import ObservedContrasts
from .terms import covariates_in, matching, placed, terms_of, unit_values

Terms = str | Sequence[str]


@dataclass(frozen=True)
class ValueSelection:
    """The fields of a `Test` that say which values it reads. Tests that agree share one reading."""

    measure: str | None
    same_problems: bool
    first: int | None
    last: int | None
    last_probes: bool


def contrast(
    run: str | PathLike[str],
    *,
    higher: Terms = (),
    lower: Terms = (),
    measure: str | None = None,
    first: int | None = None,
    last: int | None = None,
) -> pl.DataFrame:
    """Test the run's `[contrasts]` and `effects`, or the contrast that `higher` and `lower` state.

    A term names an arm, a group, a role, a problem, a question, a phase or a covariate's level, or
    several with colons between, as in "told: observer". The contrast is repeated over whatever no
    term names. For people, a term is the number that `compare` gives for it, unless `first` or
    `last` takes only so many of each person's answers. The column `answers` says which were used.

    `difference` has a 95% interval from `low` to `high`, and `p_holm` allows for all the rows. `n`
    counts the subjects or yoked sets that were used, and `left_out` those that lacked a term.
    """
    run = open_run(run)
    changes = contrast_overrides(measure, first, last)
    tests = stated_tests(run, higher, lower, changes) or declared_tests(run, changes)
    if not tests:
        raise InputError(
            "this run names no contrasts or effects; state one with --higher and --lower"
        )
    return with_holm(contrast_results(run, tests)).drop("paired")


def contrast_overrides(measure: str | None, first: int | None, last: int | None) -> dict[str, Any]:
    """The keys of a contrast that some options replace."""
    changes: dict[str, Any] = {} if measure is None else {"measure": measure}
    if first is not None or last is not None:
        changes |= {"first": first, "last": last}
    checked(Contrast, {"higher": "any term", **changes})  # It raises if an option is invalid.
    return changes


def stated_tests(run: Run, higher: Terms, lower: Terms, changes: dict[str, Any]) -> list[Test]:
    """The tests of a contrast that is stated on the spot, if one is."""
    added = [higher] if isinstance(higher, str) else list(higher)
    subtracted = [lower] if isinstance(lower, str) else list(lower)
    if not added and not subtracted:
        return []
    name = " − ".join([" + ".join(added) or "0", *subtracted])
    return _tests_of_contrast(
        run, name, checked(Contrast, {"higher": added, "lower": subtracted, **changes})
    )


def declared_tests(run: Run, changes: dict[str, Any], *, effects: bool = True) -> list[Test]:
    """The tests of the run's own contrasts and effects, with some of their keys changed."""
    tests = []
    for name, table in run.manifest["scenario"].get("contrasts", {}).items():
        with at(f"contrasts.{name}"):
            tests += _tests_of_contrast(run, name, checked(Contrast, table | changes))
    if effects:
        tests += [replace(test, **changes) for _, test in effect_tests(run)]
    return tests


def contrast_results(run: Run, tests: Sequence[Test]) -> pl.DataFrame:
    """A row for each test, with its labels and its result."""
    terms = terms_of(run.conditions, tests)
    samples = sample_means()
    for units in unit_values_by_part(run, run.conditions, tests, terms):
        samples.add(units)
    results = estimates(terms, samples.table(), people=run.has_people)
    return labels_of(run, tests).hstack(results)


def labels_of(run: Run, tests: Sequence[Test]) -> pl.DataFrame:
    """What tells each test from the rest, and which answers it uses."""
    order = [*run.conditions[0].labels, "role", "problem", "phase", "question"]
    label_keys = [key for key in order if any(key in test.labels for test in tests)]
    measures = {name: measure_of(run, name) for name in {test.measure for test in tests}}
    return pl.DataFrame(
        {
            "contrast": [test.name for test in tests],
            **{key: [test.labels.get(key) for test in tests] for key in label_keys},
            "measure": [measures[test.measure].name for test in tests],
            "answers": [_answers_used(run, test, measures[test.measure]) for test in tests],
        }
    )


def unit_values_by_part(
    run: Run, conditions: Sequence[ConditionLog], tests: Sequence[Test], terms: pl.DataFrame
) -> Iterator[pl.LazyFrame]:
    """The `unit_values` of all the tests, for a few yoked sets at a time."""
    numbers_by_selection = defaultdict(list)
    for number, test in enumerate(tests):
        selection = ValueSelection(
            test.measure, test.same_problems, test.first, test.last, test.last_probes
        )
        numbers_by_selection[selection].append(number)
    for selection, numbers in numbers_by_selection.items():
        measure = measure_of(run, selection.measure)
        selected_terms = terms.filter(pl.col("test").is_in(numbers))
        for population_terms in selected_terms.partition_by("population"):
            yield from _units_of_population(conditions, population_terms, measure, selection)


def _units_of_population(
    conditions: Sequence[ConditionLog],
    terms: pl.DataFrame,
    measure: Measure,
    selection: ValueSelection,
) -> Iterator[pl.LazyFrame]:
    """The `unit_values` of terms whose conditions have yoked sets in common."""
    population = {number: conditions[number] for number in terms["condition"].unique().sort()}
    parts = (
        _part_values(part, number, measure, selection, covariates_in(terms))
        for number, condition in population.items()
        for part in condition.each_part()
    )
    if any(condition.has_people for condition in population.values()):
        yield _with_those_left_out(unit_values(pl.concat(parts), terms), population, terms)
    elif len(population) > 1:  # They cut the same yoked sets into parts differently.
        yield unit_values(pl.concat(parts), terms)
    else:
        for values in parts:
            yield unit_values(values, terms)


def _tests_of_contrast(run: Run, name: str, contrast: Contrast) -> list[Test]:
    by_question = run.has_questions and not run.scored and contrast.measure in BY_QUESTION
    if run.has_people and not run.is_only_planned:
        return ObservedContrasts(run, by_question=by_question).tests(name, contrast)
    records = [condition.record for condition in run.conditions]
    tasks = [condition.task for condition in run.conditions] if by_question else []
    return Contrasts(records, tasks).tests(name, contrast)


def _part_values(
    part: ConditionLog,
    number: int,
    measure: Measure,
    selection: ValueSelection,
    covariates: Sequence[str],
) -> pl.LazyFrame:
    """One part's `value` for each episode, or for each answer that a test may use."""
    takes_first_or_last = selection.first or selection.last
    if not measure.by_question:
        rows = measure.rows(part)
    elif takes_first_or_last:
        rows = every_answer(part)
    elif selection.last_probes:
        rows = last_probes(part)
    else:
        rows = counted_answers(part, measure.rows)
    answer_keys = ("question", "phase", "answer_order") if measure.by_question else ()
    keys = part.episode_keys
    rows = rows.select(
        *keys, pl.selectors.by_name(answer_keys, require_all=False), value=measure.name
    )
    if takes_first_or_last:
        rows = rows.join(part.scan("problems").select(*keys, "order"), keys, maintain_order="left")
    rows = placed(part, number, rows, covariates)
    # The designs of a simulation are never met twice, whatever their names.
    if not selection.same_problems and (part.has_people or not measure.by_question):
        rows = by_problem_name(part, rows)
    return rows.collect().lazy()


def _with_those_left_out(
    units: pl.LazyFrame, conditions: dict[int, ConditionLog], terms: pl.DataFrame
) -> pl.LazyFrame:
    """The units, with one null for each who met a test's problems and is in none of its samples."""
    episodes = []
    for number, condition in conditions.items():
        rows = condition.scan("problems").select(condition.episode_keys)
        rows = placed(condition, number, rows, covariates_in(terms))
        episodes.append(by_problem_name(condition, rows))
    eligible = matching(pl.concat(episodes), terms).select(*SAMPLE, "subject")
    complete = units.drop_nulls("value")
    left_out = eligible.unique(["test", "subject"]).join(complete, ["test", "subject"], "anti")
    return pl.concat([complete, left_out], how="diagonal")


def _answers_used(run: Run, test: Test, measure: Measure) -> str:
    """A few words on which answers or problems a test uses, for the column `answers`."""
    phases = dict.fromkeys(term.phase for term in test.terms if term.phase is not None)
    in_phase = f" in phase {', '.join(phases)}" if phases and "phase" not in test.labels else ""
    count = test.first or test.last
    if count:
        how_many = count if measure.by_question else counted(count, "problem")
        return f"{'first' if test.first else 'last'} {how_many}{in_phase}"
    if not measure.by_question:
        return "all problems" if test.terms[0].problem is None else "the problem"
    if test.last_probes:
        return "last probes"
    is_human = {term.role in run.conditions[term.condition].human_roles for term in test.terms}
    if len(is_human) > 1:
        return f"all of people's{in_phase}, last of models'"
    return f"all{in_phase}" if is_human == {True} else "last"
