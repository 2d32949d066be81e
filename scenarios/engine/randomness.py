"""Finding out whether a model's state rests on random numbers."""

from collections.abc import Callable
from enum import Enum, auto

from ...agents.capabilities import Approximates
from ...environments import Draws, Floats, Ints
from ...environments.support.protocols import provides
from ..spec.role_spec import RoleSpec


class Randomness(Enum):
    NONE = auto()
    NUMERICAL = auto()  # Its random numbers only approximate an integral.
    HIDDEN = auto()  # They are events in the subject's mind, which the data do not show.


def declared_randomness(spec: RoleSpec, *, may_be_inattentive: bool = False) -> Randomness | None:
    """What is known without running the model, or None if nothing is."""
    if may_be_inattentive or spec.values["inattention"]:
        return Randomness.HIDDEN
    return Randomness.NUMERICAL if provides(spec.learner, Approximates) else None


def randomness(
    spec: RoleSpec,
    subjects: Ints,
    go_through_trials: Callable[[Draws], object],
    *,
    may_be_inattentive: bool = False,
) -> Randomness:
    """Unless the model declares it, take it through its trials and see if it asks for a number."""
    declared = declared_randomness(spec, may_be_inattentive=may_be_inattentive)
    if declared:
        return declared
    try:
        go_through_trials(_RefusedDraws(subjects))
    except _AskedError:
        return Randomness.HIDDEN
    return Randomness.NONE


class _AskedError(Exception):
    pass


class _RefusedDraws(Draws):
    def uniform(self, purpose: str, *shape: int, yoked: bool = False) -> Floats:
        raise _AskedError

    def again(self, time: int) -> Draws:
        raise _AskedError
