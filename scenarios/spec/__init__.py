"""The scenario file: its keys, loading it, and planning the work that it asks for.

Start at `scenario.py`, which declares the keys. `loading.py` reads a file, and `plan.py` turns it
into conditions and parts of work. `convert.py` writes a scenario from a PALMS or calmr file.
"""
