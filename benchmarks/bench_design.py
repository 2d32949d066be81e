"""Searches for a design: what they cost, and what their winners achieve on fresh subjects."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import command, table

from epicycle.analysis import design
from epicycle.analysis.ledger.designing import POINT_PRIORS, named_by_bic
from epicycle.scenarios import load, simulate


def search_row(name):
    with TemporaryDirectory() as folder:
        usage = command("design", name, "--out", folder, "--workers", 1)
        best = load(Path(folder, "best.toml"), seed=77)
        accuracy = design(best, workers=1).table["accuracy"].item()
    bic_accuracy = ""
    if name == "melinscak_bach":
        log = simulate(load(best, POINT_PRIORS, subjects=512))
        bic_accuracy = named_by_bic(log)[0]
    phases = json.dumps(best.task.designs["best"])
    return f"`{name}`", usage.cpu_seconds, usage.megabytes, accuracy, bic_accuracy, f"`{phases}`"


def main():
    headings = ["Scenario", "CPU s", "Peak MB", "Accuracy", "By their BIC", "Best design"]
    table("`design` with a search of 400", headings, map(search_row, ["search", "melinscak_bach"]))
