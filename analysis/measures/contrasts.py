"""Testing a run's contrasts and effects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike

import polars as pl

from ...environments import InputError
from ...environments.abilities import effect_terms
from ...environments.support.errors import at
from ...scenarios.spec.contrasts import BY_QUESTION, Contrasts, Term, Test
from ...scenarios.spec.scenario import Contrast, checked
from ...scenarios.storage.run import ConditionLog, Run, open_run
from ..task_analysis import measure_of
from .estimator import estimates, sample_means, terms_of, unit_values, with_holm
from .measure import Measure

Terms = str | Sequence[str]


def contrast(
    run: str | PathLike[str], *, higher: Terms = (), lower: Terms = (), measure: str | None = None
) -> pl.DataFrame:
    """Test the run's `[contrasts]` and `effects`, or the contrast that `higher` and `lower` state.

    A term names an arm, a group, a role, a problem, a question or a phase, or several with colons
    between, as in "told: observer". The contrast is repeated over whatever no term names.
    `difference` has a 95% interval from `low` to `high`, and `p_holm` allows for all the rows. `n`
    counts the subjects or yoked sets that were used, and `left_out` those that lacked a term.
    """
    run = open_run(run)
    if not (tests := stated_tests(run, higher, lower, measure) or own_tests(run, measure)):
        raise InputError(
            "this run names no contrasts or effects; state one with --higher and --lower"
        )
    return with_holm(tested(run, tests)).drop("paired")


def stated_tests(run: Run, higher: Terms, lower: Terms, measure: str | None) -> list[Test]:
    """Those of a contrast that is stated on the spot, if one is."""
    sides = {
        side: [terms] if isinstance(terms, str) else list(terms)
        for side, terms in [("higher", higher), ("lower", lower)]
    }
    if not any(sides.values()):
        return []
    name = " − ".join([" + ".join(sides["higher"]) or "0", *sides["lower"]])
    return _tests(run, name, checked(Contrast, sides), measure)


def own_tests(run: Run, measure: str | None = None, *, effects: bool = True) -> list[Test]:
    """Those of the run's contrasts and effects, on their own measures or on another."""
    tests = []
    for name, table in run.manifest["scenario"].get("contrasts", {}).items():
        with at(f"contrasts.{name}"):
            tests += _tests(run, name, checked(Contrast, table), measure)
    if effects:
        tests += [replace(test, measure=measure) for _, test in effect_tests(run)]
    return tests


def _tests(run: Run, name: str, contrast: Contrast, measure: str | None) -> list[Test]:
    """The tests of one contrast, on its own measure or on another."""
    contrast = contrast.model_copy(update={"measure": measure or contrast.measure})
    by_question = run.has_questions and not run.scored and contrast.measure in BY_QUESTION
    return _reader(run, by_question=by_question).tests(name, contrast)


def effect_tests(run: Run) -> list[tuple[str, Test]]:
    """Each test of the task's effects, after the name of its effect, which may have several."""
    if run.scored:
        return []
    found = []
    if run.conditions[0].people:
        for effect, name, signed in _effects(run.conditions[0]):
            names = [(sign, {"problem": p, "question": q}) for sign, p, q in signed]
            found += [
                (effect, test) for test in _reader(run, by_question=True).tests_of(name, names)
            ]
        return found
    for number, own in enumerate(run.conditions):
        for effect, name, signed in _effects(own):
            terms = [Term(sign, number, own.leader, *asked) for sign, *asked in signed]
            found.append((effect, Test(name, own.labels, terms)))
    return found


def tested(run: Run, tests: Sequence[Test]) -> pl.DataFrame:
    """A row for each test."""
    terms, samples = terms_of(run.conditions, tests), sample_means()
    for units in each_units(run, tests, terms):
        samples.add(units)
    found = estimates(terms, samples.table(), people=any(c.has_people for c in run.conditions))
    return pl.concat([labels_of(run, tests), found], how="horizontal")


def labels_of(run: Run, tests: Sequence[Test]) -> pl.DataFrame:
    """What tells each test from the rest."""
    order = [*run.conditions[0].labels, "role", "problem", "question"]
    used = [key for key in order if any(key in test.labels for test in tests)]
    return pl.DataFrame(
        {
            "contrast": [test.name for test in tests],
            **{key: [test.labels.get(key) for test in tests] for key in used},
            "measure": [measure_of(run, test.measure).name for test in tests],
        }
    )


def each_units(run: Run, tests: Sequence[Test], terms: pl.DataFrame) -> Iterator[pl.LazyFrame]:
    """The `unit_values` of all the tests, for a few yoked sets at a time."""
    alike = defaultdict(list)
    for number, test in enumerate(tests):
        term = test.terms[0]
        alike[test.measure, term.problem is None, term.phase is None].append(number)
    for (name, *_), numbers in alike.items():
        measure = measure_of(run, name)
        for own in terms.filter(pl.col("test").is_in(numbers)).partition_by("population"):
            first, *others = own["condition"].unique().sort()
            if others:  # They cut the same yoked sets into parts differently.
                values = pl.concat(
                    v for n in [first, *others] for v in _values(run, n, measure, own)
                )
                yield unit_values(values, own)
            else:
                yield from (unit_values(v, own) for v in _values(run, first, measure, own))


def _values(run: Run, number: int, measure: Measure, terms: pl.DataFrame) -> Iterator[pl.LazyFrame]:
    """Each part's values. A person who met a problem and gave no answer has a null."""
    condition, by_phase = run.conditions[number], not terms["phase"].has_nulls()
    within = []
    if measure.by_question:
        within = ["question", "phase"] if by_phase else ["question"]
    keys = condition.episode_keys + within
    for part in condition.each_part():
        if by_phase:
            answers = part.scan("judgements").with_columns(response="value", phase="phase_name")
            values = answers.group_by(keys, maintain_order=True).agg(value=pl.mean(measure.name))
        else:
            values = measure.rows(part).select(*keys, value=measure.name)
        if condition.has_people:
            met = part.scan("problems").select(condition.episode_keys)
            if within:
                met = met.join(terms.select("problem", *within).unique().lazy(), "problem")
            values = met.join(values, keys, "left")
        yield values.collect().lazy().with_columns(condition=pl.lit(number, pl.Int64))


def _reader(run: Run, *, by_question: bool) -> Contrasts:
    records = [own.record.copy() for own in run.conditions]
    for record, own in zip(records, run.conditions, strict=True):
        if own.people:  # A group of people need not have met every problem.
            met = own.scan("problems").select("problem").unique().collect()["problem"]
            record["problems"] = [problem for problem in own.problem_names if problem in met]
    tasks = [condition.task for condition in run.conditions] if by_question else []
    phases: list[str] = []
    if "phase_name" in run.extra_columns.get("judgements", ()):
        named = run.scan("judgements").select("phase_name").unique().drop_nulls().collect()
        phases = named["phase_name"].to_list()
    return Contrasts(records, tasks, sorted(phases))


def _effects(condition: ConditionLog) -> Iterator[tuple[str, str, Sequence[tuple[int, str, str]]]]:
    if not condition.record["task"].get("effects"):  # A user's task need not be imported.
        return
    for effect, parts in effect_terms(condition.task).items():
        if any(problem in condition.skipped for signed in parts for _, problem, _ in signed):
            continue
        for number, signed in enumerate(parts, 1):
            yield effect, f"{effect} ({number} of {len(parts)})" if parts[1:] else effect, signed
