"""Contingency judgements: see how often an effect occurs with and without a cause, and rate it.

Start with `task`, which has the settings and the apparatus. `rules` has what subjects see and are
asked, `tables` describes one problem, and `table_file` reads many problems from a user's file.
"""

from .rules import Cases, ContingencyRules
from .task import Contingency

__all__ = ["Cases", "Contingency", "ContingencyRules"]
