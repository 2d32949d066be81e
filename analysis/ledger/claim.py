"""A claim, and the checks that decide it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...environments import TIE
from ...scenarios.storage.run import Run
from ..measures.comparison import compare
from ..measures.intervals import t_margin
from ..measures.measure import scores
from ..measures.summaries import means

Z = 3.5  # Standard errors that count as a difference: by chance, about one check in 2,000.


@dataclass(frozen=True)
class Check:
    what: str
    expected: str
    measured: float
    holds: bool


@dataclass(frozen=True)
class Claim:
    name: str
    source: str
    statement: str
    scenario: str  # A bundled one.
    checks: Callable[[Run], Iterable[Check]]
    changes: Mapping[str, Any] = field(default_factory=dict)  # To that scenario's keys.


def above(what: str, measured: float, bound: float, error: float = 0) -> Check:
    """Clearly more than a bound, given the standard error."""
    return Check(what, f"> {bound:g}", measured, measured > bound + Z * error + TIE)


def below(what: str, measured: float, bound: float, error: float = 0) -> Check:
    return Check(what, f"< {bound:g}", measured, measured < bound - Z * error - TIE)


def near(what: str, measured: float, value: float, error: float = 0, digits: int = 9) -> Check:
    """No further from a value than its rounding and the standard error allow."""
    holds = abs(measured - value) <= Z * error + 10.0**-digits
    return Check(what, f"≈ {value:g}" if error or digits < 9 else f"= {value:g}", measured, holds)


def accuracy(run: Run, group: str, **cell: Any) -> tuple[float, float]:
    """The final accuracy of a group's leaders, and its standard error."""
    condition = next(s for s in run.conditions if s.labels | cell | {"group": group} == s.labels)
    row = means(condition, scores, ["role"], "accuracy").row(0, named=True)
    return row["accuracy"], (row["accuracy_sd"] or 0) / row["accuracy_n"] ** 0.5


def advantage(run: Run, group: str, role: str, **cell: Any) -> tuple[float, float]:
    """The leader's advantage over a role, and its standard error."""
    row = compare(run).filter(group=group, role=role, **cell).row(0, named=True)
    if row["n"] < 2:
        return row["difference"], float("inf")
    width = row["high"] - row["low"]
    return row["difference"], width / 2 / float(t_margin(1, row["n"] - 1))
