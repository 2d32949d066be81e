"""The analysis of contingency judgements.

Start with `analysis.py`, which declares the importer and the view. `measures.py` sets models'
answers beside people's ratings, and `view.py` reports them with `figures.py`.
"""
