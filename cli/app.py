"""The `epicycle` command. Commands import what they need when they run, so that help is quick."""

import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from . import analysing, people, simulating

app = App(
    name="epicycle",
    help="Simulate the subjects of causal-learning and conditioning experiments.",
    version=lambda: version("epicycle"),
    default_parameter=Parameter(negative=()),
    result_action="return_none",
    suppress_keyboard_interrupt=False,
)
for order, (name, command) in enumerate(
    (simulating.COMMANDS | analysing.COMMANDS | people.COMMANDS).items()
):
    app.command(command, name=name, sort_key=order)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except KeyboardInterrupt:
        _leave("Stopped. Finished work is kept; give the same command again to resume.", 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except CycloptsError as error:
        _leave(f"error: {error}", 2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _leave(f"error: {place}{error.strerror or error}", 2)
    except ValueError as error:
        from ..environments import InputError

        if not isinstance(error, InputError):
            raise
        _leave(f"error: {error}", 2)


def _leave(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    raise SystemExit(status)
