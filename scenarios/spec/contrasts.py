"""Contrasts: what their terms name, and the tests that each comes to in a run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from ...environments import InputError, Task
from ...environments.abilities import questions_asked
from ...environments.responses import Discrete, NoResponse
from ...environments.support.errors import at, unknown
from ...environments.support.text import composed
from ..storage.manifest import ARM, HUMAN, ConditionRecord
from .scenario import Contrast

Names = dict[str, str]  # By key.
BY_QUESTION = (None, "response", "rt")  # Where answers are not scored, these measure one answer.


@dataclass(frozen=True)
class Term:
    """One mean that enters a test. With no `problem`, it is the mean over problems."""

    sign: int
    condition: int  # Its place among the run's conditions.
    role: str
    problem: str | None = None
    question: str | None = None
    phase: str | None = None  # Of people's data. It stands for the mean of the answers given in it.


@dataclass(frozen=True)
class Test:
    """A contrast, at one value of each thing that it is repeated over."""

    name: str
    labels: Mapping[str, Any]
    terms: Sequence[Term]
    measure: str | None = None


class Contrasts:
    """Reads contrasts against a run's conditions and their tasks.

    Answers that are right or wrong are scored as a whole, so then the tasks may be left out.
    """

    def __init__(
        self,
        conditions: Sequence[ConditionRecord],
        tasks: Sequence[Task] = (),
        phases: Iterable[str] = (),
    ) -> None:
        self.conditions = conditions
        self.questions = questions = [
            {problem: questions_asked(task, problem) for problem in own["problems"]}
            for own, task in zip(conditions, tasks, strict=False)
            if not issubclass(task.response, Discrete | NoResponse)
        ]
        known = {
            ARM: (own["cell"][ARM] for own in conditions if ARM in own["cell"]),
            "group": (own["group"] for own in conditions),
            "role": (role for own in conditions for role in own["roles"]),
            "problem": (problem for own in conditions for problem in own["problems"]),
            "question": (name for own in questions for asked in own.values() for name in asked),
            "phase": phases if questions else (),
        }
        self.known = {key: dict.fromkeys(names) for key, names in known.items()}

    def tests(self, name: str, contrast: Contrast) -> list[Test]:
        if self.questions and contrast.measure not in BY_QUESTION:
            return Contrasts(self.conditions).tests(name, contrast)
        signed = []
        for side, sign in [("higher", 1), ("lower", -1)]:
            with at(side):
                signed += [(sign, self._names(text)) for text in getattr(contrast, side)]
        return self.tests_of(name, signed, contrast.measure)

    def tests_of(
        self, name: str, signed: Sequence[tuple[int, Names]], measure: str | None = None
    ) -> list[Test]:
        """From terms that are read already, each with its sign."""
        named = {key for _, names in signed for key in names}
        if "phase" in named and not all("phase" in names for _, names in signed):
            raise InputError("if one term names a phase, every term should")
        tests = self._complete(name, signed, named, measure)
        people = all(r["model"] == HUMAN for own in self.conditions for r in own["roles"].values())
        if not tests and people and "group" not in named:
            # Each design may have been met by a group of its own.
            tests = self._complete(name, signed, named | {"group"}, measure)
        if not tests:
            raise InputError("no arm, group or role has all of these terms; name one in each term")
        return tests

    def _complete(
        self, name: str, signed: Sequence[tuple[int, Names]], named: set[str], measure: str | None
    ) -> list[Test]:
        """A test wherever every term is found."""
        each = [self._terms(sign, names, named) for sign, names in signed]
        return [
            Test(name, dict(labels), [terms[labels] for terms in each], measure)
            for labels in each[0]
            if all(labels in terms for terms in each)
        ]

    def _terms(self, sign: int, names: Names, named: set[str]) -> dict[Any, Term]:
        """What one term stands for, by the labels that its contrast is repeated over."""
        found: dict[Any, tuple[dict[str, Any], Term]] = {}
        for labels, term in self._matching(sign, names, by_problem="problem" in named):
            repeated = tuple((key, value) for key, value in labels.items() if key not in named)
            other, _ = found.setdefault(repeated, (labels, term))
            if open_keys := [key for key in labels if labels[key] != other[key]]:
                key = open_keys[0]
                raise InputError(
                    f"{_text(names)!r} could mean the {key} {other[key]!r} or {labels[key]!r}; "
                    "name one"
                )
        if not found:
            raise InputError(f"nothing in this run is {_text(names)!r}")
        return {repeated: term for repeated, (_, term) in found.items()}

    def _matching(
        self, sign: int, names: Names, *, by_problem: bool
    ) -> Iterator[tuple[dict[str, Any], Term]]:
        def wanted(key: str, options: Iterable[str]) -> list[str]:
            return [option for option in options if names.get(key, option) == option]

        for number, own in enumerate(self.conditions):
            labels = {**own["cell"], "group": own["group"]}
            if any(labels[key] != names[key] for key in labels.keys() & names.keys()):
                continue
            items: list[Names] = [{}]
            if self.questions:
                items = [
                    {"problem": problem, "question": question}
                    for problem in wanted("problem", self.questions[number])
                    for question in wanted("question", self.questions[number][problem])
                ]
            elif by_problem:
                items = [{"problem": problem} for problem in wanted("problem", own["problems"])]
            for role, item in product(wanted("role", own["roles"]), items):
                shown = {} if role == "passive" else {"role": role}
                yield (
                    labels | shown | item,
                    Term(sign, number, role, phase=names.get("phase"), **item),
                )

    def _names(self, text: str) -> Names:
        readings = list(self._readings(composed(text).split(":"), {}))
        if len(readings) == 1:
            return readings[0]
        if readings:
            first, second = (": ".join(map("=".join, own.items())) for own in readings[:2])
            raise InputError(f"{text!r} has two meanings; write {first!r} or {second!r}")
        everything = [name for names in self.known.values() for name in names]
        for piece in map(str.strip, text.split(":")):
            if not any(self._meanings(piece)):
                raise unknown("name", piece, everything)
        raise InputError(f"{text!r} names two things of one kind; make them two terms, in a list")

    def _readings(self, pieces: Sequence[str], names: Names) -> Iterator[Names]:
        """Every way to read the pieces as names. A name may have colons of its own."""
        if not pieces:
            yield names
        for count in range(1, len(pieces) + 1):
            for key, name in self._meanings(":".join(pieces[:count]).strip()):
                if key not in names:
                    yield from self._readings(pieces[count:], names | {key: name})

    def _meanings(self, piece: str) -> Iterator[tuple[str, str]]:
        for key, known in self.known.items():
            for name in dict.fromkeys([piece, piece.removeprefix(f"{key}=")]):
                if name in known:
                    yield key, name


def _text(names: Names) -> str:
    return ": ".join(names.values())
