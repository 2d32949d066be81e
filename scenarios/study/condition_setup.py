"""What all the players of one condition share."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

from ...environments.lights import Lights
from ..spec.plan import Condition
from ..spec.study import Study
from .puzzle import practice_for
from .texts import Wording, game_minutes, instructions, texts_with


@dataclass(frozen=True)
class Setup:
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
    def wording(self) -> Wording:
        return Wording(texts_with(self.study.texts))

    @cached_property
    def minutes(self) -> float:
        return game_minutes(self.task, self.study)

    @cached_property
    def instructions(self) -> str:
        return instructions(self.wording.texts, self.task, self.study)
