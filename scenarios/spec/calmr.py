"""Reading a calmr design table that was saved as CSV."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...environments import InputError
from ...environments.conditioning import Conditioning
from ...environments.conditioning.stimuli import US
from ...environments.support.errors import at, unknown
from ...environments.support.table_reader import read_sheet
from .draft import Draft
from .scenario import checked

STIMULUS = r"\([^()]+\)|[^\W\d_]"
BOOLEANS = ("TRUE", "FALSE")
ADVICE = "To say which stimuli are outcomes, convert again with --outcomes."


def read_calmr(path: Path, outcomes: Sequence[str] | None) -> Draft:
    """A row for each group and a column for each phase. Old versions add one to shuffle by."""
    header = [name.strip() for name in read_sheet(path, ["Group"]).header]
    first, *columns = filter(None, header)
    if first.casefold() != "group":
        raise InputError(f"{path}: Group should be the first column, and then the phases in order")
    sheet = read_sheet(path, ["Group"], columns)
    draft = Draft()
    for index, (group, *cells) in enumerate(sheet.cells.fill_null("").rows()):
        phases: list[str] = []
        for column, cell in zip(columns, cells, strict=True):
            is_shuffle_flag = re.fullmatch("[Rr][0-9]+", column) or cell.upper() in BOOLEANS
            if not is_shuffle_flag:
                phases.append("" if cell == "NA" else cell)  # calmr's trials start with a count.
            elif not phases or cell.upper() not in (*BOOLEANS, "NA", ""):
                raise sheet.fault(index, column, "should be TRUE or FALSE, after its phase")
            elif cell.upper() == "TRUE" and phases[-1]:
                phases[-1] = "!" + phases[-1].removeprefix("!")
        with at(f"{path}, row {sheet.rows[index]}"):
            draft.add(group, phases)
    if "" in header[1:]:
        draft.remarks.append("Columns with no heading were not read.")
    _merge_nominal_stimuli(draft)
    with at(path):
        _complete_draft(draft, _outcomes(draft, outcomes))
    return draft


def _merge_nominal_stimuli(draft: Draft) -> None:
    """To calmr, (X_a) and (X_b) are one stimulus X that may have two saliences."""
    nominal = r"\(([^()_]+)_[^()]*\)"
    merged = sorted({match[0] for match in re.finditer(nominal, draft.trials)})
    if merged:
        for phases in draft.designs.values():
            phases[:] = [re.sub(nominal, r"(\1)", phase) for phase in phases]
        draft.remarks.append(
            f"As in calmr, the part of a name before _ is the stimulus, in {', '.join(merged)}. "
            "To make one of them weaker, give it an intensity or a size, as in X*0.5 or (US)*0.5."
        )


def _outcomes(draft: Draft, named_by_user: Sequence[str] | None) -> list[str]:
    """calmr has only stimuli. Outcomes are those named US…, and long names that only end trials."""
    text = draft.trials.replace("+", "(US)")
    # A trial is a list of periods, and a period is a list of stimuli.
    trials = [[_stimuli(period) for period in trial.split(">")] for trial in text.split("/")]
    names = list(dict.fromkeys(name for trial in trials for period in trial for name in period))
    if named_by_user is not None:
        for name in named_by_user:
            if name not in names:
                raise unknown("stimulus", name, names)
        return list(named_by_user)

    named_us = {name for name in names if re.fullmatch(r"US[0-9.]*", name)}
    predictors: set[str] = set()
    long_final_names: set[str] = set()
    for *earlier_periods, last_period in trials:
        predictors.update(*earlier_periods)
        if named_us.intersection(last_period):
            predictors.update(last_period)
        if earlier_periods:
            long_final_names.update(name for name in last_period if len(name) > 1)
    outcomes = named_us | (long_final_names - predictors)
    long_cues = [name for name in names if len(name) > 1 and name not in outcomes]
    if long_cues:
        draft.remarks.append(f"Taken as cues: {', '.join(long_cues)}. {ADVICE}")
    return sorted(outcomes)


def _stimuli(period: str) -> list[str]:
    return [stimulus.strip("()") for stimulus in re.findall(STIMULUS, period)]


def _complete_draft(draft: Draft, outcomes: list[str]) -> None:
    """Put the phases in our notation, and choose the task's outcomes and the models."""
    for phases in draft.designs.values():
        phases[:] = [_phase(phase, outcomes) for phase in phases]
    if outcomes and outcomes != [US]:
        draft.task["outcomes"] = outcomes
        separately = ", each predicted separately" if outcomes[1:] else ""
        draft.remarks.append(f"Taken as outcomes{separately}: {', '.join(outcomes)}.")
    models = ["rescorla_wagner"]
    if not outcomes:
        models = ["heidi"]
        draft.remarks.append(f"No stimulus is an outcome, so heidi links the cues. {ADVICE}")
    if draft.designs:
        task = checked(Conditioning, {**draft.task, "designs": draft.designs}, "task.")
        if _has_serial_cues(task):
            draft.task["serial"] = "merge"
            models.append("td")
            draft.remarks.append(
                "Some cues come one after another. td follows them step by step. As in calmr, "
                "a model with no steps takes them as if they came together."
            )
    draft.groups = {name: {"model": name} for name in models}
    draft.remarks.append("A calmr table holds no model, so these are Epicycle's defaults.")


def _has_serial_cues(task: Conditioning) -> bool:
    return any(
        stimulus.period
        for design in task.parsed.values()
        for trial_type in design.types
        for stimulus in trial_type.shown
    )


def _phase(text: str, outcomes: list[str]) -> str:
    """calmr lets ! and # stand anywhere, and an outcome anywhere in its period."""

    def with_outcomes_last(period: str) -> str:
        stimuli = re.findall(STIMULUS, period)
        if "".join(stimuli) != "".join(period.split()):
            return period  # It has marks of our own.
        return "".join(sorted(stimuli, key=lambda name: name.strip("()") in outcomes))

    trials = []
    for trial in text.replace("!", "").split("/"):
        count, rest = re.findall(r"(?s)\s*([0-9]*)(.*)", trial.replace("#", ""))[0]
        probe = "#" if "#" in trial else ""
        trials.append(count + probe + ">".join(map(with_outcomes_last, rest.split(">"))))
    return ("!" if "!" in text else "") + "/".join(trials)
