"""The slowest kinds of work, beside another version of Epicycle.

Set EPICYCLE_OTHER to the Python of an environment in which that version is installed.
"""

import os
import subprocess
import sys
from pathlib import Path

import workloads
from harness import table

TIMEOUT = 300  # Seconds that the other version is given for one piece of work.


def measure(python, name):
    """A workload's CPU seconds and, for a fit, its summed negative log likelihood as text."""
    line = [python, Path(workloads.__file__), name]
    process = subprocess.run(line, stdout=subprocess.PIPE, check=True, timeout=TIMEOUT)
    seconds, *nll = map(float, process.stdout.split())
    return seconds, f"{nll[0]:.2f}" if nll else ""


def row(name, other_python):
    our_seconds, our_nll = measure(sys.executable, name)
    try:
        their_seconds, their_nll = measure(other_python, name)
    except subprocess.TimeoutExpired:
        least_ratio = TIMEOUT / our_seconds
        return name, our_seconds, f"over {TIMEOUT}", f"over {least_ratio:.0f}", our_nll, ""
    return name, our_seconds, their_seconds, their_seconds / our_seconds, our_nll, their_nll


def main():
    other_python = os.environ.get("EPICYCLE_OTHER")
    if not other_python:
        print("\nThe comparison with another version is skipped: EPICYCLE_OTHER is not set.")
        return
    names = list(workloads.RUNS)
    if "EPICYCLE_DATA" in os.environ:
        names += workloads.FITS
    headings = ["Work", "CPU s", "The other's", "Ratio", "NLL", "The other's"]
    table("Beside another version", headings, (row(name, other_python) for name in names))
