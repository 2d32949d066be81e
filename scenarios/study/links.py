"""The links by which recruiting sites send people to a study, and take them back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from ..spec.study import ID_MARK, Study
from .players import is_usable_id

# Those that a site adds come first, since a link may also have an `id` that is the same for all.
ID_PARAMETERS = ("PROLIFIC_PID", "workerId", "survey_code", "id", "participant")
# What is left where nothing has filled in a link, as in {{%PROLIFIC_PID%}} or %SURVEY_CODE%.
PLACEHOLDER = re.compile(r"[{%$]|THEIR_ID$")
MTURK_PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
MTURK_SITES = ("https://www.mturk.com", "https://workersandbox.mturk.com")


@dataclass(frozen=True)
class Submission:
    """The form by which a worker hands in an assignment to MTurk."""

    action: str
    assignment: str


@dataclass(frozen=True)
class Referral:
    """What the link that someone came by says of them."""

    id: str | None
    previewing: bool  # They are looking at the study on MTurk, and have not accepted it.
    submission: Submission | None


def read_link(parameters: Sequence[tuple[str, str]], study: Study) -> Referral:
    names = [study.id_parameter] if study.id_parameter else ID_PARAMETERS
    given = (value for wanted in names for name, value in parameters if name == wanted)
    ids = (value for value in given if is_usable_id(value) and not PLACEHOLDER.match(value))
    last_values = dict(parameters)
    assignment = last_values.get("assignmentId")
    if assignment == MTURK_PREVIEW:
        return Referral(id=None, previewing=True, submission=None)
    site = last_values.get("turkSubmitTo", "").rstrip("/")
    submission = None
    if assignment and site in MTURK_SITES:
        submission = Submission(f"{site}/mturk/externalSubmit", assignment)
    return Referral(next(ids, None), previewing=False, submission=submission)


def link_back(template: str | None, participant: str) -> str | None:
    return template and template.replace(ID_MARK, quote(participant, safe=""))
