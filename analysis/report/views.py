"""Choosing the view of a run."""

from ...scenarios.storage.run import Run
from ..task_analysis import analysis_of
from .measured import MeasuredView
from .people import ChoicesView, PeopleView
from .scored import ScoredView
from .view import View


def view_of(run: Run) -> View:
    """The task's own view, unless the run lacks the answers that it would report."""
    task_view = analysis_of(run).view(run) or _default_view(run)
    if isinstance(task_view, MeasuredView):
        return task_view
    if not run.has_answers and (run.offers_choice or not run.has_questions):
        return ChoicesView(task_view)
    if run.conditions[0].people and not run.scored:
        return PeopleView(task_view)
    return task_view


def _default_view(run: Run) -> View:
    measures = analysis_of(run).measures
    if measures and not run.has_answers:
        return MeasuredView(run, measures[0])
    return ScoredView(run) if run.scored else View(run)
