"""Noticing an optional method whose name is misspelt, and which would silently never run."""

from collections.abc import Sequence
from difflib import get_close_matches
from inspect import isfunction
from re import findall

import numpy as np

from ...environments import Draws, InputError, Task
from ...environments.support.user_code import source_files

OF_LEARNERS = ("start", "predict", "elapse", "state", "operations", "memory", "confident")
OF_TASKS = ("restore", "offers_choice", "response")
OF_RULES = ("offered", "interventions", "questions")
OF_APPARATUSES = ("after", "columns", "max_trials")
LIKENESS = 0.8  # Of two names, from 0 to 1, at which one is taken for a slip.


def check_learner_spelling(learner: type) -> None:
    optional = [name for name in OF_LEARNERS if hasattr(learner, name)]
    _check_spelling(learner, optional, learner)


def check_task_spelling(task: Task) -> None:
    apparatus = task.apparatus(task.problems[0], Draws(np.ones(1, int)))
    _check_spelling(type(task), OF_TASKS, type(task))
    _check_spelling(type(apparatus), OF_APPARATUSES, type(task))
    _check_spelling(type(apparatus.rules), OF_RULES, type(task))


def _check_spelling(checked: type, optional: Sequence[str], users_class: type) -> None:
    """`users_class` tells which files to search for a use of each of `checked`'s new methods."""
    text = b"\n".join(source.text for source in source_files(users_class).values())
    members = {
        name: member.fget if isinstance(member, property) else member
        for name, member in vars(checked).items()
    }
    methods = {name: member for name, member in members.items() if isfunction(member)}
    used = {name for method in methods.values() for name in method.__code__.co_names}
    used |= {name.decode() for name in findall(rb"\.(\w+)", text)}
    inherited = {name for base in checked.__bases__ for name in dir(base)}
    undefined = [name for name in optional if name not in members]
    for name in sorted(methods.keys() - used - inherited - set(optional)):
        for meant in get_close_matches(name, undefined, 1, LIKENESS):
            place = f"{checked.__module__}:{checked.__qualname__}.{name}"
            raise InputError(f"nothing calls {place}; did you mean {meant}?")
