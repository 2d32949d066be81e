"""Figures that any task can have. Each is a matplotlib Figure, which needs no pyplot.

Start with `style.py`, which has the colours, panels and legends that all of them share. A report's
first figure is usually from `effects.py`.
"""
