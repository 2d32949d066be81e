"""Reading a PALMS file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...environments import InputError
from ...environments.conditioning import Conditioning
from ...environments.conditioning.stimuli import US, plain, spell
from ...environments.support.errors import at, unknown
from ...environments.support.text import read_text
from .draft import Draft
from .loading import MAX_BYTES
from .palms_models import DRAWING, NUMBERS, PER_CUE, SYNONYMS, PalmsModel, palms_model
from .scenario import checked

CUE = r"[A-ZÑ]'*(?:\^[0-9]+)?"
NUMBER = r"[+-]?([0-9]{1,12}\.?|[0-9]{0,12}\.[0-9]+)(e-?[0-9]{1,2})?"
CONFIGURAL = ("cc", "conf", "configural")
Settings = dict[str, str]  # A setting for one cue is under a key such as "alpha A".


@dataclass
class _Section:
    """Consecutive groups of a file that have the same settings above them."""

    settings: Settings
    groups: list[str]


def read_palms(path: Path) -> Draft:
    """Groups that have the same settings above them make one arm."""
    draft = Draft()
    settings: Settings = {}
    configural_groups: list[str] = []
    sections: list[_Section] = []
    with at(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a PALMS file may take up to {MAX_BYTES // 10**6} MB")
        for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
            with at(f"line {number}"):
                if line.startswith("@"):
                    settings = settings | _settings_in(line)
                elif line and not line.startswith("#"):
                    name = _add_group(line, draft, configural_groups)
                    if not sections or sections[-1].settings != settings:
                        sections.append(_Section(settings, []))
                    sections[-1].groups.append(name)
        if len(sections) == 1 and sections[0].settings != settings:
            sections[0].settings = settings  # As PALMS's window reads it.
        elif sections and sections[-1].settings != settings:
            draft.remarks.append("Settings below the last group apply to no group.")
        _complete_draft(sections, configural_groups, draft)
    return draft


def _settings_in(line: str) -> Settings:
    """The settings in a line such as `@alpha=0.15;beta=0.5 # a comment`."""
    assignments = line[1:].partition("#")[0].split(";")
    return dict(_setting(assignment) for assignment in assignments if assignment.strip())


def _setting(text: str) -> tuple[str, str]:
    """The key and the value of one assignment, once they are checked."""
    name, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise InputError(f"cannot read {text!r}; write parameters as in @alpha=0.15;beta=0.5")
    cue = ""
    per_cue = re.fullmatch(rf"((?i:{'|'.join(PER_CUE)}))_({CUE}|\((?:{CUE})+\))", name)
    if per_cue:
        name = per_cue[1]
        cues = re.findall(CUE, per_cue[2])
        cue = " " + (cues[0] if len(cues) == 1 else spell(plain(sorted(cues))))
    name = SYNONYMS.get(name.lower(), name.lower())
    if name == "model":
        palms_model(value)
    elif name == "configural_cues":
        if value.lower() not in ("true", "false", "1", "0"):
            raise InputError(f"configural_cues should be True or False, not {value!r}")
    elif name not in NUMBERS and not name.startswith(DRAWING):
        raise unknown("PALMS parameter", name, ["model", "configural_cues", *NUMBERS])
    elif name in NUMBERS and not re.fullmatch(NUMBER, value):
        raise InputError(f"{name} should be a number, not {value!r}")
    return name + cue, value


def _add_group(line: str, draft: Draft, configural_groups: list[str]) -> str:
    """Add the design in a line to the draft, and note if it is configural. Gives its name."""
    heading, bar, phases = line.partition("|")
    if not bar:
        raise InputError(
            "should be a PALMS group and its phases, as in Blocking|10A+|10AB+; "
            "if this is a calmr table, end its name with .csv"
        )
    name, *options = map(str.strip, heading.split("/"))
    for option in options:
        if option.lower() not in CONFIGURAL:
            raise unknown("option of a group", option, CONFIGURAL)
    if options:
        configural_groups.append(name)
    draft.add(name, [_phase(text, draft) for text in phases.partition("#")[0].split("|")])
    return name


def _phase(text: str, draft: Draft) -> str:
    """One phase of a PALMS design, in our notation."""
    parts = [part for part in "".join(text.split()).upper().split("/") if part]
    prefix = ""
    trials = []
    for part in parts:
        if part == "RAND":
            continue
        setting = re.fullmatch(r"(LAMB?DA|BETA)=([0-9]+\.?[0-9]*|\.[0-9]+)", part)
        if setting:
            name = "beta" if setting[1] == "BETA" else "lambda"
            value = float(setting[2])
            if value:
                prefix += f"{name}={value}/"
            else:
                draft.remarks.append(f"PALMS ignores {part.lower()} in a phase, so it is left out.")
            continue
        trial = re.fullmatch(rf"([0-9]*)((?:{CUE})+)(\+\+|[+-]?)", part)
        if not trial:
            raise InputError(f"cannot read {part!r}; write trials as in 12AB+ or 4A'C^2-")
        count, compound, outcome = trial.groups()
        cues = plain(dict.fromkeys(re.findall(CUE, compound)))
        if int(count[:12] or 1):
            trials.append(count + spell(cues) + (outcome or "-"))
    if not trials:
        return ""
    if "RAND" in parts:
        return prefix + "!" + "/".join(trials)
    return prefix + "; ".join(trials)


def _complete_draft(sections: list[_Section], configural_groups: list[str], draft: Draft) -> None:
    """Give the draft its task and its model, or an arm for each section if there are several."""
    for section in sections:
        settings = section.settings
        model = palms_model(settings.get("model", "Rescorla Wagner"))
        all_configural = settings.get("configural_cues", "").lower() in ("true", "1")
        configural = [name for name in section.groups if name in configural_groups]
        task: dict[str, Any] = {
            "designs": {name: draft.designs[name] for name in section.groups},
            "outcomes": {US: float(settings.get("lamda", model.outcome))},
            "configural_cues": all_configural or configural or False,
        }
        group = _group(model, settings, checked(Conditioning, task, "task."), draft.remarks)
        if "num_trials" in settings:  # PALMS averages over this many shuffles.
            draft.subjects = int(float(settings["num_trials"]))
        if len(sections) == 1:
            draft.task = {key: value for key, value in task.items() if value}
            draft.groups = {model.name: group}
        else:
            draft.groups = {"palms": {"model": model.name}}
            changes = {f"task.{key}": value for key, value in task.items()}
            draft.arms[", ".join(section.groups)] = changes | {"groups.palms": group}
    draft.task["shuffle"] = "phase"
    if draft.arms:
        draft.remarks.append("Settings change between the groups, so each set of them is an arm.")


def _group(
    model: PalmsModel, settings: Settings, task: Conditioning, remarks: list[str]
) -> dict[str, Any]:
    """The model and its parameters, with the window's defaults for those that the file lacks."""
    params: dict[str, Any] = dict(model.parameters.values())
    cues = next(iter(task.rules.values())).elsewhere
    unused = []
    for key, text in settings.items():
        name, _, cue = key.partition(" ")
        if name in ("model", "configural_cues", "lamda", "num_trials"):
            continue
        if name not in model.parameters:
            unused.append(name)
            continue
        our_name, _ = model.parameters[name]
        if not cue:
            params[our_name] = float(text)
        elif cue in cues:
            params.setdefault(f"{our_name}s", {})[cue] = float(text)
        else:
            unused.append(f"{name}_{cue}")
    missing = [name for name in (*model.parameters, "lamda") if name not in settings]
    if missing:
        remarks.append(f"Not in the file, so as PALMS's window has them: {', '.join(missing)}.")
    if unused:
        remarks.append(
            f"Of no effect on this model and design: {', '.join(dict.fromkeys(unused))}."
        )
    remarks += _departures(model.name, settings, task)
    return {"model": model.name, "params": params}


def _departures(model: str, settings: Settings, task: Conditioning) -> Iterator[str]:
    """Why some numbers will not be PALMS's."""
    if model == "le_pelley":
        yield (
            "PALMS moves alpha_hall toward the signed error, and Le Pelley (2004) toward its size. "
            'This follows the paper. For PALMS\'s numbers, add the parameter surprise = "signed".'
        )
    cues_with_settings = {key.partition(" ")[2] for key in settings}
    cues = dict.fromkeys(cue for design in task.parsed.values() for cue in design.cues)
    long_names = [cue for cue in cues if len(cue) > 1 and cue not in cues_with_settings]
    if long_names:
        yield (
            "PALMS multiplies a default alpha once for each character of a name such as "
            f"{long_names[0]}. Here every cue has the default itself."
        )
    earlier_phases = (text for phases in task.designs.values() for text in phases[:-1])
    if any("!" in text for text in earlier_phases):
        yield (
            "After a shuffled phase, PALMS goes on from the mean of its subjects. Here each "
            "subject goes on from its own state, so later phases may differ a little."
        )
