"""The `epicycle` command. Commands import what they need when they run, so that help is quick."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper

from cyclopts import App, CycloptsError, Group, Parameter

from . import analysing, fitting, importing, planning, serving, simulating

MODULES = (simulating, planning, serving, importing, fitting, analysing)
COMMANDS = {name: command for module in MODULES for name, command in module.COMMANDS.items()}
STEPS = {  # Of a study, as the help lists them.
    "Predict": ["new", "list", "run", "replicate", "flexibility"],
    "Plan": ["design", "power", "recover"],
    "Collect": ["serve", "participants", "exclude", "erase", "backup", "import"],
    "Analyse": ["compare", "contrast", "score", "trace", "fit", "report", "export"],
}
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = App(
    name="epicycle",
    help="Simulate the subjects of causal-learning and conditioning experiments.",
    version=lambda: version("epicycle"),
    default_parameter=Parameter(negative=()),
)
for number, (step, names) in enumerate(STEPS.items()):
    group = Group(step, sort_key=number)
    for order, name in enumerate(names):
        app.command(COMMANDS[name], name=name, group=group, sort_key=order)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Whatever the locale, names and rules print.
    resume = _how_to_resume(replacing=False)
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        resume = _how_to_resume(replacing=bound.arguments.get("replace", False))
        if arguments is None and command in COMMANDS.values():
            _start_quickly()
        command(*bound.args, **bound.kwargs)
    except KeyboardInterrupt:
        _leave(f"Stopped. {resume}", 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except CycloptsError as error:
        _leave(f"error: {error}", 2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        passing = error.errno in NO_ROOM or isinstance(error, ChildProcessError | ConnectionError)
        _leave(f"error: {place}{error.strerror or error}" + (f". {resume}" if passing else ""), 2)
    except MemoryError:
        _leave(f"error: out of memory. {resume}", 2)
    except Exception as error:
        from ..environments import InputError

        if not isinstance(error, InputError):
            raise
        _leave(f"error: {error}", 2)


def _start_quickly() -> None:
    """The garbage collector would spend a quarter of a short command on modules that never die."""
    gc.disable()
    import_module("..scenarios.storage.run", __package__)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)


def _how_to_resume(*, replacing: bool) -> str:
    command = "the same command " + ("without --replace" if replacing else "again")
    return f"Finished work is kept; give {command} to resume."


def _leave(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    raise SystemExit(status)
