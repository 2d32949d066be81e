"""The scenario file, the SimPy experiment and its roles, the runner and the log."""

from .contract import check_model
from .files import bundled, load
from .listing import catalogue, new, parameters
from .log import Run
from .runner import run
from .scenario import Scenario

__all__ = [
    "Run",
    "Scenario",
    "bundled",
    "catalogue",
    "check_model",
    "load",
    "new",
    "parameters",
    "run",
]
