"""What the lights task declares of its analysis."""

from typing import TYPE_CHECKING, Any

from ....scenarios.spec.scenario import Search
from ....scenarios.storage.run import Run
from ...task_analysis import Analysis
from .measures import MEASURES

if TYPE_CHECKING:
    from ...data.importer import Importer
    from ...designing.space import Items
    from ...report.view import View


class LightsAnalysis(Analysis):
    def importer(self) -> type[Importer]:
        from .importer import LightsImporter

        return LightsImporter

    def view(self, run: Run) -> View:
        from .view import LightsView

        return LightsView(run)

    def search_items(self, task: Any, search: Search) -> Items:
        from .search import items

        return items(task, search)


ANALYSIS = LightsAnalysis(MEASURES)
