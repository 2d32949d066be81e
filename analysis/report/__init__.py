"""The report: its page, its tables, and the figures that any task can have.

Start with `page.py`, which writes the page from a `View` of the run (`view.py`). `views.py` chooses
the view: a task's own, or one from `scored.py`, `measured.py` or `people.py`. The sentences for a
methods section are in `methods.py` and `fit_methods.py`, and the figures are in `plots/`.
"""
