"""The command that imports people's data."""

from collections.abc import Callable
from pathlib import Path

from .options import Replace
from .output import say, show_view, tell


def import_(*files: Path, out: Path, map: str | None = None, replace: Replace = False) -> None:
    """Make a run folder from people's data.

    Args:
        files: Tables (CSV, TSV, workbooks, JSON or Parquet) or folders of them; or the folder of
            a served study.
        out: The folder for the run.
        map: A TOML file that says what the columns hold, or the name of a bundled one. Without
            it, the files must come from `epicycle serve` or `epicycle export`.
    """
    from .. import analysis
    from ..analysis.report.views import view_of

    run = analysis.import_data(files, out, map=map, replace=replace)
    tell(f"Read {'; '.join(run.manifest['imported'])}.\n")
    run_view = view_of(run)
    say(f"The task, as it was understood: {run_view.task_in_words()}")
    print()
    show_view(run_view, json=False)
    tell(f"\nRun: {out}")


COMMANDS: dict[str, Callable[..., None]] = {"import": import_}
