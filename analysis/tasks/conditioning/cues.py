"""Reading which cues each row of people's data shows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice

import polars as pl

from ....environments.conditioning.stimuli import NUMBER, Compound, Stimulus, cues_of, plain
from ....environments.support.names import written
from ....environments.support.numbers import CellError
from ...data.coded import Coded, coded, combined
from ...data.importer import Importer
from ...data.names import split_cells, split_cues
from ...data.rows import MappedRows

MOST_NAMED = 20  # Cues in the note of what was read.


def read_cues(importer: Importer, outcomes: list[str]) -> Coded[Compound]:
    """Each row's cues, in one order whatever their order on the screen."""
    rows, several = importer.rows, importer.rows.several(importer.needs("cues"))
    if isinstance(rows.map.columns["cues"], list):
        names = [rows.sources[own].column for own in several]
        levels = combined(*(coded(pl.Series(rows.required(own, 0, 1))) for own in several))
        cues = levels.map(
            lambda own: tuple(Stimulus(*pair) for pair in zip(names, own, strict=True) if pair[1])
        )
    elif several:
        _refuse_shared_codes(rows, several)
        slots = combined(*map(rows.optional, several))
        cues = _respelt(rows, slots.map(lambda own: plain(filter(None, own))))
    else:
        cues = _respelt(rows, _decoded(rows, importer.names_in("cues", _compounds)))
    rows.refuse(cues.array(lambda own: not own), "cues", "no cue is present")
    repeats = cues.array(lambda own: len({(s.cue, s.period) for s in own}) < len(own))
    rows.refuse(repeats, "cues", "a cue is repeated")
    message = "a cue has the name of an outcome; give it another with the map's [codes]"
    rows.refuse(cues.array(lambda own: bool(set(cues_of(own)) & set(outcomes))), "cues", message)
    found = sorted(_names(cues))
    more = ", …" if len(found) > MOST_NAMED else ""
    rows.notes.append(f"the cues {', '.join(map(written, found[:MOST_NAMED]))}{more}")
    return cues


def _refuse_shared_codes(rows: MappedRows, columns: Sequence[str]) -> None:
    """Cue 1 and context 1 may be two things, whereas `tone` is the tone in any column."""
    codes = {
        name: {text for text in rows.optional(name).values if text and re.fullmatch(NUMBER, text)}
        for name in columns
        if rows.sources[name].prefix is None
    }
    for one, other in combinations(codes, 2):
        shared = codes[one] & codes[other]
        if shared:
            first, second = (rows.sources[name].column for name in (one, other))
            code = min(shared)
            rows.refuse(
                rows.optional(other).array(code.__eq__),
                other,
                f"is {code} here the same cue as {code} in the column {first!r}? If not, write "
                f'{{ column = "{second}", prefix = "{second} " }} for this column in the map. If '
                'it is, give it prefix = ""',
            )


def _compounds(texts: Sequence[str], separator: str | None) -> list[Compound]:
    """Cells such as `A B`, `tone*0.5` and `B > A`. A > in HTML is part of a name."""
    cells = [
        [text] if "<" in text else re.split(r"(?<=\w)\s*>\s*(?=[^\W\d])", text) for text in texts
    ]
    owners = [number for number, periods in enumerate(cells) for _ in periods]
    try:
        names = iter(split_cues([period for periods in cells for period in periods], separator))
    except CellError as error:
        raise CellError(str(error), owners[error.index]) from None
    return [
        tuple(
            _stimulus(name, period)
            for period, own in enumerate(islice(names, len(periods)))
            for name in own
        )
        for periods in cells
    ]


def _stimulus(name: str, period: int) -> Stimulus:
    if scaled := re.fullmatch(rf"(.*[^\W\d].*)\*({NUMBER})", name):
        return Stimulus(scaled[1], float(scaled[2]), period)
    return Stimulus(name, 1.0, period)


def _decoded(rows: MappedRows, cues: Coded[Compound]) -> Coded[Compound]:
    """A cell with one name has had its code already. Those with several have theirs now."""
    meanings = {str(meaning) for meaning in rows.map.codes.get("cues", {}).values()}
    made = {cue for own in split_cells(list(meanings)) for cue in own} | meanings
    new = rows.decoded("cues", [cue for cue in _names(cues) if cue not in made])
    renamed = cues.map(lambda own: [replace(s, cue=new.get(s.cue, s.cue)) for s in own])
    return renamed.map(lambda own: tuple(s for s in own if s.cue))


def _respelt(rows: MappedRows, cues: Coded[Compound]) -> Coded[Compound]:
    spelt = rows.spellings(_names(cues))
    renamed = cues.map(lambda own: [replace(s, cue=spelt[s.cue]) for s in own])
    return renamed.map(lambda own: tuple(sorted(own, key=lambda s: (s.period, s.cue)))).merged()


def _names(cues: Coded[Compound]) -> list[str]:
    return list(dict.fromkeys(stimulus.cue for own in cues.values for stimulus in own))
