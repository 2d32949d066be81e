"""What the contingency task declares of its analysis."""

from typing import TYPE_CHECKING

from ....scenarios.storage.run import Run
from ...task_analysis import Analysis

if TYPE_CHECKING:
    from ...data.importer import Importer
    from ...report.view import View


class ContingencyAnalysis(Analysis):
    def importer(self) -> type[Importer]:
        from .importer import ContingencyImporter

        return ContingencyImporter

    def view(self, run: Run) -> View:
        from .view import ContingencyView

        return ContingencyView(run)


ANALYSIS = ContingencyAnalysis()
