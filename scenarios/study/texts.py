"""What a participant reads, for the settings of one condition."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil
from pathlib import Path

from ...environments import InputError
from ...environments.graphs.hypotheses import AcyclicGraphs, AllGraphs, ListedGraphs
from ...environments.lights import Lights
from ...environments.support.errors import unknown
from ..spec.study import Study
from ..storage.fingerprint import digest
from .places import LEADER

QUESTION = "question_"
MAX_CHECK_ATTEMPTS = 5
# The keys of the texts that are read only by people who have no place, and so no arm.
BEFORE_A_PLACE = re.compile(
    r"(consent|id|waiting|called)(_.*)?|preview|declined|bad_id"
    r"|full|no_room|waited_in_vain|missed_call"
)
# Guesses, for a study that does not say how long it takes.
PREPARING_MINUTES = 4
TRIAL_SECONDS = {"every_trial": 12, "end": 8}


@dataclass(frozen=True)
class Wording:
    """A whole set of texts, by their keys."""

    texts: dict[str, str]

    @cached_property
    def for_the_page(self) -> dict[str, str]:
        """The questions of the check are left out, since they show the right answers."""
        return {key: text for key, text in self.texts.items() if not key.startswith(QUESTION)}

    @cached_property
    def digest(self) -> str:
        """By this, a page can tell whether it has the texts that a screen needs."""
        return digest(self.texts.values())


@dataclass(frozen=True)
class Question:
    text: str
    options: list[str]  # The right one is first.


@cache
def default_texts() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("texts.toml").read_text("utf-8"))


def default_wording() -> str:
    return Wording(default_texts()).digest


def texts_with(replacements: Mapping[str, str]) -> dict[str, str]:
    for key, text in replacements.items():
        if key not in default_texts():
            raise InputError(f"study.texts.{key}: {unknown('text', key, default_texts())}")
        if key.startswith(QUESTION) and text.count("|") < 2:
            raise InputError(f"study.texts.{key}: should be as in 'Question?|Right.|Wrong.'")
    return default_texts() | dict(replacements)


def common_wording(study: Study, arms: Sequence[Wording]) -> Wording:
    """For people who have no arm yet: the study's texts, and any on which all its arms agree."""
    differing = differing_texts(arms)
    agreed = {key: text for key, text in arms[0].texts.items() if key not in differing}
    return Wording(texts_with(study.texts) | agreed)


def differing_texts(arms: Sequence[Wording]) -> list[str]:
    """The keys of the texts that are not the same in every arm."""
    return [key for key in default_texts() if len({arm.texts[key] for arm in arms}) > 1]


def game_minutes(task: Lights, study: Study) -> float:
    trials = len(task.problems) * (task.trials + (task.max_trials or task.trials)) / 2
    return study.minutes or PREPARING_MINUTES + ceil(trials * TRIAL_SECONDS[study.report] / 60)


def instructions(texts: Mapping[str, str], task: Lights, study: Study) -> str:
    """They are the same for every role, so that only the role itself differs."""
    spaces = [task.rules_of(problem).hypotheses for problem in task.problems]
    listed = [isinstance(space, ListedGraphs) for space in spaces]
    reliability = _stated_reliability(task)
    may_go_on = (task.max_trials or task.trials) > task.trials
    shown = {
        "instructions": True,
        "instructions_push": max(task.rules.pushes) > 0,
        "instructions_cover": max(task.rules.covers) > 0,
        "instructions_reliability": reliability is not None and reliability < 1,
        "instructions_unreliable": reliability is None,
        "instructions_background": task.background != 0,
        "instructions_acyclic": all(isinstance(space, AcyclicGraphs) for space in spaces),
        "instructions_loops": all(isinstance(space, AllGraphs) for space in spaces),
        "instructions_draw": not any(listed),
        "instructions_pick": all(listed),
        "instructions_draw_or_pick": any(listed) and not all(listed),
        "instructions_announce": task.announce,
        "instructions_trials": not may_go_on,
        "instructions_stopping": may_go_on,
        "instructions_memory": True,
        "instructions_time": True,
    }
    numbers = {
        "percent": round(100 * (reliability or 0)),
        "trials": task.trials,
        "most": task.max_trials or task.trials,
        "minutes": game_minutes(task, study),
        "idle": study.dropout_minutes,
        "attempts": MAX_CHECK_ATTEMPTS,
    }
    text = _paragraphs(texts, shown)
    for name, number in numbers.items():
        text = text.replace(f"{{{name}}}", f"{number:g}")
    return text


def about_role(texts: Mapping[str, str], task: Lights, role: str, *, paced: bool) -> str:
    shown = {
        f"role_{role}": True,
        "role_paced": paced,
        "role_announces" if role == LEADER else "role_is_told": task.announce,
    }
    return _paragraphs(texts, shown)


def questions(texts: Mapping[str, str], task: Lights, role: str) -> list[Question]:
    """The questions of the check of understanding."""
    asked = {
        "arrow": True,
        "failure": task.reliability != 1,
        "cover": max(task.rules.covers) > 0,
        LEADER if role == LEADER else "partner": True,
    }
    parts = (texts[QUESTION + key].split("|") for key, applies in asked.items() if applies)
    return [Question(text, options) for text, *options in parts]


def _stated_reliability(task: Lights) -> float | None:
    """The one reliability of every sensor, if there is one."""
    edges = (
        structure.get("edges", "") if isinstance(structure, dict) else structure
        for structure in task.structures.values()
    )
    some_differ = any(":" in str(text) for text in edges)
    if some_differ or not isinstance(task.reliability, int | float):
        return None
    return task.reliability


def _paragraphs(texts: Mapping[str, str], shown: Mapping[str, bool]) -> str:
    return "\n\n".join(texts[key] for key, applies in shown.items() if applies and texts[key])
