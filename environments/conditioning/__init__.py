"""Conditioning: cues are shown, an outcome may follow, and probes ask what is expected."""

from .rules import ConditioningRules, ConditioningTrial
from .task import Conditioning

__all__ = ["Conditioning", "ConditioningRules", "ConditioningTrial"]
