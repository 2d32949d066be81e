"""Choosing the view of a run."""

from ...scenarios.storage.run import Run
from ..task_analysis import analysis_of
from .measured import MeasuredView
from .people import ChoicesView, PeopleView
from .view import View


def view(run: Run) -> View:
    """The task's own view, unless the run lacks the answers that it would report."""
    task_view = analysis_of(run).view(run)
    if isinstance(task_view, MeasuredView):
        return task_view
    if not run.has_answers and (run.offers_choice or not run.has_questions):
        return ChoicesView(task_view)
    if run.conditions[0].people and not run.scored:
        return PeopleView(task_view)
    return task_view
