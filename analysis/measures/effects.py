"""A task's effects as tests. An effect is about the end of training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from ...environments.abilities import effect_terms
from ...environments.support.errors import at
from ...scenarios.spec.contrasts import SignedNames, Term, Test
from ...scenarios.storage.run import ConditionLog, Run
from .answers import by_problem_name, every_answer, phase_key
from .observed_contrasts import ObservedContrasts


@dataclass(frozen=True)
class EffectPart:
    """One of the contrasts that must all hold for an effect to be present."""

    effect: str
    name: str
    terms: Sequence[tuple[int, str, str]]  # Each has a sign, a problem and a question.


def effect_tests(run: Run) -> list[tuple[str, Test]]:
    """Each test of the task's effects, after the name of its effect, which may have several."""
    if run.scored:
        return []
    if run.conditions[0].people:
        return list(_tests_on_people(run))
    tests = []
    for number, condition in enumerate(run.conditions):
        for part in _effect_parts(condition):
            terms = [
                Term(sign, number, condition.leader, problem, question)
                for sign, problem, question in part.terms
            ]
            tests.append((part.effect, Test(part.name, condition.labels, terms)))
    return tests


def _tests_on_people(run: Run) -> Iterator[tuple[str, Test]]:
    """The tests of the task's effects on people's data, each after the name of its effect.

    A term uses the last phase that asked its question or, with no phases, the last probes.
    """
    reader = ObservedContrasts(run, by_question=True, by_phase=False)
    has_phases = bool(phase_key(run.conditions[0]))
    for part in _effect_parts(run.conditions[0]):
        signed_names = [
            SignedNames(sign, {"problem": problem, "question": question})
            for sign, problem, question in part.terms
        ]
        with at(f"task.effects.{part.effect}"):
            tests = reader.tests_of(part.name, signed_names)
        for test in tests:
            if has_phases:
                terms = [replace(term, phase=_last_phase(run, term)) for term in test.terms]
                yield part.effect, replace(test, terms=terms)
            else:
                yield part.effect, replace(test, last_probes=True)


def _last_phase(run: Run, term: Term) -> str:
    """The phase that most often came last among those in which a term's question was answered."""
    condition = run.conditions[term.condition]
    answers = every_answer(condition).filter(role=term.role, question=term.question)
    answers = answers.with_columns(episode=pl.struct(condition.episode_keys))
    answers = by_problem_name(condition, answers).filter(problem=term.problem)
    # Someone who stopped early says nothing of which phase was the last.
    episodes = answers.group_by("episode").agg(
        phases=pl.n_unique("phase"), phase=pl.col("phase").sort_by("answer_order").last()
    )
    complete_episodes = episodes.filter(pl.col("phases") == pl.max("phases"))
    return str(complete_episodes.select(pl.col("phase").mode().max()).collect().item())


def _effect_parts(condition: ConditionLog) -> Iterator[EffectPart]:
    if not condition.record["task"].get("effects"):  # A user's task need not be imported.
        return
    for effect, parts in effect_terms(condition.task).items():
        if any(problem in condition.skipped for terms in parts for _, problem, _ in terms):
            continue
        for number, terms in enumerate(parts, 1):
            name = f"{effect} ({number} of {len(parts)})" if len(parts) > 1 else effect
            yield EffectPart(effect, name, terms)
