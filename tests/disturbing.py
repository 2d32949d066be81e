"""Scenarios of many parts, models that misbehave, and processes to kill."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGKILL

from polars.testing import assert_frame_equal

from epicycle.scenarios import Run
from epicycle.scenarios.storage.schema import TABLES

SCENARIO = """
subjects = 30
[task]
kind = "lights"
trials = 4
structures = { chain = "A>B B>C C>D", drawn = "random" }
[groups]
counter = { model = "counting", roles = ["autonomous", "follower", "observer"] }
own = { model = "%s:Wayward" }
[sweep]
seed = [1, 2, 3, 4, 5, 6]
"""
PARTS = 12

# The test steers this model through files beside it, so its code and its numbers stay the same.
MODEL = """
import os, pathlib, signal, time
from epicycle.agents.causal.counting import Counting

HERE = pathlib.Path(%r)

class Wayward(Counting):
    def observe(self, trial):
        if self.draws._address[0] >= 4:
            if (HERE / "raise").exists():
                1 / 0
            if (HERE / "die").exists():
                os.kill(os.getpid(), signal.SIGKILL)
            while (HERE / "wait").exists():
                (HERE / f"waiting-{os.getpid()}").touch()
                time.sleep(0.02)
        super().observe(trial)
"""


def write_study(folder):
    """A scenario file beside its model, whose later parts can be made to fail or to wait."""
    module = f"wayward_{abs(hash(folder))}"
    (folder / f"{module}.py").write_text(MODEL % str(folder))
    (folder / "study.toml").write_text(SCENARIO % module)
    return folder / "study.toml"


def assert_same_tables(folder, expected):
    run = Run(folder)
    for table in TABLES:
        ours, theirs = (r.scan(table).drop("model", strict=False) for r in (run, expected))
        assert_frame_equal(ours, theirs, rel_tol=0, abs_tol=1e-9)


def finished(folder):
    """Each finished part, with what would change if it were written again."""
    receipts = Path(folder).glob("checksums/*.json")
    return {(path.name, path.stat().st_ino, path.stat().st_mtime_ns) for path in receipts}


def waiting(folder):
    """The processes in which the model is being held up."""
    return [int(path.name.partition("-")[2]) for path in folder.glob("waiting-*")]


def until(condition):
    """Wait for something to be so. The limit only keeps a broken test from hanging."""
    limit = time.monotonic() + 180
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < limit
        time.sleep(0.005)


@contextmanager
def started(module, *arguments, **options):
    """A Python process in a group of its own, as a shell would start it. None of it survives."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, SIGKILL)
