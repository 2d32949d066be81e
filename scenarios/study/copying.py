"""Backing up a study, whether or not it is being served."""

from os import PathLike
from pathlib import Path

from ...environments import InputError
from .database import FILE, StudyPath, snapshot


def backup(study: StudyPath, out: str | PathLike[str]) -> Path:
    """Copy a served study, as it stands at one moment, into the new folder `out`.

    The study may be open meanwhile. The copy can be imported or served. Gives its one file.
    """
    folder = Path(out)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; choose a new folder")
    with snapshot(study) as database:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{FILE}.partial"  # So that half a copy is never taken for a study.
        try:
            draft.touch(0o600)
            database.execute("VACUUM INTO ?", [str(draft.resolve())])
            return draft.rename(folder / FILE)
        finally:
            draft.unlink(missing_ok=True)
