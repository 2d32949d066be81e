"""The analysis of the aliens.

Start with `analysis.py`, which declares the task's measures, its importer and its view. Most of the
measures and of the report come from `../graphs/`.
"""
