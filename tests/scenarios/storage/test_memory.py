"""Runs and fits that are held in memory."""

import subprocess
import sys

import pytest
from building import YOKED, lights
from disturbing import assert_same_tables
from polars.testing import assert_frame_equal

from epicycle import scenarios
from epicycle.analysis import compare, export, figures, fit, fits, report, trace
from epicycle.environments import InputError

SCENARIO = lights(6, log="beliefs", model="simple_endorser", roles=YOKED, params={"lapse": 0.2})


def test_a_run_in_memory_is_the_run_on_disk(simulate, tmp_path):
    on_disk = simulate(SCENARIO)
    in_memory = scenarios.simulate(SCENARIO)
    assert_same_tables(on_disk, in_memory)
    for analysis in (compare, trace, lambda run: fit(run, "guess,simple_endorser", workers=1)):
        assert_frame_equal(analysis(on_disk), analysis(in_memory))
    assert_frame_equal(fits(on_disk).latents, fits(in_memory).latents)
    assert set(figures(on_disk)) == set(figures(in_memory))
    assert len(export(in_memory, tmp_path)) == len(export(on_disk))
    with pytest.raises(InputError, match="in memory and has no folder"):
        report(in_memory)


WATCHED = f"""
import sys
from epicycle.analysis import fit
from epicycle.scenarios import simulate

def work():
    fit(simulate({SCENARIO}), "simple_endorser", workers=1)

work()  # Imports and compiled kernels come from the disk, once.

def watch(event, what):
    if event in ("open", "os.mkdir") and what[0] != "/proc/self/maps":
        print(what)

sys.addaudithook(watch)
work()
"""


def test_it_touches_no_disk():
    assert subprocess.check_output([sys.executable, "-c", WATCHED], text=True) == ""
