"""Commands that run a study on people."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .output import tell
from .simulating import Changes, overrides


def serve(
    scenario: str,
    /,
    *,
    out: Path | None = None,
    port: int = 8000,
    host: str = "127.0.0.1",
    try_: Annotated[bool, Parameter(name="--try")] = False,
    changes: Changes = None,
) -> None:
    """Let people play the lights game in a browser.

    Args:
        scenario: A TOML file whose groups have model = "human", or the bundled `study`.
        out: The folder that keeps the study. Give it again to go on after a stop.
        port: The port to listen on.
        host: The address to listen on. By default, only this machine can connect.
        try_: Store nothing, let anyone play at once, and show them their score.
    """
    from .. import analysis, scenarios
    from ..environments import InputError

    if try_ == (out is not None):
        raise InputError("give either --out, with a folder for the data, or --try, to store none")
    loaded = scenarios.load(scenario, overrides(changes))
    if out:
        scenarios.serve(loaded, out, host=host, port=port)
        tell(f"Stopped. To analyse what there is so far: epicycle import {out} --out RUN")
    else:
        analysis.try_study(loaded, host=host, port=port)


COMMANDS: dict[str, Callable[..., None]] = {"serve": serve}
