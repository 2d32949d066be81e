"""Reading the text of users' files."""

import codecs
import logging
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from .errors import InputError

NO_BREAK_SPACE = "\xa0"
# A spreadsheet would run text that starts like this. An apostrophe before it keeps it text.
FORMULA = r"^('*\s*[=+\-@]|'*[\t\r])"
USUAL_ENCODINGS = ("utf-8", "cp1252")  # The second is that of Windows in western languages.
_inputs: set[Path] = set()


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str


def read_input(path: Path) -> bytes:
    """The bytes of a user's file. No run that this process replaces will delete it."""
    _inputs.add(path.resolve())
    return path.read_bytes()


def is_input(path: Path) -> bool:
    """Whether this process has read a file as a user's input."""
    return path.resolve() in _inputs


def read_text(path: Path) -> str:
    """A user's file as text, whether it was saved as UTF-8, UTF-16 or Windows' own encoding."""
    return decoded(path).text


def decoded(path: Path, encoding: str | None = None) -> Decoded:
    """A user's file as text. One that begins by naming its kind of Unicode is read as that."""
    from bs4 import UnicodeDammit  # Slow to import.

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # Our message says more.
    tried = [encoding] if encoding else list(USUAL_ENCODINGS)
    decoding = UnicodeDammit(read_input(path), user_encodings=tried)
    used = codecs.lookup(decoding.original_encoding or tried[0]).name
    expected = [decoding.detector.sniffed_encoding or tried[0], *tried]
    # Any other encoding is the library's guess, and a guess may make two names into one.
    guessed = used not in {codecs.lookup(name).name for name in expected}
    is_empty = decoding.unicode_markup == ""  # The library takes that for a failure.
    if (decoding.contains_replacement_characters or guessed) and not is_empty:
        raise InputError(
            f"is not text in the encoding {' or '.join(tried)}. Save it as UTF-8; or, in the map "
            'of an import, name its encoding, as in encoding = "shift_jis"'
        )
    return Decoded(decoding.unicode_markup or "", used)


def composed(text: str) -> str:
    """The one spelling of text that Unicode can spell in several ways, as it can é or a space."""
    return normalize("NFC", text).replace(NO_BREAK_SPACE, " ")
