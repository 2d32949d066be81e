"""Each built-in task's own measures, figures, view and importer.

Start with a task's `analysis.py`, such as `lights/analysis.py`, which declares the rest. `graphs/`
is no task: it holds what the lights and the aliens share.
"""
