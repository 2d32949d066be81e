"""Values of a group's parameters, taken from its prior.

A point is one value for every parameter. Points from a Sobol sequence cover the prior evenly, and
serve for quasi-Monte Carlo integration over it. Simulated subjects get random values instead.
"""

from typing import Any

import numpy as np

from ...environments import Draws, Floats
from ...environments.support.parameters import ByName, Params
from ...scenarios.spec.role_spec import RoleSpec

CACHE_SIZE = 64
_cache: dict[Any, Params] = {}  # A search needs the same values for every design.


def sobol_points(spec: RoleSpec, count: int, seed: int) -> Params:
    """So many points that cover the prior evenly."""
    return _cached_params(spec, count, seed, None)


def random_params(spec: RoleSpec, count: int, seed: int, group: str) -> Params:
    """The parameters of so many subjects, drawn independently from the prior."""
    return _cached_params(spec, count, seed, group)


def sobol_quantiles(count: int, dimensions: int, seed: int) -> Floats:
    """(point, dimension), spread evenly between 0 and 1. More points begin with the same ones."""
    from scipy.stats import qmc  # Slow to import.

    sobol = qmc.Sobol(max(dimensions, 1), seed=seed)
    power_of_two = int(np.ceil(np.log2(count)))
    return np.asarray(sobol.random_base2(power_of_two)[:count])


def uncertain_parameters(spec: RoleSpec) -> list[str]:
    """The parameters that have a distribution. An entry of a table is named as in `saliences.A`."""
    names = []
    for name, value in spec.values.items():
        if isinstance(spec.settings[name], ByName):
            names += [f"{name}.{key}" for key, entry in value.items() if _is_distribution(entry)]
        elif _is_distribution(value):
            names.append(name)
    return names


def uncertain_values(spec: RoleSpec, params: Params) -> dict[str, Floats]:
    """The values in `params` of each parameter that has a distribution."""
    values = {}
    for name in uncertain_parameters(spec):
        parameter, _, key = name.partition(".")
        values[name] = params[parameter][key] if key else params[parameter]
    return values


def concatenate_params(first: Params, second: Params) -> dict[str, Any]:
    """Parameters that have the rows of `first` and then those of `second`."""
    params: dict[str, Any] = {}
    for name, value in first.items():
        if isinstance(value, dict):
            params[name] = concatenate_params(value, second[name])
        elif isinstance(value, np.ndarray):
            params[name] = np.concatenate([value, second[name]])
        else:
            params[name] = value
    return params


class _SobolDraws(Draws):
    """Gives each parameter the next dimension of a scrambled Sobol sequence, as its quantiles."""

    def __init__(self, count: int, dimensions: int, seed: int) -> None:
        super().__init__(np.arange(count))
        self._columns = iter(sobol_quantiles(count, dimensions, seed).T)

    def uniform(self, purpose: str, *shape: int, yoked: bool = False) -> Floats:
        return np.asarray(next(self._columns))


def _is_distribution(value: object) -> bool:
    """A scenario writes a distribution as a table, such as `{uniform = [0, 1]}`."""
    return isinstance(value, dict)


def _cached_params(spec: RoleSpec, count: int, seed: int, group: str | None) -> Params:
    """Random values for the subjects of a group or, with no group, Sobol points."""
    key = (repr(spec.values), count, seed, group)
    if key not in _cache:
        if len(_cache) == CACHE_SIZE:
            _cache.clear()
        if group is None:
            _cache[key] = spec.draw(_SobolDraws(count, len(uncertain_parameters(spec)), seed))
        else:
            _cache[key] = spec.draw(Draws(np.arange(count), seed, "design", group))
    return _cache[key]
