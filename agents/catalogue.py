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
    specific_baselines = [
        learner
        for learner in learners().values()
        if learner.learns_nothing and learner.understands is not Rules and serves(learner, task)
    ]
    return specific_baselines[0] if specific_baselines else learners()["constant"]


def label(model: str | type) -> str:
    """How a class is written in a scenario and in the log."""
    if isinstance(model, str):
        return model
    if model in (*learners().values(), *policies().values()):
        return str(vars(model)["name"])
    return f"{model.__module__}:{model.__qualname__}"


def find(model: str | type, base: type, folders: Sequence[Path]) -> Any:
    """The class that a scenario names: a built-in name, `module:Class`, or the class itself."""
    kind = "model" if base is Learner else "policy"
    built_in = learners() if base is Learner else policies()
    if isinstance(model, str) and ":" not in model:
        if model not in built_in:
            raise unknown(kind, model, built_in)
        return built_in[model]
    if isinstance(model, str):
        model_class = imported_class(model, folders, base)
    else:
        model_class = concrete(model, label(model), base)
    if base is Learner and not hasattr(model_class, "understands"):
        raise InputError(f"{label(model)} serves no task; subclass, say, LightsLearner")
    if base is Learner and len(signature(model_class.__init__).parameters) == 1:
        raise InputError(f"{label(model)} should set up its state in start(self), not in __init__")
    return model_class


def _by_name(base: type) -> dict[str, Any]:
    """The built-in subclasses that declare a name, and do not merely inherit one."""
    subclasses = defined_in(__package__, base)
    return {subclass.name: subclass for subclass in subclasses if "name" in vars(subclass)}
