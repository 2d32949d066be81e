"""The analysis of the lights game.

Start with `analysis.py`, which declares the measures, the importer, the view and what a search may
vary. The ideal learner's scores and most of the report come from `../graphs/`. `demo.py` lets
anyone play a study and see their score.
"""
