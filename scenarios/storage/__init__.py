"""The log's tables and manifest, in memory or in a folder.

Start at `run.py`, which is a finished run as analysis reads it. `schema.py` has the tables' columns
and `manifest.py` the description of a run. `folder.py` writes a run, `stores.py` reads its parts,
and `outputs.py` keeps track of the files that are later made from it.
"""
