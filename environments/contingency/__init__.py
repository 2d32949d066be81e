"""Contingency judgements: see how often an effect occurs with and without a cause, and rate it."""

from .rules import Cases, ContingencyRules
from .task import Contingency

__all__ = ["Cases", "Contingency", "ContingencyRules"]
