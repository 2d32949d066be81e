"""The analysis of conditioning.

Start with `analysis.py`, which declares the rest. `measures.py` finds predictions and effects, and
`view.py` reports them with `headlines.py`, `figures.py` and `methods.py`. `importer.py` and
`cues.py` read people's data, and `search.py` says which designs a search may try.
"""
