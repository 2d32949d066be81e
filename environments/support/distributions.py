"""The distributions from which a scenario may draw a parameter."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import scipy

from .arrays import Floats
from .errors import InputError, unknown


def distribution(table: Mapping[str, Any]) -> Any:
    """A frozen scipy.stats distribution from its name and arguments: `{ beta = [4, 4] }`."""
    if len(table) != 1:
        raise InputError("a distribution is one name and its arguments, as in { beta = [4, 4] }")
    ((name, arguments),) = table.items()
    if name not in _families():
        raise unknown("scipy.stats distribution", name, _families())
    positional = []
    keywords = {}
    if isinstance(arguments, dict) and arguments:
        keywords = arguments
    elif isinstance(arguments, list):
        positional = arguments
    else:
        positional = [arguments]
    family = _families()[name]
    try:
        frozen = family(*positional, **keywords)
        values = [*positional, *keywords.values()]
        are_numbers = all(type(value) in (int, float) for value in values)
        valid = are_numbers and np.isfinite(frozen.ppf(0.5))
    except TypeError, ValueError:
        valid = False
    if not valid:
        scale = ["scale"] if hasattr(family, "pdf") else []
        expected = [*filter(None, [family.shapes]), "loc", *scale]
        raise InputError(f"{name} cannot take {arguments}; its arguments are {', '.join(expected)}")
    return frozen


@cache
def _families() -> dict[str, Any]:
    """Every family of distributions, by name: those of scipy.stats, and `probitnorm`."""
    from scipy import stats  # Slow to import, and most scenarios draw nothing.

    class ProbitNormal(stats.rv_continuous):
        """From 0 to 1, with a normal probit. A pooled fit's populations have this form."""

        def _argcheck(self, mean: Any, sd: Any) -> Any:  # type: ignore[override]
            return sd > 0

        def _cdf(self, x: Floats, mean: float, sd: float) -> Any:  # type: ignore[override]
            return scipy.special.ndtr((scipy.special.ndtri(x) - mean) / sd)

        def _ppf(self, q: Floats, mean: float, sd: float) -> Any:  # type: ignore[override]
            return scipy.special.ndtr(mean + sd * scipy.special.ndtri(q))

    kinds = stats.rv_continuous | stats.rv_discrete
    families = {key: family for key, family in vars(stats).items() if isinstance(family, kinds)}
    return families | {"probitnorm": ProbitNormal(a=0, b=1, name="probitnorm")}
