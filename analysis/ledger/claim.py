"""A claim, and the checks that decide it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from math import hypot
from typing import Any

from ...environments import TIE
from ...scenarios.storage.run import Run
from ..measures.comparison import compare
from ..measures.intervals import t_margin
from ..measures.measure import scores
from ..measures.summaries import means

# Standard errors that count as a difference: by chance, about one check in 2,000.
CRITICAL_Z = 3.5


@dataclass(frozen=True)
class Estimate:
    """A simulated value and its standard error."""

    value: float
    error: float

    def __sub__(self, other: Estimate) -> Estimate:
        """The difference, with the standard error that it has if the two are independent."""
        return Estimate(self.value - other.value, hypot(self.error, other.error))


@dataclass(frozen=True)
class Check:
    """One comparison of a measured value with what a claim expects."""

    what: str
    expected: str
    measured: float
    holds: bool


@dataclass(frozen=True)
class Claim:
    """A statement, the scenario that tests it, and the checks to make on that scenario's run."""

    name: str
    source: str
    statement: str
    scenario: str  # A bundled one.
    checks: Callable[[Run], Iterable[Check]]
    changes: Mapping[str, Any] = field(default_factory=dict)  # To that scenario's keys.


def above(what: str, measured: float, bound: float, error: float = 0) -> Check:
    """A check that a value is clearly more than a bound, given its standard error."""
    return Check(what, f"> {bound:g}", measured, measured > bound + CRITICAL_Z * error + TIE)


def below(what: str, measured: float, bound: float, error: float = 0) -> Check:
    """A check that a value is clearly less than a bound, given its standard error."""
    return Check(what, f"< {bound:g}", measured, measured < bound - CRITICAL_Z * error - TIE)


def near(what: str, measured: float, value: float, error: float = 0, digits: int = 9) -> Check:
    """A check that `measured` is `value`, but for rounding to `digits` and the standard error."""
    holds = abs(measured - value) <= CRITICAL_Z * error + 10.0**-digits
    relation = "≈" if error or digits < 9 else "="
    return Check(what, f"{relation} {value:g}", measured, holds)


def accuracy(run: Run, group: str, **cell: Any) -> Estimate:
    """The final accuracy of a group's leaders."""
    labels = cell | {"group": group}
    condition = next(
        condition for condition in run.conditions if labels.items() <= condition.labels.items()
    )
    row = means(condition, scores, ["role"], "accuracy").row(0, named=True)
    return Estimate(row["accuracy"], (row["accuracy_sd"] or 0) / row["accuracy_n"] ** 0.5)


def advantage(run: Run, group: str, role: str, **cell: Any) -> Estimate:
    """The leader's advantage over a role."""
    row = compare(run).filter(group=group, role=role, **cell).row(0, named=True)
    if row["n"] < 2:
        return Estimate(row["difference"], float("inf"))
    half_width = (row["high"] - row["low"]) / 2
    critical_t = float(t_margin(1, row["n"] - 1))
    return Estimate(row["difference"], half_width / critical_t)
