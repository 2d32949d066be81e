"""How time and memory go with workers, subjects and models. Every run is a new process."""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import command, table

SCENARIO = """
[task]
kind = "lights"
trials = 25
structures = { diamond = "A>B A>C B>D C>D" }
[groups.timed]
model = "bayes"
"""
YOKED = {"groups.timed.roles": '["autonomous", "follower", "observer"]'}
CHEAP = {**YOKED, "groups.timed.model": "simple_endorser", "task.trials": 8}
UNKNOWN = {"groups.timed.params.reliability": "unknown"}
FIVE = {"task.lights": 5, "task.hypotheses": "acyclic", "task.pushes": "any", "task.covers": "any"}
FIVE |= {"task.trials": 5}
MEMORY_CASES = {  # The number of subjects, and the changes to the scenario.
    "bayes": (5000, {}),
    "bayes, beliefs logged": (3000, {"log": "beliefs"}),
    "bayes, reliability unknown": (200, UNKNOWN),
    "particle_filter": (1000, {"groups.timed.model": "particle_filter"}),
    "bayes, five lights": (40, FIVE),
    "bayes, five lights, reliability unknown": (4, FIVE | UNKNOWN),
    "bayes, five lights, accuracy_gain": (4, FIVE | {"groups.timed.policy": "accuracy_gain"}),
}


def run(folder, subjects, *options, **changes):
    paths = folder / "scenario.toml", "--out", folder / "run"
    return command("run", *paths, "--replace", "--subjects", subjects, *options, **changes)


def workers(folder):
    serial = run(folder, 40_000, "--no-report", "--workers", 1, **UNKNOWN)
    parallel = run(folder, 40_000, "--no-report", "--workers", 2, **UNKNOWN)
    rows = [(1, serial.seconds, 1.0), (2, parallel.seconds, serial.seconds / parallel.seconds)]
    title = "Workers: bayes with an unknown reliability, 40,000 subjects, start-up included"
    table(title, ["Workers", "Seconds by the clock", "Speed-up"], rows)


def growth(folder):
    def row(subjects):
        usage = run(folder, subjects, "--workers", 1, **CHEAP)
        log_bytes = sum(path.stat().st_size for path in folder.glob("run/*/*.parquet"))
        report_bytes = (folder / "run" / "report.html").stat().st_size
        return (
            f"{subjects:,}",
            usage.cpu_seconds,
            usage.megabytes,
            log_bytes / 1e6,
            report_bytes / 1e3,
        )

    small_row = row(100_000)
    large_row = row(1_000_000)
    ratios = [large / small for small, large in zip(small_row[1:], large_row[1:], strict=True)]
    headings = ["Yoked sets", "CPU s", "Peak MB", "Log, MB", "Report, kB"]
    title = "Growth: simple_endorser in three roles, 8 trials, with the report"
    table(title, headings, [small_row, large_row, ("Ratio", *ratios)])


def memory(folder):
    rows = (
        (name, subjects, run(folder, subjects, "--no-report", "--workers", 1, **changes).megabytes)
        for name, (subjects, changes) in MEMORY_CASES.items()
    )
    table("The memory of one process", ["Model", "Subjects", "Peak MB"], rows)
    print("\nFive lights means the 29,281 acyclic graphs, with any pushes and covers.")


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "scenario.toml").write_text(SCENARIO)
        memory(folder)
        growth(folder)
        workers(folder)
