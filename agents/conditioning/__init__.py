"""Learners that predict outcomes from cues."""

from .base import ByCue, ConditioningLearner

__all__ = ["ByCue", "ConditioningLearner"]
