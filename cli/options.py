"""Options that several commands take."""

from typing import Annotated

from cyclopts import Parameter

Replace = Annotated[bool, Parameter(help="Delete the run that is in the folder already.")]
Json = Annotated[bool, Parameter(help="Print only a JSON list of rows.")]
Workers = Annotated[int | None, Parameter(help="How many cores to use. By default, all.")]
Scheduler = Annotated[str | None, Parameter(help="The address of a Dask scheduler to use instead.")]
Changes = Annotated[
    list[str] | None,
    Parameter(
        name="--set", help="Change a key of the scenario, as in task.trials=8. May be repeated."
    ),
]

# The parts of a contrast.
Higher = Annotated[
    list[str] | None, Parameter(help="A term to add, as in 'told: observer'. May be repeated.")
]
Lower = Annotated[list[str] | None, Parameter(help="A term to subtract. May be repeated.")]
First = Annotated[
    int | None,
    Parameter(help="Use only so many of each subject's first answers or, for a score, problems."),
]
Last = Annotated[
    int | None,
    Parameter(help="Use only so many of each subject's last answers or, for a score, problems."),
]


def overrides(assignments: list[str] | None, **options: int | None) -> dict[str, object]:
    """The values that texts such as `task.trials=8` assign, and any options that were given."""
    from ..scenarios.spec.keys import assignment

    assigned = dict(map(assignment, assignments or ()))
    given = {key: value for key, value in options.items() if value is not None}
    return assigned | given
