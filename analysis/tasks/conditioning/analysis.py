"""What the conditioning task declares of its analysis."""

from typing import TYPE_CHECKING, Any

from ....scenarios.spec.scenario import Search
from ....scenarios.storage.run import Run
from ...task_analysis import Analysis
from .measures import MEASURES

if TYPE_CHECKING:
    from ...data.importer import Importer
    from ...designing.search_items import SearchItems
    from ...report.view import View


class ConditioningAnalysis(Analysis):
    def importer(self) -> type[Importer]:
        from .importer import ConditioningImporter

        return ConditioningImporter

    def view(self, run: Run) -> View:
        from .view import ConditioningView

        return ConditioningView(run)

    def search_items(self, task: Any, search: Search) -> SearchItems:
        from .search import items

        return items(task, search)


ANALYSIS = ConditioningAnalysis(MEASURES)
