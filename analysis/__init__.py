"""Everything that reads a log: comparison, figures, report, import and fitting."""

from ..scenarios.log import Run, open_run
from .comparison import compare
from .conditioning import effect_sizes
from .example import example
from .exporting import export
from .fitting.fit import fit
from .fitting.recovery import recover
from .fitting.store import fits
from .importing import import_data
from .planning import power
from .replication import replicate
from .reporting import figures, report
from .tracing import timeline, trace

__all__ = [
    "Run",
    "compare",
    "effect_sizes",
    "example",
    "export",
    "figures",
    "fit",
    "fits",
    "import_data",
    "open_run",
    "power",
    "recover",
    "replicate",
    "report",
    "timeline",
    "trace",
]
