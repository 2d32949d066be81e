"""Reading the text of users' files."""

from pathlib import Path
from unicodedata import normalize

NO_BREAK_SPACE = "\xa0"
# A spreadsheet would run text that starts like this. An apostrophe before it keeps it text.
FORMULA = r"^('*\s*[=+\-@]|'*[\t\r])"
_inputs: set[Path] = set()


def read_input(path: Path) -> bytes:
    """The bytes of a user's file. No run that this process replaces will delete it."""
    _inputs.add(path.resolve())
    return path.read_bytes()


def is_input(path: Path) -> bool:
    return path.resolve() in _inputs


def read_text(path: Path) -> str:
    """A user's file as text, whether it was saved as UTF-8, UTF-16 or Windows' own encoding."""
    from bs4 import UnicodeDammit  # Slow to import.

    return UnicodeDammit(read_input(path), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def composed(text: str) -> str:
    """The one spelling of text that Unicode can spell in several ways, as it can é or a space."""
    return normalize("NFC", text).replace(NO_BREAK_SPACE, " ")
