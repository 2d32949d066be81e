"""Everything that reads a log: comparison, figures, report and export."""

from ..scenarios.log import Run, open_run
from .comparison import compare
from .exporting import export
from .importing import import_data
from .replication import replicate
from .reporting import figures, report
from .tracing import timeline, trace

__all__ = [
    "Run",
    "compare",
    "export",
    "figures",
    "import_data",
    "open_run",
    "replicate",
    "report",
    "timeline",
    "trace",
]
