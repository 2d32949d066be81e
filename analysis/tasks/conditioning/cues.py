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
    rows = importer.rows
    cues = _cues_as_written(importer)
    rows.refuse(cues.array(lambda compound: not compound), "cues", "no cue is present")
    rows.refuse(cues.array(_repeats_a_cue), "cues", "a cue is repeated")
    clashes = cues.array(lambda compound: bool(set(cues_of(compound)) & set(outcomes)))
    message = "a cue has the name of an outcome; give it another with the map's [codes]"
    rows.refuse(clashes, "cues", message)
    names = sorted(_names(cues))
    more = ", …" if len(names) > MOST_NAMED else ""
    rows.notes.append(f"the cues {', '.join(map(written, names[:MOST_NAMED]))}{more}")
    return cues


def _cues_as_written(importer: Importer) -> Coded[Compound]:
    """From a column for each cue, from several columns of names, or from one column of lists."""
    rows = importer.rows
    columns = rows.several(importer.needs("cues"))
    if isinstance(rows.map.columns["cues"], list):
        return _from_intensities(rows, columns)
    if columns:
        _refuse_shared_codes(rows, columns)
        slots = combined(*map(rows.optional, columns))
        return _respelt(rows, slots.map(lambda names: plain(filter(None, names))))
    return _respelt(rows, _decoded(rows, importer.names_in("cues", _compounds)))


def _from_intensities(rows: MappedRows, columns: Sequence[str]) -> Coded[Compound]:
    """Each column is named after a cue and holds its intensity, which is 0 if it is absent."""
    cues = [rows.sources[column].column for column in columns]

    def compound(intensities: Sequence[float]) -> Compound:
        pairs = zip(cues, intensities, strict=True)
        return tuple(Stimulus(cue, intensity) for cue, intensity in pairs if intensity)

    coded_columns = (coded(pl.Series(rows.required(column, 0, 1))) for column in columns)
    return combined(*coded_columns).map(compound)


def _repeats_a_cue(compound: Compound) -> bool:
    return len({(stimulus.cue, stimulus.period) for stimulus in compound}) < len(compound)


def _refuse_shared_codes(rows: MappedRows, columns: Sequence[str]) -> None:
    """Cue 1 and context 1 may be two things, whereas `tone` is the tone in any column."""
    codes = {
        name: {text for text in rows.optional(name).values if text and re.fullmatch(NUMBER, text)}
        for name in columns
        if rows.sources[name].prefix is None
    }
    for earlier, later in combinations(codes, 2):
        shared = codes[earlier] & codes[later]
        if shared:
            first, second = (rows.sources[name].column for name in (earlier, later))
            code = min(shared)
            rows.refuse(
                rows.optional(later).array(code.__eq__),
                later,
                f"is {code} here the same cue as {code} in the column {first!r}? If not, write "
                f'{{ column = "{second}", prefix = "{second} " }} for this column in the map. If '
                'it is, give it prefix = ""',
            )


def _compounds(texts: Sequence[str], separator: str | None) -> list[Compound]:
    """Cells such as `A B`, `tone*0.5` and `B > A`. A > in HTML is part of a name."""
    cells = [
        [text] if "<" in text else re.split(r"(?<=\w)\s*>\s*(?=[^\W\d])", text) for text in texts
    ]
    cell_of_period = [number for number, periods in enumerate(cells) for _ in periods]
    try:
        names = iter(split_cues([period for periods in cells for period in periods], separator))
    except CellError as error:
        raise CellError(str(error), cell_of_period[error.index]) from None
    return [
        tuple(
            _stimulus(name, period)
            for period, period_names in enumerate(islice(names, len(periods)))
            for name in period_names
        )
        for periods in cells
    ]


def _stimulus(name: str, period: int) -> Stimulus:
    scaled = re.fullmatch(rf"(.*[^\W\d].*)\*({NUMBER})", name)
    if scaled:
        return Stimulus(scaled[1], float(scaled[2]), period)
    return Stimulus(name, 1.0, period)


def _decoded(rows: MappedRows, cues: Coded[Compound]) -> Coded[Compound]:
    """A cell with one name has had its code already. Those with several have theirs now."""
    meanings = {str(meaning) for meaning in rows.map.codes.get("cues", {}).values()}
    already_decoded = {cue for names in split_cells(list(meanings)) for cue in names} | meanings
    new_names = rows.decoded("cues", [cue for cue in _names(cues) if cue not in already_decoded])

    def decode(compound: Compound) -> Compound:
        stimuli = (
            replace(stimulus, cue=new_names.get(stimulus.cue, stimulus.cue))
            for stimulus in compound
        )
        return tuple(stimulus for stimulus in stimuli if stimulus.cue)

    return cues.map(decode)


def _respelt(rows: MappedRows, cues: Coded[Compound]) -> Coded[Compound]:
    """The compounds with one spelling for each cue, and their stimuli in a standard order."""
    spellings = rows.spellings(_names(cues))

    def respell(compound: Compound) -> Compound:
        stimuli = (replace(stimulus, cue=spellings[stimulus.cue]) for stimulus in compound)
        return tuple(sorted(stimuli, key=lambda stimulus: (stimulus.period, stimulus.cue)))

    return cues.map(respell).merged()


def _names(cues: Coded[Compound]) -> list[str]:
    return list(dict.fromkeys(stimulus.cue for compound in cues.values for stimulus in compound))
