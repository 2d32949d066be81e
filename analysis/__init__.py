"""Everything that reads a log: comparison, figures, report and export."""

from ..scenarios.log import Run, open_run
from .comparison import compare
from .exporting import export
from .replication import replicate
from .reporting import figures, report
from .tracing import timeline, trace

__all__ = [
    "Run",
    "compare",
    "export",
    "figures",
    "open_run",
    "replicate",
    "report",
    "timeline",
    "trace",
]
