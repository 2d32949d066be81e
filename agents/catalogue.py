"""The built-in models and policies, and users' own."""

from collections.abc import Sequence
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Any

from ..environments import InputError, Rules, Task
from ..environments.catalogue import concrete, defined_in, imported_class
from ..environments.support.errors import unknown
from .learner import AnyLearner, Learner
from .policy import AnyPolicy, Policy


@cache
def learners() -> dict[str, type[AnyLearner]]:
    return _by_name(Learner)


@cache
def policies() -> dict[str, type[AnyPolicy]]:
    return _by_name(Policy)


def serves(learner: type[AnyLearner], task: type[Task]) -> bool:
    return issubclass(task.rules_type, learner.understands)


def baseline(task: type[Task]) -> type[AnyLearner]:
    """The simplest model that learns nothing in a task: `constant`, unless the task has another."""
    particular = [
        learner
        for learner in learners().values()
        if learner.learns_nothing and learner.understands is not Rules and serves(learner, task)
    ]
    return particular[0] if particular else learners()["constant"]


def label(model: str | type) -> str:
    """How a class is written in a scenario and in the log."""
    if isinstance(model, str):
        return model
    if model in (*learners().values(), *policies().values()):
        return str(vars(model)["name"])
    return f"{model.__module__}:{model.__qualname__}"


def find(model: str | type, base: type, folders: Sequence[Path]) -> Any:
    """The class that a scenario names: a built-in name, `module:Class`, or the class itself."""
    what, built_in = ("model", learners()) if base is Learner else ("policy", policies())
    if isinstance(model, str) and ":" not in model:
        if model not in built_in:
            raise unknown(what, model, built_in)
        return built_in[model]
    if isinstance(model, str):
        found = imported_class(model, folders, base)
    else:
        found = concrete(model, label(model), base)
    if base is Learner and not hasattr(found, "understands"):
        raise InputError(f"{label(model)} serves no task; subclass, say, LightsLearner")
    if base is Learner and len(signature(found.__init__).parameters) == 1:
        raise InputError(f"{label(model)} should set up its state in start(self), not in __init__")
    return found


def _by_name(base: type) -> dict[str, Any]:
    named = [found for found in defined_in(__package__, base) if "name" in vars(found)]
    return {found.name: found for found in named}
