"""A module that is imported on first use, for Numba, which cannot see through `lazy import`."""

from importlib import import_module
from types import ModuleType
from typing import Any


def lazy_module(name: str) -> Any:
    """It is kept out of `sys.modules`, where `inspect` would touch it."""

    class Module(ModuleType):
        def __getattr__(self, attribute: str) -> Any:
            return getattr(import_module(name), attribute)

    return Module(name)
