"""The lights game: push buttons, cover lights, and say which light has a sensor for which.

Start with `task`, which has the settings and the apparatus. `rules` has what players are told, and
`likelihood` the chance of an outcome under a graph. `factorised` only makes four lights faster.
"""

from .rules import LightsRules, LightsTrial
from .task import Lights

__all__ = ["Lights", "LightsRules", "LightsTrial"]
