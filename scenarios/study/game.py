"""One player's way through the screens. The server alone decides what each may see and do.

The screens are instructions, practice_result, check, start, and for each trial a move and an
outcome.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...environments import Draws, InputError
from ..engine.procedure import PROCEDURES, Procedure, TrialLimits
from .clock import open_seconds
from .condition_setup import Setup
from .database import Database, insert, scalar, select, update
from .endings import Screen
from .places import LEADER
from .players import Player, Status, change_player
from .puzzle import Arrow, Puzzle, drawn_apparatus, drawn_labels
from .texts import MAX_CHECK_ATTEMPTS, about_role, questions
from .viewing import Viewing, record_viewing, seconds_shown_to_leader

# The limits on the seconds for which an observer is shown one of its leader's screens.
SHORTEST_SCREEN = 0.5
LONGEST_SCREEN = 60
TIMER_TOLERANCE = 0.25  # Seconds by which a browser's timer may be ahead of ours.
Changes = dict[str, Any]  # To a player's row.


class Action(Viewing):
    """What a player does on a screen. Each screen reads only its own fields."""

    push: list[str] = []
    cover: list[str] = []
    announced: Arrow | None = None
    answer: list[Arrow] | None = None
    stop: bool = False
    choices: list[int] = []


@dataclass(frozen=True)
class ShuffledQuestion:
    text: str
    options: list[str]
    right: int  # The position of the right option.


class Game:
    """One player's game. All its state is in the database, so one is made for each request.

    A player's `position` is 0 in the practice, and then counts the real problems from 1.
    """

    def __init__(self, database: Database, setup: Setup, player: Player) -> None:
        self.database = database
        self.setup = setup
        self.player = player

    def begin(self) -> None:
        """Give a new player its problems. A yoked set has them all in one random order."""
        practice = self.setup.practice
        practice_problem = drawn_apparatus(practice, practice.problems[0], self._draws(""))
        for position, problem in enumerate([practice_problem, *self._real_problems()]):
            task = self.setup.task if position else practice
            labels = drawn_labels(task, problem["problem"], self._draws("", problem["problem"]))
            where = {"player": self.player.player, "position": position}
            insert(self.database, "problems", **where, **problem, labels=labels)

    def screen(self) -> Screen:
        name = self.player.screen
        screen: Screen = {"screen": name, "step": self.player.step}
        if name in ("instructions", "check"):
            screen["instructions"] = self.setup.instructions
        if name == "check":
            screen["role"] = self._about_role()
            screen["questions"] = [
                [question.text, question.options] for question in self._check_questions()
            ]
            screen["again"] = self.player.check_attempts > 0
            screen["attempts_left"] = MAX_CHECK_ATTEMPTS - self.player.check_attempts
        if name in ("start", "move", "outcome"):
            screen |= {"puzzle": self.player.position, "puzzles": self._problem_count()}
        if name in ("move", "outcome"):
            screen |= self._trial_screen()
        return screen

    def act(self, action: Action, now: float) -> Player:
        """Go on to the next screen, or raise an InputError. Gives the player as they then are."""
        duration = self._duration()
        if duration is not None and 0 <= now - self.player.acted < duration - TIMER_TOLERANCE:
            raise InputError("the leader has not gone on yet")
        now = max(now, self.player.acted)  # The machine's clock may be put back.
        if duration is not None:  # A screen that ends by itself has no response time.
            action = action.model_copy(update={"rt": None})
        changes: Changes
        match self.player.screen:
            case "instructions" | "start":
                update(self.database, "problems", self._problem_key(), began=now)
                changes = {"screen": "move", "trial": 1}
            case "move":
                changes = self._move(action, now)
            case "outcome":
                changes = self._answer(action, now, is_timed=duration is not None)
            case "practice_result":
                changes = {"screen": "check"}
            case _:
                changes = self._mark_check(action, now)
        record_viewing(self.database, self.player, action, now)
        times = {"acted": now, "active": open_seconds(self.database)}
        step = self.player.step + 1
        return change_player(self.database, self.player, **changes, **times, step=step)

    def _real_problems(self) -> list[dict[str, Any]]:
        """The problems after the practice. A partner has its leader's."""
        task = self.setup.task
        if self.player.leader:
            columns = ("problem", "structure", *task.problem_columns)
            problems = select(self.database, "problems", player=self.player.leader)
            real = (problem for problem in problems if problem["position"])
            return [{name: problem[name] for name in columns} for problem in real]
        order = self._draws("").uniform("order", len(task.problems))[0].argsort()
        names = [task.problems[number] for number in order]
        return [drawn_apparatus(task, name, self._draws("", name)) for name in names]

    def _move(self, action: Action, now: float) -> Changes:
        if self._procedure.runs_apparatus:
            trial = self._run_move(action)
        else:
            leaders_trial = self._leaders_trial()
            trial = {part: leaders_trial[part] for part in ("push", "cover", "announced", "lit")}
        times = {"began": self.player.acted, "moved": now, "move_rt": action.rt}
        where = self._problem_key() | {"trial": self.player.trial}
        insert(self.database, "trials", **where, **trial, **times)
        return {"screen": "outcome"}

    def _run_move(self, action: Action) -> dict[str, str | None]:
        """Check a move that the player made, and run it."""
        puzzle = self._puzzle()
        push = puzzle.lights(action.push)
        cover = puzzle.lights(action.cover)
        announced = None
        if not self._procedure.chooses:
            followed = self._leaders_trial()
            if (push, cover) != (followed["push"], followed["cover"]):
                raise InputError("that is not the leader's move")
            announced = followed["announced"]
        elif puzzle.task.announce:
            if not action.announced:
                raise InputError("say which arrow is being tested")
            announced = puzzle.edge(action.announced)
        problem = puzzle.row["problem"] if self.player.position else ""
        draws = self._draws(self.player.role, problem)
        draws.trial = self.player.trial
        lit = puzzle.outcome(action.push, action.cover, draws)
        return {"push": push, "cover": cover, "announced": announced, "lit": lit}

    def _answer(self, action: Action, now: float, *, is_timed: bool) -> Changes:
        """Store the answer that ends a trial, and decide which screen comes next."""
        puzzle = self._puzzle()
        trial = self.player.trial
        limits = self._limits(puzzle)
        answer = None
        if self._asks(limits) and action.answer is not None:
            answer = puzzle.graph(action.answer)
        elif self._asks(limits) and not is_timed:
            raise InputError("an answer is needed")
        if action.stop and not (self._procedure.chooses and limits.may_stop(trial)):
            raise InputError("there are more trials to come")
        response = {"answer": answer, "answer_rt": action.rt, "ended": now}
        update(self.database, "trials", self._problem_key() | {"trial": trial}, **response)
        if not (limits.must_stop(trial) or action.stop):
            return {"screen": "move", "trial": trial + 1}
        if not self.player.position:
            return {"screen": "practice_result"}
        if self.player.position < self._problem_count():
            return {"screen": "start", "position": self.player.position + 1}
        return {"screen": "done", "status": Status.FINISHED, "completed": True, "ended": now}

    def _mark_check(self, action: Action, now: float) -> Changes:
        """Mark an attempt at the check of understanding."""
        changes = {"check_attempts": self.player.check_attempts + 1}
        if action.choices == [question.right for question in self._check_questions()]:
            return changes | {"screen": "start", "position": 1}
        if changes["check_attempts"] == MAX_CHECK_ATTEMPTS:
            return changes | {"status": Status.FAILED_CHECK, "ended": now}
        return changes

    def _check_questions(self) -> list[ShuffledQuestion]:
        draws = self._draws(self.player.role)
        shuffled = []
        for question in questions(self.setup.wording.texts, self.setup.task, self.player.role):
            order = draws.uniform(question.text, len(question.options))[0].argsort().tolist()
            options = [question.options[number] for number in order]
            shuffled.append(ShuffledQuestion(question.text, options, order.index(0)))
        return shuffled

    def _about_role(self) -> str:
        texts = self.setup.wording.texts
        return about_role(texts, self.setup.task, self.player.role, paced=self._watches_live)

    def _trial_screen(self) -> Screen:
        puzzle = self._puzzle()
        trial = self.player.trial
        limits = self._limits(puzzle)
        trials = self._trials(self.player.player)
        answers = [row["answer"] for row in trials if row["answer"] is not None]
        rules = self.setup.instructions
        if self.player.position:
            rules += "\n\n" + self._about_role()
        screen = puzzle.view() | {
            "role": self._role,
            "trial": trial,
            "trials": limits.fewest,
            "answer": puzzle.shown_arrows(answers[-1]) if answers else None,
            "seconds": self._duration(),
            "rules": rules,
        }
        if self.player.screen == "outcome":
            screen |= puzzle.shown_trial(trials[-1], "push", "cover", "lit")
            return screen | {"asks": self._asks(limits), "last": limits.must_stop(trial)}
        if self._procedure.chooses:
            return screen | {"announces": puzzle.task.announce}
        shown = ("push", "cover") if self._procedure.runs_apparatus else ()
        return screen | puzzle.shown_trial(self._leaders_trial(), *shown)

    def _duration(self) -> float | None:
        """For how many seconds this screen is shown, if it keeps the leader's pace."""
        name = self.player.screen
        if not (self._watches_live and self.player.position and name in ("move", "outcome")):
            return None
        if name == "outcome" and self.player.trial == len(self._trials(self.player.leader)):
            return None
        seconds = seconds_shown_to_leader(self.database, self.player)
        if seconds is None:  # No browser timed it, as for a simulated leader.
            trial = self._leaders_trial()
            start, end = ("began", "moved") if name == "move" else ("moved", "ended")
            seconds = trial[end] - trial[start]
        return float(min(max(seconds, SHORTEST_SCREEN), LONGEST_SCREEN))

    def _asks(self, limits: TrialLimits) -> bool:
        every_trial = self.setup.study.report == "every_trial"
        return limits.asks(self.player.trial, every_trial=every_trial)

    def _limits(self, puzzle: Puzzle) -> TrialLimits:
        limits = TrialLimits(puzzle.task.trials, puzzle.task.max_trials or puzzle.task.trials)
        if self._procedure.chooses:
            return limits
        return limits.after_leader(len(self._trials(self.player.leader)))

    @property
    def _procedure(self) -> Procedure:
        return PROCEDURES[self._role]

    @property
    def _role(self) -> str:
        """Everyone leads in the practice."""
        return self.player.role if self.player.position else LEADER

    @property
    def _watches_live(self) -> bool:
        timing = self.setup.condition.scenario.timing
        return PROCEDURES[self.player.role].keeps_leaders_pace(timing)

    def _problem_key(self) -> dict[str, Any]:
        """The columns that pick out the player's present problem in the database."""
        return {"player": self.player.player, "position": self.player.position}

    def _puzzle(self) -> Puzzle:
        task = self.setup.task if self.player.position else self.setup.practice
        return Puzzle(task, select(self.database, "problems", **self._problem_key())[0])

    def _problem_count(self) -> int:
        query = "SELECT max(position) FROM problems WHERE player = ?"
        return int(scalar(self.database, query, self.player.player))

    def _trials(self, player: int | None) -> list[dict[str, Any]]:
        return select(self.database, "trials", player=player, position=self.player.position)

    def _leaders_trial(self) -> dict[str, Any]:
        where = {"position": self.player.position, "trial": self.player.trial}
        return select(self.database, "trials", player=self.player.leader, **where)[0]

    def _draws(self, role: str, problem: str = "") -> Draws:
        return self.setup.condition.draws(np.array([self.player.place]), role, problem)
