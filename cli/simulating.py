"""Commands that describe and run scenarios."""

from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .output import Json, Scheduler, Workers, say, show, show_view, tell

HEADINGS = {"task": "Tasks", "policy": "Policies", "scenario": "Bundled scenarios"}
Changes = Annotated[
    list[str] | None,
    Parameter(
        name="--set", help="Change a key of the scenario, as in task.trials=8. May be repeated."
    ),
]


def run(
    scenario: str,
    /,
    *,
    out: Path | None = None,
    seed: int | None = None,
    subjects: int | None = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    shard: str | None = None,
    changes: Changes = None,
    no_report: bool = False,
    replace: bool = False,
    json: Json = False,
) -> None:
    """Run a scenario, print the result and write a report.

    Args:
        scenario: A TOML file, or the name of a bundled scenario.
        out: The folder for the run. By default, runs/ and the scenario's name.
        seed: Use this seed.
        subjects: Use this many yoked sets in each group that has no size of its own.
        shard: Do only this share of the work, as in 2/8. The last to end completes the run.
        no_report: Do not write report.html.
        replace: Delete the run that is in the folder already.
    """

    from .. import analysis, scenarios
    from ..analysis.report.views import view

    loaded = scenarios.load(scenario, overrides(changes, seed=seed, subjects=subjects))
    folder = out or Path("runs", Path(scenario).stem)
    done = scenarios.run(
        loaded, folder, workers=workers, scheduler=scheduler, shard=shard, replace=replace
    )
    if done is None:
        tell(f"Shard {shard} is done. The last shard to end will complete {folder}.")
        if json:
            print("[]")
        return
    show_view(view(done), json)
    tell(f"\nRun: {folder}" if no_report else f"\nReport: {analysis.report(done)}")


def list_(name: str | None = None, /, *, json: Json = False) -> None:
    """Show the tasks, models, policies and bundled scenarios.

    Args:
        name: Show instead the parameters of this task, model or policy, or the game's `texts`.
    """
    from ..scenarios import catalogue, parameters

    if name is not None or json:
        show(catalogue() if name is None else parameters(name), json, wrap=True)
        return
    for (kind,), own in catalogue().partition_by("kind", as_dict=True).items():
        by_task = own.partition_by("tasks", as_dict=True) if kind == "model" else {("",): own}
        for (tasks,), rows in sorted(by_task.items(), key=lambda part: len(part[0][0])):
            say(f"Models for {tasks}" if tasks else HEADINGS[kind])
            show(rows.select("name", "summary"), json, wrap=True)
            print()


def new(
    name: str,
    /,
    *,
    task: str = "lights",
    source: Annotated[Path | None, Parameter(name="--from")] = None,
    outcomes: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None,
    example: bool = False,
) -> None:
    """Write a scenario with comments, for you to edit.

    Args:
        name: The file to write; .toml is added if need be.
        task: The task that it is for, or a bundled scenario to copy.
        source: Convert this PALMS file, or calmr design table saved as CSV.
        outcomes: Which of a calmr table's stimuli are outcomes, as in --outcomes US Food.
        example: Write instead a file of simulated participants and its map, to practise on.
    """
    if example:
        from .. import analysis

        print(*analysis.example(name), sep="\n")
    else:
        from .. import scenarios

        path = scenarios.new(name, task, source=source, outcomes=outcomes)
        if source:
            lines = path.read_text("utf-8").splitlines()[1:]
            for remark in takewhile(lambda line: line.startswith("#"), lines):
                tell(remark.removeprefix("# "))
        print(path)


def replicate(
    *claims: str, subjects: int | None = None, workers: Workers = None, json: Json = False
) -> None:
    """Test published claims by simulation, and say which hold.

    Args:
        claims: The names of the claims to run. By default, all.
        subjects: Use at most this many subjects in a group, which is quicker and less sure.
    """
    from .. import analysis

    table = analysis.replicate(claims, subjects=subjects, workers=workers)
    if json:
        show(table, json)
        return
    for row in table.iter_rows(named=True):
        say(f"{row['claim']}: {row['verdict'].upper()}")
        say(f"{row['statement']} ({row['source']}; scenario {row['scenario']})", "  ")
        for what, expected, measured, passed in zip(
            row["check"], row["expected"], row["measured"], row["passed"], strict=True
        ):
            print(f"  {'yes' if passed else 'NO ':3}  {what}: {measured:z.4g}, expected {expected}")
        print()


def overrides(changes: list[str] | None, **keys: int | None) -> dict[str, object]:
    from ..scenarios.spec.keys import assignment

    given = {key: value for key, value in keys.items() if value is not None}
    return dict(map(assignment, changes or ())) | given


COMMANDS: dict[str, Callable[..., None]] = {
    "run": run,
    "list": list_,
    "new": new,
    "replicate": replicate,
}
