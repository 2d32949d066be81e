"""Running a scenario into a folder."""

from os import PathLike
from pathlib import Path
from tempfile import mkdtemp

from ..environments import InputError
from .experiment import simulate
from .files import Source, load
from .folder import claim, finish, identity, new_manifest, write_part
from .log import Run, damaged_file
from .plan import Part, parts, plan
from .scenario import Scenario
from .workers import spread


def run(
    scenario: Source,
    out: str | PathLike[str] | None = None,
    *,
    workers: int | None = None,
    replace: bool = False,
) -> Run:
    """Run a scenario into the folder `out`, or a temporary one, and open the result.

    `workers` is the number of processes. By default a short run stays in this one, and a longer
    one uses every core. Running again into the same folder does only what is left to do. A folder
    with another run is refused, unless `replace` is set.
    """
    scenario = scenario if isinstance(scenario, Scenario) else load(scenario)
    if workers is not None and workers < 1:
        raise InputError(f"workers: should be 1 or more, not {workers}")
    conditions = plan(scenario)
    manifest, work = new_manifest(scenario, conditions), parts(conditions)
    folder = Path(mkdtemp(prefix="epicycle-") if out is None else out).resolve()
    for condition in conditions:
        if condition.leaders and condition.leaders.sample.folder.resolve() == folder:
            raise InputError(
                f"{out} is the run that {condition.group} follows; choose a new folder"
            )

    claim(folder, manifest, replace=replace)
    left = [part for part in work if damaged_file(folder, part.number)]
    jobs = [(part, folder, identity(manifest)) for part in left]
    own_code = {model for condition in conditions for model in condition.own_code}
    list(spread(_do, jobs, [len(part.subjects) for part in left], workers, own_code))
    finish(folder, manifest, len(work))
    return Run(folder if out is None else out)


def _do(part: Part, folder: Path, run: str) -> None:
    write_part(folder, part.number, simulate(part), run)
