"""Numbers as people and their programs write them."""

import numpy as np
import polars as pl

from .arrays import Floats, first_true
from .errors import InputError

# How R, PsychoPy, jsPsych, MATLAB, pandas and Excel write that there is no value.
MISSING = ("NA", "None", "null", "NaN", "nan", "undefined", "N/A", "n/a", "#N/A")
SPREADSHEET_ERROR = r"^(#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC|ERROR)!|#NAME\?|Err:\d{3}|#{4,})$"
MISSING_CODES = (-9, -88, -99, -888, -999, -9999, -99999, 88, 99, 888, 999, 9999, 99999)
NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
PERCENTAGE = r"(\d)\s*%$"
GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # Its mark may as well set off thousands.
# A mark plainly sets off thousands if it is no decimal mark, or comes twice, or before another.
THOUSANDS = {
    r"[ '\u202f]": r"^[+-]?\d{1,3}([ '\u202f]\d{3})+([.,]\d+)?$",
    ",": r"^[+-]?\d{1,3},\d{3}((,\d{3})+|(,\d{3})*\.\d+)$",
    r"\.": r"^[+-]?\d{1,3}\.\d{3}((\.\d{3})+|(\.\d{3})*,\d+)$",
}


class CellError(InputError):
    """A fault in one of some values. Whoever knows where they came from adds the place."""

    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


def read_numbers(texts: pl.Series, *, among_semicolons: bool) -> pl.Series:
    """Texts as floats, with null where one is empty or `MISSING`. 92% is 0.92."""
    text = texts.replace(MISSING, None).str.replace("−", "-", literal=True)
    percentages = text.str.contains(PERCENTAGE)
    text = text.str.replace(PERCENTAGE, "${1}")
    text = _without_thousands_marks(text)
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    readable = text.str.contains(NUMBER) & numbers.is_finite().fill_null(False)
    index = first_true(text.is_not_null() & ~readable)
    if index is not None:
        raise CellError(f"should be a number, not {text[index]!r}", index)
    _refuse_ambiguous_marks(text, among_semicolons)
    return (numbers / 100).zip_with(percentages.fill_null(False), numbers)


def _without_thousands_marks(text: pl.Series) -> pl.Series:
    """Numbers without those marks that can only be setting off thousands."""
    for mark, pattern in THOUSANDS.items():
        marked = text.str.contains(pattern)
        if marked.any():
            text = text.str.replace_all(mark, "").zip_with(marked, text)
    return text


def _refuse_ambiguous_marks(text: pl.Series, among_semicolons: bool) -> None:
    """Stop at a number such as 1,234, unless its mark is known to be the decimal one.

    The rest of the column shows which is the decimal mark. Failing that it is a point, except among
    semicolons, which are used where a point sets off thousands.
    """
    ambiguous = text.str.contains(GROUPED)
    if not ambiguous.any():
        return
    decimal_marks = [
        mark for mark in ".," if (text.str.contains(mark, literal=True) & ~ambiguous).any()
    ]
    if not decimal_marks and not among_semicolons:
        decimal_marks = ["."]
    if len(decimal_marks) == 1:
        ambiguous &= ~text.str.contains(decimal_marks[0], literal=True)
    index = first_true(ambiguous)
    if index is not None:
        raise CellError(
            f"{text[index]!r} is ambiguous; leave out a mark that sets off thousands, "
            "or end a decimal with one more 0",
            index,
        )


def refuse_missing_codes(numbers: Floats, scale: tuple[float, float] | None = None) -> None:
    """Stop at a conventional code for no value, such as −99, that is far from all the others.

    A number within the ends of a `scale` that the user has stated is taken at its word.
    """
    coded = np.isin(numbers, MISSING_CODES)
    if scale:
        coded &= (numbers < min(scale)) | (numbers > max(scale))
    others = numbers[~coded & ~np.isnan(numbers)]
    if not len(others):
        return
    low = others.min()
    high = others.max()
    far = (numbers < low - (high - low) / 2) | (numbers > high + max(high - low, abs(high)))
    index = first_true(coded & far)
    if index is not None:
        code = f"{numbers[index]:g}"
        raise CellError(
            f"{code} is far from the other values ({low:g} to {high:g}), and may be a code for no "
            f"value. If it is, set missing = [{code}]; if it is a real value, set missing = []",
            index,
        )
