"""What a fit notices about a study's design and data, which the models' scores cannot show."""

from collections.abc import Sequence

import polars as pl

from ...agents.trend import Trend
from ..measures.intervals import t_margin
from .candidates import Candidate
from .comparison import close_to_the_best
from .histories import Histories

CANNOT_TELL = (
    "This design cannot tell learning from a mere change with time, since every trial is the same."
)
TRY_POOLING = (
    "Yet people's answers clearly differ between the questions, so each person's data may be too "
    "few for a fit of their own: try a pooled fit (--pooled)."
)
ALPHA = 0.05  # The chance of calling equal questions different.
FEWEST_PEOPLE = 4


def with_remarks(
    models: pl.DataFrame, candidates: Sequence[Candidate], conditions: Sequence[Histories]
) -> pl.DataFrame:
    """The table of models, with any remark as the `note` of the baselines."""
    remark = None
    has_trend = any(candidate.spec.learner is Trend for candidate in candidates)
    no_winner = close_to_the_best(models)["baseline"].any() and not models["baseline"].all()
    is_individual = "log_evidence" not in models and candidates[0].target != "interventions"
    if has_trend and all(map(_trials_are_all_alike, conditions)):
        remark = CANNOT_TELL
    elif no_winner and is_individual and _answers_differ_by_question(conditions):
        remark = TRY_POOLING
    note = pl.when("baseline").then(pl.lit(remark, pl.String)).otherwise("note")
    return models.with_columns(note=note)


def _trials_are_all_alike(histories: Histories) -> bool:
    """Whether each person saw one kind of trial, and was asked one question, in each problem."""
    shown = [name for name in histories.task.trial_columns if name != "phase"]
    trials = histories.events.filter(event="outcome")
    if not shown or trials.is_empty():
        return False
    kinds = trials.select(pl.struct(shown).n_unique().over("who").max()).item()
    questions = histories.judgements.select(pl.n_unique("question").over("who").max()).item()
    return bool(kinds == 1 and questions == 1)


def _answers_differ_by_question(conditions: Sequence[Histories]) -> bool:
    """Whether some question's mean answer lies clearly above or below a person's other ones."""
    if "truth" in conditions[0].judgements:
        return False
    # Questions are compared within a phase, since answers may drift from one phase to the next.
    phase = pl.col("phase_name") if "phase_name" in conditions[0].judgements else pl.lit("")
    answers = pl.concat(
        histories.judgements.select(
            pl.col("who") + histories.first, "problem", "question", "response", phase=phase
        )
        for histories in conditions
    )
    means = answers.group_by("who", "phase", "problem", "question").agg(pl.mean("response"))
    centred = means.with_columns(pl.col("response") - pl.mean("response").over("who", "phase"))
    questions = centred.group_by("phase", "problem", "question").agg(
        mean=pl.mean("response"), error=pl.std("response") / pl.len().sqrt(), people=pl.len()
    )
    questions = questions.filter(pl.col("people") >= FEWEST_PEOPLE, pl.col("error") > 0)
    if questions.is_empty():
        return False
    margin = t_margin(questions["error"], questions["people"] - 1, ALPHA / len(questions))
    return bool((abs(questions["mean"].to_numpy()) > margin).any())
