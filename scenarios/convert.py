"""Turning a PALMS file, or a calmr design table saved as CSV, into a scenario."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from ..environments import InputError
from ..environments.conditioning.notation import NAME, US, spell
from ..environments.errors import at, unknown
from ..environments.sheets import WORKBOOKS, read_sheet
from .files import MAX_BYTES, load

SHUFFLED_SUBJECTS = 100
PALMS_CUE = r"[A-Z]'*(?:\^[0-9]+)?"
PALMS_MODELS = {  # Our name for each model, and for each of the parameters that it uses.
    "rescorla wagner": (
        "rescorla_wagner",
        {"alpha": "salience", "beta": "rate", "betan": "absent_rate"},
    ),
    "pearce kaye hall": (
        "pearce_kaye_hall",
        {
            "alpha": "attention",
            "beta": "rate",
            "betan": "inhibition_rate",
            "gamma": "attention_rate",
            "salience": "salience",
        },
    ),
}
PALMS_DEFAULTS = {"alpha": 0.1, "beta": 0.3, "betan": 0.2, "gamma": 0.15, "salience": 0.5}
PALMS_SYNONYMS = {"adaptive_type": "model", "betap": "beta", "beta_neg": "betan", "lamda": "lambda"}
PER_CUE = ("alpha", "salience", "habituation")
OTHER_MODELS_PARAMETERS = "alpha_mack alpha_hall thetae thetai habituation xi_hall rho nu kay"


@dataclass
class Draft:
    """What a file says, in a scenario's terms."""

    designs: dict[str, list[str]] = field(default_factory=dict)
    task: dict[str, Any] = field(default_factory=dict)
    model: str = "rescorla_wagner"
    params: dict[str, Any] = field(default_factory=dict)
    subjects: int = SHUFFLED_SUBJECTS  # If anything is shuffled; otherwise one is enough.
    remarks: list[str] = field(default_factory=list)

    @property
    def trials(self) -> str:
        """Every phase of every design, as one run of trial types."""
        text = "/".join(phase for phases in self.designs.values() for phase in phases)
        return "".join(text.split())

    def add(self, group: str, phases: list[str]) -> None:
        if not group:
            raise InputError("the group has no name")
        if group in self.designs:
            raise InputError(f"the group {group!r} is listed twice")
        self.designs[group] = phases


def convert(file: str | PathLike[str]) -> str:
    """The text of a scenario that does what a PALMS file or a calmr design table does.

    Whatever cannot be carried over is refused by name.
    """
    path = Path(file)
    is_table = path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS)
    draft = _calmr(path) if is_table else _palms(path)
    with at(path):
        if not draft.designs:
            raise InputError("has no groups")
        if is_table and not _outcomes(draft.trials):
            raise InputError("no trial has an outcome; write it as (US), or in brackets after a >")
        scenario = "\n".join(_lines(draft, path.name)) + "\n"
        load(tomllib.loads(scenario))
    return scenario


def _calmr(path: Path) -> Draft:
    """A row for each group and a column for each phase. Old versions add one to shuffle by."""
    header = [name.strip() for name in read_sheet(path, ["Group"]).header]
    first, *columns = filter(None, header)
    if first.casefold() != "group":
        raise InputError(f"{path}: Group should be the first column, and then the phases in order")
    sheet, draft = read_sheet(path, ["Group"], columns), Draft()
    for index, (group, *cells) in enumerate(sheet.cells.fill_null("").rows()):
        phases: list[str] = []
        for column, cell in zip(columns, cells, strict=True):
            if not re.fullmatch("[Rr][0-9]+", column) and cell.upper() not in ("TRUE", "FALSE"):
                phases.append("" if cell == "NA" else cell)  # calmr's trials start with a count.
            elif not phases or cell.upper() not in ("TRUE", "FALSE", "NA", ""):
                raise sheet.fault(index, column, "should be TRUE or FALSE, after its phase")
            elif cell.upper() == "TRUE" and phases[-1]:
                phases[-1] = "!" + phases[-1].removeprefix("!")
        with at(f"{path}, row {sheet.rows[index]}"):
            draft.add(group, phases)
    if "" in header[1:]:
        draft.remarks.append("Columns with no heading were not read.")
    outcomes = _outcomes(draft.trials)
    if outcomes != [US]:
        draft.task["outcomes"] = outcomes
        draft.remarks.append(
            f"Taken as outcomes, each predicted separately: {', '.join(outcomes)}."
        )
    draft.remarks.append("A calmr table holds no model, so these are Epicycle's defaults.")
    return draft


def _outcomes(trials: str) -> list[str]:
    """calmr has only stimuli. Outcomes are those named US…, and long names that only follow a >."""
    sides = [trial.partition(">") for trial in trials.split("/")]
    before = "".join(cues for cues, arrow, _ in sides if arrow)
    after = re.findall(rf"\(({NAME})\)", "".join(later for _, _, later in sides))
    named = re.findall(r"\((US(?:[0-9_.][\w.]*)?)\)", trials.replace("+", "(US)"))
    return sorted({*named, *(name for name in after if f"({name})" not in before)})


def _palms(path: Path) -> Draft:
    draft = Draft(task={"shuffle": "phase"})
    given: dict[str, str] = {}
    with at(path):
        for number, line in enumerate(map(str.strip, _text(path).splitlines()), 1):
            with at(f"line {number}"):
                if line.startswith("@") and draft.designs:
                    raise InputError(
                        "parameters that change between groups cannot be carried over; "
                        "put them above the first group, or split the file"
                    )
                if line.startswith("@"):
                    settings = line[1:].partition("#")[0].split(";")
                    given |= dict(map(_setting, filter(str.strip, settings)))
                elif line and not line.startswith("#"):
                    draft.add(*_palms_group(line))
        _carry_over(given, draft)
    return draft


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"a PALMS file may take up to {MAX_BYTES // 10**6} MB")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it with that encoding") from None


def _palms_group(line: str) -> tuple[str, list[str]]:
    group, bar, phases = line.partition("|")
    if not bar:
        raise InputError(
            "should be a PALMS group and its phases, as in Blocking|10A+|10AB+; "
            "if this is a calmr table, end its name with .csv"
        )
    return group.strip(), [*map(_palms_phase, phases.partition("#")[0].split("|"))]


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise InputError(f"cannot read {text!r}; write parameters as in @alpha=0.15;beta=0.5")
    if own := re.fullmatch(rf"(\w+)_({PALMS_CUE})", name):
        return f"{own[1].lower()} {own[2]}", value
    return PALMS_SYNONYMS.get(name.lower(), name.lower()), value


def _palms_phase(text: str) -> str:
    parts = [part for part in "".join(text.split()).upper().split("/") if part]
    trials = [_palms_trial(part) for part in parts if part != "RAND"]
    return "!" + "/".join(trials) if "RAND" in parts and trials else "; ".join(trials)


def _palms_trial(text: str) -> str:
    if trial := re.fullmatch(rf"([0-9]*)((?:{PALMS_CUE})+)([+-]?)", text):
        return trial[1] + spell(re.findall(PALMS_CUE, trial[2])) + (trial[3] or "-")
    for mark, what in [
        ("++", "a double-strength outcome (++)"),
        ("=", "a parameter for one phase"),
        ("(", "a configural cue"),
    ]:
        if mark in text:
            raise InputError(f"{text!r} has {what}, which cannot be carried over")
    raise InputError(f"cannot read {text!r}; write trials as in 12AB+ or 4A'C^2-")


def _carry_over(given: dict[str, str], draft: Draft) -> None:
    """Give the draft a PALMS file's model and parameters, with PALMS's defaults for the rest."""
    model = given.pop("model", "Rescorla Wagner")
    if (key := " ".join(re.findall("[a-z]+", model.lower()))) not in PALMS_MODELS:
        raise InputError(
            f"the model {model!r} cannot be carried over; "
            "only Rescorla Wagner and Pearce Kaye Hall can"
        )
    if given.pop("configural_cues", "false").lower() not in ("false", "0"):
        raise InputError("configural_cues cannot be carried over")
    draft.model, ours = PALMS_MODELS[key]
    draft.params = {ours[name]: PALMS_DEFAULTS[name] for name in ours}
    known = [*PALMS_DEFAULTS, "lambda", "num_trials", *OTHER_MODELS_PARAMETERS.split()]
    cues, unused = set(re.findall(PALMS_CUE, draft.trials)), []
    for setting, text in given.items():
        name, _, cue = setting.partition(" ")
        if name not in known or (cue and name.partition("_")[0] not in PER_CUE):
            raise unknown("PALMS parameter", setting.replace(" ", "_"), known)
        if not re.fullmatch(r"[+-]?([0-9]{1,12}\.?|[0-9]{0,12}\.[0-9]+)(e-?[0-9]{1,2})?", text):
            raise InputError(f"{setting.replace(' ', '_')} should be a number, not {text!r}")
        if name == "num_trials":
            draft.subjects = int(float(text))  # PALMS averages over this many shuffles.
        elif name == "lambda":
            draft.task["outcomes"] = {US: float(text)}
        elif name not in ours or (cue and cue not in cues):
            unused.append(setting.replace(" ", "_"))
        elif cue:
            draft.params.setdefault(f"{ours[name]}s", {})[cue] = float(text)
        else:
            draft.params[ours[name]] = float(text)
    if missing := [name for name in ours if name not in given]:
        draft.remarks.append(
            f"Not in the file, so as PALMS's command line has them: {', '.join(missing)}."
        )
    if unused:
        draft.remarks.append(f"Of no effect on this model and design: {', '.join(unused)}.")


def _lines(draft: Draft, source: str) -> Iterator[str]:
    shuffled = "!" in draft.trials
    for remark in [f"The designs of {source}", *draft.remarks]:
        yield "# " + "".join(character if character.isprintable() else " " for character in remark)
    yield from ["seed = 1", f"subjects = {draft.subjects if shuffled else 1}", 'log = "beliefs"']
    for name, table in {
        "task": {"kind": "conditioning", **draft.task},
        "task.designs": draft.designs,
        f"groups.{draft.model}": {"model": draft.model, "params": draft.params},
    }.items():
        yield f"\n[{name}]"
        yield from _pairs(table)
    yield '\n# [groups.kalman]  # add any model beside it\n# model = "kalman"'


def _pairs(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if value != {}:
            yield f"{key if re.fullmatch('[A-Za-z0-9_-]+', key) else _toml(key)} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    # JSON's strings and lists are TOML's, but for one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
