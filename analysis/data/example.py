"""A file to practise importing on, made by the simulator."""

from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ...environments import InputError
from ...scenarios import bundled, run
from .map import BUNDLED

KEYS = ["group", "subject", "role", "problem", "trial"]


def example(name: str | PathLike[str]) -> list[Path]:
    """Write `NAME.csv`, with simulated participants of the lights game, and its `NAME.map.toml`."""
    data_path = Path(f"{name}.csv")
    map_path = Path(f"{name}.map.toml")
    for path in (data_path, map_path):
        if path.exists():
            raise InputError(f"{path} exists already; choose another name")
    _simulated_trials().write_csv(data_path)
    map_path.write_bytes((BUNDLED / "example.toml").read_bytes())
    return [data_path, map_path]


def _simulated_trials() -> pl.DataFrame:
    """A row for each trial, under the names that an experimenter's file might have."""
    with TemporaryDirectory(prefix="epicycle-") as folder:
        simulation = run(bundled()["simulated_study"], folder, workers=1)
        trials = simulation.events.filter(event="outcome")
        answers = simulation.judgements
    edges = pl.col("question").filter("response").str.join(" ").replace("", "none")
    reports = answers.group_by(KEYS).agg(report=edges)
    leader_id = _participant_id(pl.lit("autonomous"))
    return trials.join(reports, KEYS, maintain_order="left").select(
        id=_participant_id(pl.col("role")),
        condition="role",
        yoked_to=pl.when(pl.col("role") != "autonomous").then(leader_id),
        puzzle="problem",
        trial="trial",
        pushed="push",
        covered="cover",
        lights_on="lit",
        report="report",
    )


def _participant_id(role: pl.Expr) -> pl.Expr:
    return pl.format("simulated_{}_{}{}", "group", "subject", role.str.head(1))
