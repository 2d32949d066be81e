"""Reading contrasts against what people really did, which only their log can say."""

from collections.abc import Sequence

import polars as pl

from ...scenarios.spec.contrasts import Contrasts, Place
from ...scenarios.spec.term_names import MEETING
from ...scenarios.storage.run import ConditionLog, Run
from .answers import by_problem_name, every_answer, phase_key
from .terms import LEVEL, level_text, placed


class ObservedContrasts(Contrasts):
    """Contrasts whose terms are looked up in people's log.

    A term may also name a phase or a covariate's level, and need not name what follows from it. For
    example, a group that has only observers needs no role to be set against a group of leaders.
    """

    implied_keys = ("role", "group", "phase", "problem")

    def __init__(self, run: Run, *, by_question: bool, by_phase: bool = True) -> None:
        super().__init__([condition.record for condition in run.conditions])
        self.run = run
        self.by_question = by_question
        self.by_phase = by_phase
        self.problem_covariates = run.problem_covariates

    def places(self, covariates: Sequence[str] = ()) -> list[Place]:
        places = []
        for number, condition in enumerate(self.run.conditions):
            combinations = self._observed_labels(condition, number, covariates)
            places += [Place(number, condition.labels | row) for row in combinations.to_dicts()]
        return places

    def _observed_labels(
        self, condition: ConditionLog, number: int, covariates: Sequence[str]
    ) -> pl.DataFrame:
        """Each combination of role, problem, question, phase and levels that a condition has."""
        rows = condition.scan("problems")
        answer_keys = []
        if self.by_question:
            rows = every_answer(condition)
            answer_keys.append("question")
            if self.by_phase:
                answer_keys += phase_key(condition)
        rows = rows.select(*condition.episode_keys, *answer_keys)
        rows = by_problem_name(condition, placed(condition, number, rows, covariates))
        levels = [pl.selectors.by_name(LEVEL + name).alias(name) for name in covariates]
        labels = rows.select("role", "problem", MEETING, *answer_keys, *levels)
        role_order = pl.col("role").cast(pl.Enum(list(condition.roles)))
        problem_order = pl.col(MEETING).cast(pl.Enum(condition.problem_names))
        combinations = labels.unique(maintain_order=True)
        return combinations.sort(role_order, problem_order, maintain_order=True).collect()

    def levels(self) -> dict[str, list[str]]:
        tables = dict.fromkeys(self.run.conditions[0].covariates, "subjects")
        tables |= dict.fromkeys(self.problem_covariates, "problems")
        levels = {}
        for covariate, table in tables.items():
            texts = self.run.scan(table).select(level_text(covariate)).drop_nulls()
            levels[covariate] = texts.unique(maintain_order=True).collect().to_series().to_list()
        return levels
