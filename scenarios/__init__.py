"""The scenario file, the SimPy experiment and its roles, the runner and the log."""

from typing import TYPE_CHECKING

from ..environments.support.lazy import export_lazily

if TYPE_CHECKING:
    from .contract.checking import check_model
    from .execution.runner import run, simulate
    from .listing import catalogue, new, parameters
    from .spec.loading import bundled, load
    from .spec.scenario import Scenario
    from .storage.run import Run
    from .study.copying import backup
    from .study.removing import erase, exclude
    from .study.roster import participants
    from .study.serving import serve
else:
    export_lazily(
        __name__,
        {
            ".contract.checking": "check_model",
            ".execution.runner": "run simulate",
            ".listing": "catalogue new parameters",
            ".spec.loading": "bundled load",
            ".spec.scenario": "Scenario",
            ".storage.run": "Run",
            ".study.copying": "backup",
            ".study.removing": "erase exclude",
            ".study.roster": "participants",
            ".study.serving": "serve",
        },
    )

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
