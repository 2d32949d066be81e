"""Scoring a run, against simulating `bayes` with information gain on the same design."""

from tempfile import TemporaryDirectory

from bench_lights import DIAMOND, scenario
from harness import command, cpu_seconds, table

from epicycle.analysis import score
from epicycle.scenarios import run

ROLES = ["autonomous", "follower", "observer"]


def time_row(roles, model):
    ideal_scenario = scenario(8000, DIAMOND, model="bayes", roles=roles)
    scored_scenario = scenario(8000, DIAMOND, model=model, roles=roles)
    with TemporaryDirectory() as root:
        folders = (f"{root}/{number}" for number in range(3))
        run_seconds = cpu_seconds(lambda: run(ideal_scenario, next(folders), workers=1), 3)
        log = run(scored_scenario, f"{root}/scored", workers=1)
        score_seconds = cpu_seconds(lambda: score(log, workers=1), 3)
        by_trial_seconds = cpu_seconds(lambda: score(log, by_trial=True, workers=1))
    shares = score_seconds / run_seconds, by_trial_seconds / run_seconds
    return f"`{model}`", len(roles), run_seconds, *shares


def memory_row(subjects):
    with TemporaryDirectory() as root:
        run(scenario(subjects, DIAMOND, model="guess"), root)
        return subjects, command("score", root, "--workers", 1).megabytes


def main():
    rows = [
        time_row(roles, model) for roles in (ROLES[:1], ROLES) for model in ("bayes", "neurath")
    ]
    headings = ["Scored", "Roles", "CPU s to simulate", "`score`", "`score --by-trial`"]
    table("Time to score 8,000 yoked sets, as a share of the time to simulate", headings, rows)
    table("Memory of `score`", ["Subjects", "Peak MB"], map(memory_row, (30_000, 120_000)))
