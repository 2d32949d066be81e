"""The lights game: push buttons, cover lights, and say which light has a sensor for which."""

from .rules import LightsRules, LightsTrial
from .task import Lights

__all__ = ["Lights", "LightsRules", "LightsTrial"]
