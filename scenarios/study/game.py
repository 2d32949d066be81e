"""One player's way through the screens. The server alone decides what each may see and do.

The screens are instructions, practice_result, check, start, done, and for each trial a move and an
outcome.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ...environments import Draws, InputError
from ...environments.lights import Lights
from ..engine.procedure import PROCEDURES, Procedure, TrialLimits
from ..spec.plan import Condition
from ..spec.study import Study
from .database import Database, insert, select, update
from .places import LEADER
from .puzzle import Arrow, Puzzle, drawn_apparatus, drawn_labels, practice_for
from .texts import about_role, instructions, questions, texts_with

MAX_CHECK_ATTEMPTS = 5
SHORTEST, LONGEST = 0.5, 60  # Seconds for which an observer is shown one of its leader's screens.
EARLY = 0.25  # Seconds by which a browser's timer may be ahead of ours.
Screen = dict[str, Any]


class Action(BaseModel):
    """What a player does on a screen. Each screen reads only its own fields."""

    model_config = ConfigDict(extra="forbid")

    step: int  # The screen's own number, so that nothing can be done twice.
    push: list[str] = []
    cover: list[str] = []
    announced: Arrow | None = None
    answer: list[Arrow] | None = None
    stop: bool = False
    choices: list[int] = []
    rt: Annotated[float, Field(ge=0, le=1e6)] | None = None


@dataclass(frozen=True)
class Setup:
    """What all the players of one condition share."""

    condition: Condition

    @cached_property
    def task(self) -> Lights:
        return cast(Lights, self.condition.scenario.task)

    @cached_property
    def practice(self) -> Lights:
        return practice_for(self.task)

    @cached_property
    def study(self) -> Study:
        return self.condition.scenario.study or Study()

    @cached_property
    def texts(self) -> dict[str, str]:
        return texts_with(self.study.texts)


class Game:
    """It holds nothing that the database does not, so one is made for each request."""

    def __init__(self, database: Database, setup: Setup, player: Mapping[str, Any]) -> None:
        self.database, self.setup, self.player = database, setup, dict(player)

    def begin(self) -> None:
        """Give a new player its problems. A yoked set has them all in one random order."""
        task, practice = self.setup.task, self.setup.practice
        if self.player["leader"]:
            theirs = select(self.database, "problems", player=self.player["leader"])
            keys = "problem", "structure", *task.problem_columns
            problems = [{key: own[key] for key in keys} for own in theirs if own["position"]]
        else:
            order = self._draws("").uniform("order", len(task.problems))[0].argsort()
            names = [task.problems[number] for number in order]
            problems = [drawn_apparatus(task, name, self._draws("", name)) for name in names]
        first = drawn_apparatus(practice, practice.problems[0], self._draws(""))
        for position, own in enumerate([first, *problems]):
            draws = self._draws("", own["problem"])
            labels = drawn_labels(task if position else practice, own["problem"], draws)
            who = {"player": self.player["player"], "position": position}
            insert(self.database, "problems", **who, **own, labels=labels)

    def screen(self, now: float) -> Screen:
        name, setup = self.player["screen"], self.setup
        if self.player["status"] == "dropped":
            return {"screen": "notice", "notice": name if name == "failed_check" else "dropped"}
        screen: Screen = {"screen": name, "step": self.player["step"]}
        if name in ("instructions", "check"):
            screen["instructions"] = instructions(setup.texts, setup.task)
        if name == "check":
            role = self.player["role"]
            screen["role"] = about_role(setup.texts, setup.task, role, paced=self._watches_live)
            screen["questions"] = [[text, options] for text, options, _ in self._check()]
            screen["again"] = self.player["check_attempts"] > 0
        if name in ("start", "move", "outcome"):
            screen |= {"puzzle": self.player["position"], "puzzles": self._problem_count()}
        if name in ("move", "outcome"):
            screen |= self._trial_screen(now)
        if name == "done":
            screen["code"] = setup.study.completion_code
        return screen

    def act(self, action: Action, now: float) -> None:
        """Go on to the next screen, or raise an InputError and change nothing."""
        now = max(now, self.player["acted"])  # The machine's clock may be put back.
        if (left := self._seconds_left(now)) is not None and left > EARLY:
            raise InputError("the leader has not gone on yet")
        changes: dict[str, Any] = {"screen": "check"}
        match self.player["screen"]:
            case "instructions" | "start":
                update(self.database, "problems", self._at(), began=now)
                changes = {"screen": "move", "trial": 1}
            case "move":
                changes = self._move(action, now)
            case "outcome":
                changes = self._answer(action, now)
            case "check":
                changes = self._mark(action)
        changes |= {"step": self.player["step"] + 1, "acted": now}
        update(self.database, "players", {"player": self.player["player"]}, **changes)
        self.player |= changes

    def _move(self, action: Action, now: float) -> dict[str, Any]:
        puzzle, theirs, trial = self._puzzle(), self._leaders_trial(), self.player["trial"]
        move: dict[str, Any] = {"push": puzzle.lights(action.push), "announced": None}
        move["cover"] = puzzle.lights(action.cover)
        if theirs and not self._procedure.has_own_outcomes:
            move = {key: theirs[key] for key in (*move, "lit")}
        else:
            if theirs:
                if (move["push"], move["cover"]) != (theirs["push"], theirs["cover"]):
                    raise InputError("that is not the leader's move")
                move["announced"] = theirs["announced"]
            elif puzzle.task.announce:
                if not action.announced:
                    raise InputError("say which arrow is being tested")
                move["announced"] = puzzle.edge(action.announced)
            problem = puzzle.row["problem"] if self.player["position"] else ""
            draws = self._draws(self.player["role"], problem)
            draws.trial = trial
            move["lit"] = puzzle.outcome(action.push, action.cover, draws)
        times = {"began": self.player["acted"], "moved": now, "move_rt": self._rt(action)}
        insert(self.database, "trials", **self._at(), trial=trial, **move, **times)
        return {"screen": "outcome"}

    def _answer(self, action: Action, now: float) -> dict[str, Any]:
        puzzle, position, trial = self._puzzle(), self.player["position"], self.player["trial"]
        limits = self._limits(puzzle)
        answer = None
        if self._asks(limits) and action.answer is not None:
            answer = puzzle.graph(action.answer)
        elif self._asks(limits) and self._seconds_left(now) is None:  # Or time ran out.
            raise InputError("an answer is needed")
        if action.stop and not limits.may_stop(trial):
            raise InputError("there are more trials to come")
        given = {"answer": answer, "answer_rt": self._rt(action), "ended": now}
        update(self.database, "trials", self._at() | {"trial": trial}, **given)
        if not (limits.must_stop(trial) or action.stop):
            return {"screen": "move", "trial": trial + 1}
        if not position:
            return {"screen": "practice_result"}
        if position < self._problem_count():
            return {"screen": "start", "position": position + 1}
        return {"screen": "done", "status": "finished"}

    def _mark(self, action: Action) -> dict[str, Any]:
        changes = {"check_attempts": self.player["check_attempts"] + 1}
        if action.choices == [right for _, _, right in self._check()]:
            return changes | {"screen": "start", "position": 1}
        if changes["check_attempts"] == MAX_CHECK_ATTEMPTS:
            return changes | {"screen": "failed_check", "status": "dropped"}
        return changes

    def _check(self) -> list[tuple[str, list[str], int]]:
        """Each question, its options in this player's order, and which of them is right."""
        draws, found = self._draws(self.player["role"]), []
        for text, *options in questions(self.setup.texts, self.setup.task, self.player["role"]):
            order = draws.uniform(text, len(options))[0].argsort().tolist()
            found.append((text, [options[number] for number in order], order.index(0)))
        return found

    def _trial_screen(self, now: float) -> Screen:
        puzzle, trial = self._puzzle(), self.player["trial"]
        limits = self._limits(puzzle)
        made = self._trials(self.player["player"])
        answers = [row["answer"] for row in made if row["answer"] is not None]
        screen = puzzle.view() | {
            "role": self._role,
            "trial": trial,
            "trials": limits.fewest,
            "answer": puzzle.shown_arrows(answers[-1]) if answers else None,
            "seconds": self._seconds_left(now),
        }
        if self.player["screen"] == "outcome":
            screen |= puzzle.shown_trial(made[-1], "push", "cover", "lit")
            return screen | {"asks": self._asks(limits), "last": limits.must_stop(trial)}
        if theirs := self._leaders_trial():
            shown = ("push", "cover") if self._procedure.has_own_outcomes else ()
            return screen | puzzle.shown_trial(theirs, *shown)
        return screen | {"announces": puzzle.task.announce}

    def _seconds_left(self, now: float) -> float | None:
        """Until the leader went on from this screen, for someone who keeps the leader's pace."""
        name = self.player["screen"]
        if not (self._watches_live and self.player["position"] and name in ("move", "outcome")):
            return None
        theirs = self._trials(self.player["leader"])
        if name == "outcome" and self.player["trial"] == len(theirs):
            return None
        trial = theirs[self.player["trial"] - 1]
        took = (
            trial["moved"] - trial["began"] if name == "move" else trial["ended"] - trial["moved"]
        )
        return float(max(self.player["acted"] + min(max(took, SHORTEST), LONGEST) - now, 0))

    def _rt(self, action: Action) -> float | None:
        """A screen that ends by itself has no response time."""
        return action.rt if self._seconds_left(0) is None else None

    def _asks(self, limits: TrialLimits) -> bool:
        every_trial = self.setup.study.report == "every_trial"
        return limits.asks(self.player["trial"], every_trial=every_trial)

    def _limits(self, puzzle: Puzzle) -> TrialLimits:
        limits = TrialLimits(puzzle.task.trials, puzzle.task.max_trials or puzzle.task.trials)
        if self._procedure.chooses:
            return limits
        return limits.after_leader(len(self._trials(self.player["leader"])))

    @property
    def _procedure(self) -> Procedure:
        return PROCEDURES[self._role]

    @property
    def _role(self) -> str:
        """Everyone leads in the practice."""
        return str(self.player["role"]) if self.player["position"] else LEADER

    @property
    def _watches_live(self) -> bool:
        timing = self.setup.condition.scenario.timing
        return PROCEDURES[self.player["role"]].keeps_leaders_pace(timing)

    def _at(self) -> dict[str, Any]:
        return {"player": self.player["player"], "position": self.player["position"]}

    def _puzzle(self) -> Puzzle:
        task = self.setup.task if self.player["position"] else self.setup.practice
        return Puzzle(task, select(self.database, "problems", **self._at())[0])

    def _problem_count(self) -> int:
        query = "SELECT max(position) FROM problems WHERE player = ?"
        return int(self.database.execute(query, [self.player["player"]]).fetchone()[0])

    def _trials(self, player: int) -> list[dict[str, Any]]:
        return select(self.database, "trials", player=player, position=self.player["position"])

    def _leaders_trial(self) -> dict[str, Any] | None:
        if self._procedure.chooses:
            return None
        return self._trials(self.player["leader"])[int(self.player["trial"]) - 1]

    def _draws(self, role: str, problem: str = "") -> Draws:
        return self.setup.condition.draws(np.array([self.player["place"]]), role, problem)
