"""Taking a group's parameters from the population that a pooled fit found."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from ...agents.catalogue import label
from ...environments import InputError
from ...environments.support.errors import at, unknown
from ..storage.outputs import fit_path
from .scenario import Group, Scenario


def with_fitted_params(scenario: Scenario) -> Scenario:
    """The scenario with each `params_from` replaced by what it stands for, so a run records it."""
    groups = dict(scenario.groups)
    for name, group in groups.items():
        if group.params_from:
            with at(f"groups.{name}.params_from"):
                params = _population_params(group, scenario.folder) | group.params
            stated_keys = group.model_dump(exclude_unset=True, exclude={"params_from"})
            groups[name] = Group.model_validate(stated_keys | {"params": params})
    return scenario.model_copy(update={"groups": groups})


def _population_params(group: Group, folder: Path) -> dict[str, Any]:
    assert group.params_from
    source = group.params_from
    path = folder / source.run / fit_path(source.name, "params")
    table = pl.read_parquet(path, glob=False) if path.is_file() else pl.DataFrame()
    if table.is_empty():
        raise InputError(f"{source.run} has no such pooled fit; see `epicycle fit --pooled`")
    params_by_model = dict(table.select("model", "params").rows())
    model = source.model or label(group.model)
    if model not in params_by_model:
        raise unknown("fitted model", model, params_by_model)
    return dict(json.loads(params_by_model[model]))
