"""The telepathic aliens: watch their words, perhaps zap one, and say who reads whose mind.

Start with `task`, which has the settings and the apparatus. `rules` has what subjects are told, and
`likelihood` the chance of a pattern of words under a graph.
"""

from .rules import AliensRules, AliensTrial
from .task import Aliens

__all__ = ["Aliens", "AliensRules", "AliensTrial"]
