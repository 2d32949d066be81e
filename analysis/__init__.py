"""Everything that reads a log: comparison, figures, report, import and fitting."""

from typing import TYPE_CHECKING

from ..environments.support.lazy import export_lazily

if TYPE_CHECKING:
    from ..scenarios.storage.run import Run, open_run
    from .data.example import example
    from .data.exporting import export
    from .data.importing import import_data
    from .designing.design import design
    from .designing.flexibility import flexibility
    from .designing.power import power
    from .fitting.fit import fit
    from .fitting.recovery import recover
    from .fitting.store import fits
    from .ledger.replication import replicate
    from .measures.comparison import compare
    from .measures.contrasts import contrast
    from .measures.measure import Mean
    from .measures.tracing import timeline, trace
    from .report.page import figures, report
    from .task_analysis import Analysis
    from .tasks.conditioning.measures import effect_sizes
    from .tasks.graphs.score import score
    from .tasks.lights.demo import try_study
else:
    export_lazily(
        __name__,
        {
            "..scenarios.storage.run": "Run open_run",
            ".data.example": "example",
            ".data.exporting": "export",
            ".data.importing": "import_data",
            ".designing.design": "design",
            ".designing.flexibility": "flexibility",
            ".designing.power": "power",
            ".fitting.fit": "fit",
            ".fitting.recovery": "recover",
            ".fitting.store": "fits",
            ".measures.comparison": "compare",
            ".measures.contrasts": "contrast",
            ".measures.measure": "Mean",
            ".task_analysis": "Analysis",
            ".measures.tracing": "timeline trace",
            ".ledger.replication": "replicate",
            ".report.page": "figures report",
            ".tasks.conditioning.measures": "effect_sizes",
            ".tasks.graphs.score": "score",
            ".tasks.lights.demo": "try_study",
        },
    )

__all__ = [
    "Analysis",
    "Mean",
    "Run",
    "compare",
    "contrast",
    "design",
    "effect_sizes",
    "example",
    "export",
    "figures",
    "fit",
    "fits",
    "flexibility",
    "import_data",
    "open_run",
    "power",
    "recover",
    "replicate",
    "report",
    "score",
    "timeline",
    "trace",
    "try_study",
]
