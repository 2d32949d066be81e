"""The `epicycle` command. Each of its commands calls a Python function and prints the result.

`app.py` lists the commands and turns errors into messages. `options.py` has the options that
several commands take, and `output.py` prints. Each other file holds a few commands: start with
`run`, in `simulating.py`.
"""

from .app import main

__all__ = ["main"]
