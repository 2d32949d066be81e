"""Contrasts: what their terms name, and the tests that each comes to in a run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any

from ...environments import InputError, Task
from ...environments.abilities import questions_asked
from ...environments.responses import Discrete, NoResponse
from ...environments.support.errors import at
from ...environments.support.names import without_repeat_numbers
from ..storage.manifest import ARM, ConditionRecord
from .scenario import Contrast
from .term_names import MEETING, Names, Vocabulary

BY_QUESTION = (None, "response", "rt")  # Where answers are not scored, these measure one answer.
KEYS = (ARM, "group", "role", "problem", "question", "phase")  # What a term may name.


@dataclass(frozen=True)
class Term:
    """One mean that enters a test. It is taken over whatever is None here."""

    sign: int
    condition: int  # Its place among the run's conditions.
    role: str
    problem: str | None = None  # Every time that it was met.
    question: str | None = None
    phase: str | None = None
    meeting: str | None = None  # One of those times, by its name in the log, such as `chain#2`.
    levels: tuple[tuple[str, str], ...] = ()  # Covariates, each with the level that is wanted.


@dataclass(frozen=True)
class Test:
    """A contrast, at one value of each thing that it is repeated over."""

    name: str
    labels: Mapping[str, Any]
    terms: Sequence[Term]
    measure: str | None = None
    same_problems: bool = False  # Paired terms are taken on the problems that have them all.
    first: int | None = None  # Only so many of each subject's answers count.
    last: int | None = None
    last_probes: bool = False  # Only the last unbroken run of probes counts.


@dataclass(frozen=True)
class Place:
    """Something in a run that has a value, such as one role's answer to one question."""

    condition: int
    labels: Mapping[str, Any]


@dataclass(frozen=True)
class SignedNames:
    """A term as it was written: +1 or -1, and the names in its text."""

    sign: int
    names: Names


class Contrasts:
    """Reads contrasts against a run's conditions and their tasks.

    Answers that are right or wrong are scored as a whole, so then the tasks may be left out.
    """

    # Keys in which terms may differ without saying so, if no test has them all in common.
    implied_keys: Sequence[str] = ()
    problem_covariates: Collection[str] = ()

    def __init__(self, conditions: Sequence[ConditionRecord], tasks: Sequence[Task] = ()) -> None:
        self.conditions = conditions
        self.tasks = [
            task for task in tasks if not issubclass(task.response, Discrete | NoResponse)
        ]
        self.by_question = bool(self.tasks)

    def places(self, covariates: Sequence[str] = ()) -> list[Place]:
        """Everything that a term could stand for, told apart by some covariates too."""
        places = []
        for number, condition in enumerate(self.conditions):
            labels = {**condition["cell"], "group": condition["group"]}
            for role, item in product(condition["roles"], self._items(number)):
                places.append(Place(number, {**labels, "role": role, **item}))
        return places

    def levels(self) -> dict[str, list[str]]:
        """Each covariate's levels."""
        return {}

    def tests(self, name: str, contrast: Contrast) -> list[Test]:
        if self.tasks and contrast.measure not in BY_QUESTION:
            return Contrasts(self.conditions).tests(name, contrast)
        signed = []
        for side, sign in [("higher", 1), ("lower", -1)]:
            with at(side):
                texts = getattr(contrast, side)
                signed += [SignedNames(sign, self._vocabulary.read(text)) for text in texts]
        return [
            replace(test, measure=contrast.measure, first=contrast.first, last=contrast.last)
            for test in self.tests_of(name, signed)
        ]

    def tests_of(self, name: str, signed: Sequence[SignedNames]) -> list[Test]:
        """The tests of a contrast whose terms have been read already."""
        named = {key for term in signed for key in term.names}
        places = self.places(sorted(named - {*KEYS, MEETING}))
        averaged = self._averaged_keys(named)
        same_problems = "problem" in averaged and named.isdisjoint(self.problem_covariates)
        for implied in _subsets(self.implied_keys):
            terms_by_labels = [_terms(term, places, named | implied, averaged) for term in signed]
            tests = []
            for labels in terms_by_labels[0]:
                if all(labels in candidates for candidates in terms_by_labels):
                    terms = [candidates[labels] for candidates in terms_by_labels]
                    tests.append(Test(name, dict(labels), terms, same_problems=same_problems))
            if tests:
                return tests
        raise InputError("no arm, group or role has all of these terms; name one in each term")

    def _averaged_keys(self, named: set[str]) -> set[str]:
        """The keys that a contrast is not repeated over, because each term is a mean over them."""
        averaged = {MEETING, *(named - set(KEYS))}
        within_people = not named.isdisjoint(self.problem_covariates)
        if "problem" not in named and (within_people or not self.by_question):
            averaged.add("problem")
        return averaged

    def _items(self, number: int) -> list[Names]:
        """One condition's problems or, where answers are not scored, its questions."""
        problems = self.conditions[number]["problems"]
        if self.by_question:
            return [
                {"problem": problem, MEETING: problem, "question": question}
                for problem in problems
                for question in questions_asked(self.tasks[number], problem)
            ]
        names = without_repeat_numbers(problems)
        return [{"problem": names[problem], MEETING: problem} for problem in problems]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        labels_of_places = [place.labels for place in self.places()]
        names_by_key = {
            key: [labels[key] for labels in labels_of_places if labels.get(key) is not None]
            for key in KEYS
        }
        problem_by_meeting = {labels[MEETING]: labels["problem"] for labels in labels_of_places}
        return Vocabulary(names_by_key, problem_by_meeting, self.levels())


def _terms(
    signed: SignedNames, places: Sequence[Place], named: set[str], averaged: set[str]
) -> dict[Any, Term]:
    """What one term stands for, by the labels that its contrast is repeated over."""
    text = ": ".join(name for key, name in signed.names.items() if key != MEETING)
    matches: dict[Any, Place] = {}
    for place in places:
        if any(place.labels.get(key) != name for key, name in signed.names.items()):
            continue
        labels = {key: value for key, value in place.labels.items() if key not in averaged}
        repeated_over = tuple(
            (key, value)
            for key, value in labels.items()
            if key not in named and (key, value) != ("role", "passive")
        )
        earlier = matches.setdefault(repeated_over, Place(place.condition, labels)).labels
        for key, value in labels.items():
            if value != earlier[key]:
                raise InputError(
                    f"{text!r} could mean the {key} {earlier[key]!r} or {value!r}; name one"
                )
    if not matches:
        raise InputError(f"nothing in this run is {text!r}")
    return {repeated_over: _term(signed, place) for repeated_over, place in matches.items()}


def _term(signed: SignedNames, place: Place) -> Term:
    levels = {key: name for key, name in signed.names.items() if key not in (*KEYS, MEETING)}
    return Term(
        signed.sign,
        place.condition,
        place.labels["role"],
        problem=place.labels.get("problem"),
        question=place.labels.get("question"),
        phase=place.labels.get("phase"),
        meeting=signed.names.get(MEETING),
        levels=tuple(levels.items()),
    )


def _subsets(keys: Sequence[str]) -> Iterator[set[str]]:
    """Every set of some keys, the smallest first."""
    for size in range(len(keys) + 1):
        yield from map(set, combinations(keys, size))
