"""The scenario file, the SimPy experiment and its roles, the runner and the log."""

lazy from .contract.checking import check_model
lazy from .execution.runner import run, simulate
lazy from .listing import catalogue, new, parameters
lazy from .spec.loading import bundled, load
lazy from .spec.scenario import Scenario
lazy from .storage.run import Run
lazy from .study.copying import backup
lazy from .study.removing import erase, exclude
lazy from .study.roster import participants
lazy from .study.serving import serve

__all__ = [
    "Run",
    "Scenario",
    "backup",
    "bundled",
    "catalogue",
    "check_model",
    "erase",
    "exclude",
    "load",
    "new",
    "parameters",
    "participants",
    "run",
    "serve",
    "simulate",
]
