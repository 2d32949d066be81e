"""Points that cover a group's parameters evenly."""

from typing import Any

import numpy as np

from ...environments import Draws, Floats
from ...environments.support.parameters import ByName, Params
from ...scenarios.spec.role_spec import RoleSpec

MOST_KEPT = 64
_kept: dict[Any, Params] = {}


class _Sobol(Draws):
    """Each purpose has its own dimension of a scrambled Sobol sequence."""

    def __init__(self, count: int, dimensions: int, seed: int) -> None:
        super().__init__(np.arange(count))
        self._columns = iter(sobol_quantiles(count, dimensions, seed).T)

    def uniform(self, purpose: str, *shape: int, yoked: bool = False) -> Floats:
        return np.asarray(next(self._columns))


def sobol_quantiles(count: int, dimensions: int, seed: int) -> Floats:
    """(points, dimensions), spread evenly between 0 and 1. More points begin with the same ones."""
    from scipy.stats import qmc  # Slow to import.

    sobol = qmc.Sobol(max(dimensions, 1), seed=seed)
    return np.asarray(sobol.random_base2(int(np.ceil(np.log2(count))))[:count])


def sobol_points(spec: RoleSpec, count: int, seed: int) -> Params:
    """Values for all the parameters. They are kept, since a search needs them for every design."""
    return _drawn(spec, count, seed, None)


def fresh_subjects(spec: RoleSpec, count: int, seed: int, group: str) -> Params:
    return _drawn(spec, count, seed, group)


def drawn_names(spec: RoleSpec) -> list[str]:
    """The parameters that have a distribution. An entry of a table is named as in `saliences.A`."""
    names = []
    for name, value in spec.values.items():
        if isinstance(spec.settings[name], ByName):
            names += [f"{name}.{entry}" for entry, own in value.items() if isinstance(own, dict)]
        elif isinstance(value, dict):
            names.append(name)
    return names


def joined_params(first: Params, second: Params) -> dict[str, Any]:
    """The subjects of one and then those of the other."""

    def join(a: Any, b: Any) -> Any:
        if isinstance(a, dict):
            return joined_params(a, b)
        return np.concatenate([a, b]) if isinstance(a, np.ndarray) else a

    return {name: join(value, second[name]) for name, value in first.items()}


def _drawn(spec: RoleSpec, count: int, seed: int, group: str | None) -> Params:
    if (key := (repr(spec.values), count, seed, group)) not in _kept:
        if len(_kept) == MOST_KEPT:
            _kept.clear()
        if group is None:
            _kept[key] = spec.draw(_Sobol(count, len(drawn_names(spec)), seed))
        else:
            _kept[key] = spec.draw(Draws(np.arange(count), seed, "design", group))
    return _kept[key]
