"""Finding the classes that a folder defines, so that adding one touches a single file."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from .task import Task


def defined_in(package: str, base: type) -> list[Any]:
    """The concrete subclasses of `base` in a package and the packages inside it."""
    modules = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    return [
        found
        for module in modules
        for found in vars(import_module(module.name)).values()
        if isinstance(found, type)
        and issubclass(found, base)
        and found.__module__ == module.name
        and not inspect.isabstract(found)
    ]


@cache
def tasks() -> dict[str, type[Task]]:
    """Every task, by its `kind`."""
    return {task.model_fields["kind"].default: task for task in defined_in(__package__, Task)}
