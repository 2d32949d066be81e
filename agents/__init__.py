"""Learners, and the policies that choose interventions."""

from ..environments import Option, Parameter
from .catalogue import learners, policies
from .causal.base import GraphLearner, LightsLearner
from .learner import Learner
from .policy import Policy

__all__ = [
    "GraphLearner",
    "Learner",
    "LightsLearner",
    "Option",
    "Parameter",
    "Policy",
    "learners",
    "policies",
]
