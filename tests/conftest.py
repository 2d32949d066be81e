import tomllib
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from epicycle.analysis import import_data
from epicycle.cli import main
from epicycle.scenarios import load, run

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def shared():
    """Other people's numbers and data, which may not be redistributed."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of outside reference data is absent")
    return folder


@pytest.fixture(scope="session")
def simulate(tmp_path_factory):
    """Run a scenario in this process, with changes as `load` takes them."""
    folder = tmp_path_factory.mktemp("runs")
    numbers = count()
    return lambda scenario, changes=None, **keys: run(
        load(scenario, changes, **keys), folder / str(next(numbers)), workers=1
    )


@pytest.fixture
def epicycle(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Gives its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


@pytest.fixture
def case(tmp_path):
    """Import one of the folders in `cases`, with any keys of its map changed."""

    def importing(name, data="data.csv", map="map.toml", **changes):
        folder = Path(__file__).parent / "cases" / name
        mapping = folder / map if map.endswith(".toml") else map
        if changes:
            mapping = tomllib.loads(mapping.read_text("utf-8")) | changes
        return import_data(folder / data, tmp_path / "run", map=mapping, replace=True)

    return importing
