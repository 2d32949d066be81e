"""Writing a file so that it appears whole or not at all."""

import os
from pathlib import Path
from uuid import uuid4


def draft_in(folder: Path, author: str = "") -> Path:
    """A hidden name, which no other file has, to write under until a file is whole."""
    return folder / f".{author}{uuid4().hex}.draft"


def atomic_write(
    path: Path, content: bytes, *, durable: bool = False, via: Path | None = None
) -> None:
    """A `durable` file is on the disk itself before it takes its name.

    `via` is a folder for the draft, if others read all the files in its own.
    """
    draft = draft_in(via or path.parent)
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
