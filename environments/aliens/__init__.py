"""The telepathic aliens: watch their words, perhaps zap one, and say who reads whose mind."""

from .rules import AliensRules, AliensTrial
from .task import Aliens

__all__ = ["Aliens", "AliensRules", "AliensTrial"]
