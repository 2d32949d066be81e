"""`run`, `compare` and `report`, small and large, from the command line and in Python."""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import command, cpu_seconds, table

from epicycle import analysis
from epicycle.scenarios import load, run

SCENARIOS = [("autonomy", 10), ("autonomy", 200), ("zapping", 200)]


def timings(folder, name, subjects):
    out = folder / f"{name}-{subjects}"
    scenario = load(name, subjects=subjects)
    options = "--subjects", subjects, "--out", out, "--workers", 1, "--no-report"
    for arguments, function in [
        (("run", name, *options), lambda: run(scenario, out, workers=1, replace=True)),
        (("compare", out), lambda: analysis.compare(out)),
        (("report", out), lambda: analysis.report(out)),
    ]:
        usage = command(*arguments)
        python_seconds = cpu_seconds(function)
        yield name, subjects, arguments[0], usage.cpu_seconds, usage.megabytes, python_seconds


def main():
    with TemporaryDirectory() as folder:
        for name in dict(SCENARIOS):  # Compiling is not counted, nor in Python is start-up.
            analysis.report(run(load(name, subjects=2), Path(folder, name), workers=1))
        rows = (row for case in SCENARIOS for row in timings(Path(folder), *case))
        headings = ["Scenario", "Subjects", "Command", "CPU s", "Peak MB", "CPU s in Python"]
        table("Commands on bundled scenarios, with one worker", headings, rows)
    rows = ((f"`epicycle {word}`", command(word).cpu_seconds) for word in ("--help", "list"))
    table("Start-up", ["Command", "CPU s"], rows)
