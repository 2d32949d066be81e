"""Testing a run's contrasts and effects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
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
    changes = changed_keys(measure, first, last)
    tests = stated_tests(run, higher, lower, changes) or declared_tests(run, changes)
    if not tests:
        raise InputError(
            "this run names no contrasts or effects; state one with --higher and --lower"
        )
    return with_holm(tested(run, tests)).drop("paired")


def changed_keys(measure: str | None, first: int | None, last: int | None) -> dict[str, Any]:
    """The keys of a contrast that some options replace."""
    changes: dict[str, Any] = {} if measure is None else {"measure": measure}
    if first is not None or last is not None:
        changes |= {"first": first, "last": last}
    checked(Contrast, {"higher": "any term", **changes})
    return changes


def stated_tests(run: Run, higher: Terms, lower: Terms, changes: dict[str, Any]) -> list[Test]:
    """The tests of a contrast that is stated on the spot, if one is."""
    added = [higher] if isinstance(higher, str) else list(higher)
    subtracted = [lower] if isinstance(lower, str) else list(lower)
    if not added and not subtracted:
        return []
    name = " − ".join([" + ".join(added) or "0", *subtracted])
    return _tests(run, name, checked(Contrast, {"higher": added, "lower": subtracted, **changes}))


def declared_tests(run: Run, changes: dict[str, Any], *, effects: bool = True) -> list[Test]:
    """The tests of the run's own contrasts and effects, with some of their keys changed."""
    tests = []
    for name, table in run.manifest["scenario"].get("contrasts", {}).items():
        with at(f"contrasts.{name}"):
            tests += _tests(run, name, checked(Contrast, table | changes))
    if effects:
        tests += [replace(test, **changes) for _, test in effect_tests(run)]
    return tests


def tested(run: Run, tests: Sequence[Test]) -> pl.DataFrame:
    """A row for each test."""
    terms = terms_of(run.conditions, tests)
    samples = sample_means()
    for units in each_units(run, run.conditions, tests, terms):
        samples.add(units)
    found = estimates(terms, samples.table(), people=run.has_people)
    return labels_of(run, tests).hstack(found)


def labels_of(run: Run, tests: Sequence[Test]) -> pl.DataFrame:
    """What tells each test from the rest, and which answers it uses."""
    order = [*run.conditions[0].labels, "role", "problem", "phase", "question"]
    used = [key for key in order if any(key in test.labels for test in tests)]
    measures = {name: measure_of(run, name) for name in {test.measure for test in tests}}
    return pl.DataFrame(
        {
            "contrast": [test.name for test in tests],
            **{key: [test.labels.get(key) for test in tests] for key in used},
            "measure": [measures[test.measure].name for test in tests],
            "answers": [_answers_used(run, test, measures[test.measure]) for test in tests],
        }
    )


def each_units(
    run: Run, conditions: Sequence[ConditionLog], tests: Sequence[Test], terms: pl.DataFrame
) -> Iterator[pl.LazyFrame]:
    """The `unit_values` of all the tests, for a few yoked sets at a time."""
    alike = defaultdict(list)
    for number, test in enumerate(tests):
        kind = test.measure, test.same_problems, test.first, test.last, test.last_probes
        alike[kind].append(number)
    for numbers in alike.values():
        test = tests[numbers[0]]
        measure = measure_of(run, test.measure)
        for batch in terms.filter(pl.col("test").is_in(numbers)).partition_by("population"):
            members = {n: conditions[n] for n in batch["condition"].unique().sort()}
            values = (
                _values(part, number, measure, test, covariates_in(batch))
                for number, condition in members.items()
                for part in condition.each_part()
            )
            if any(condition.has_people for condition in members.values()):
                yield _with_those_left_out(unit_values(pl.concat(values), batch), members, batch)
            elif len(members) > 1:  # They cut the same yoked sets into parts differently.
                yield unit_values(pl.concat(values), batch)
            else:
                yield from (unit_values(part_values, batch) for part_values in values)


def _tests(run: Run, name: str, contrast: Contrast) -> list[Test]:
    by_question = run.has_questions and not run.scored and contrast.measure in BY_QUESTION
    if run.has_people and not run.is_only_planned:
        return ObservedContrasts(run, by_question=by_question).tests(name, contrast)
    records = [condition.record for condition in run.conditions]
    tasks = [condition.task for condition in run.conditions] if by_question else []
    return Contrasts(records, tasks).tests(name, contrast)


def _values(
    part: ConditionLog, number: int, measure: Measure, test: Test, covariates: Sequence[str]
) -> pl.LazyFrame:
    """One part's `value` for each episode, or for each answer that the test may use."""
    counts_answers = test.first or test.last
    if not measure.by_question:
        rows = measure.rows(part)
    elif counts_answers:
        rows = every_answer(part)
    elif test.last_probes:
        rows = last_probes(part)
    else:
        rows = counted_answers(part, measure.rows)
    within = ("question", "phase", "answer_order") if measure.by_question else ()
    keys = part.episode_keys
    rows = rows.select(*keys, pl.selectors.by_name(within, require_all=False), value=measure.name)
    if counts_answers:
        rows = rows.join(part.scan("problems").select(*keys, "order"), keys, maintain_order="left")
    rows = placed(part, number, rows, covariates)
    # The designs of a simulation are never met twice, whatever their names.
    if not test.same_problems and (part.has_people or not measure.by_question):
        rows = by_problem_name(part, rows)
    return rows.collect().lazy()


def _with_those_left_out(
    units: pl.LazyFrame, conditions: dict[int, ConditionLog], terms: pl.DataFrame
) -> pl.LazyFrame:
    """Units, with one null for each who met a test's problems and is in none of its samples."""
    episodes = []
    for number, condition in conditions.items():
        met = condition.scan("problems").select(condition.episode_keys)
        episodes.append(
            by_problem_name(condition, placed(condition, number, met, covariates_in(terms)))
        )
    eligible = matching(pl.concat(episodes), terms).select(*SAMPLE, "subject")
    used = units.drop_nulls("value")
    left_out = eligible.unique(["test", "subject"]).join(used, ["test", "subject"], "anti")
    return pl.concat([used, left_out], how="diagonal")


def _answers_used(run: Run, test: Test, measure: Measure) -> str:
    phases = dict.fromkeys(term.phase for term in test.terms if term.phase is not None)
    where = f" in phase {', '.join(phases)}" if phases and "phase" not in test.labels else ""
    count = test.first or test.last
    if count:
        how_many = count if measure.by_question else counted(count, "problem")
        return f"{'first' if test.first else 'last'} {how_many}{where}"
    if not measure.by_question:
        return "all problems" if test.terms[0].problem is None else "the problem"
    if test.last_probes:
        return "last probes"
    people = {term.role in run.conditions[term.condition].human_roles for term in test.terms}
    if len(people) > 1:
        return f"all of people's{where}, last of models'"
    return f"all{where}" if people == {True} else "last"
