"""What a fitted model held and expected on each trial and probe, for use as regressors."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from ...environments import Bools, Floats, Ints
from ...environments.abilities import PredictsOutcomes, rival_outcomes
from ...environments.responses import Discrete
from ...environments.support.protocols import has
from .batches import Moment
from .candidates import Values
from .histories import Histories
from .likelihood import Likelihood
from .replay import Replay

MOST_QUESTIONS = 100  # Beyond this, a trial has only its own prediction, and not every answer.
FEWEST_COPIES = 256


def latents(likelihood: Likelihood, who: Ints, values: Values, copies: int) -> pl.DataFrame:
    """A row for each quantity of each trial and probe. Only a probe has an `answer_order`."""
    histories, keys = likelihood.histories, ["who", "problem", "trial"]
    copies = min(max(copies, FEWEST_COPIES), likelihood.most_copies)
    replays = likelihood.replays(who, values, 0, copies)
    found = [_of_session(replay, episodes) for _, _, episodes, replay in replays]
    trials, answers = (pl.concat(frames) for frames in zip(*found, strict=True))
    source = [name for name in ("file", "row") if name in histories.events]
    events = histories.events.filter(event="outcome").select(*keys, *source)
    judgements = histories.judgements.select("place", *keys, "answer_order", *source)
    answers = answers.join(_with_own_trial(judgements, events, histories), "place")
    probes = answers.filter(pl.col("own_trial").is_null()).drop("place", "own_trial")

    belonging = answers.drop_nulls("own_trial").with_columns(trial="own_trial")
    is_nll = pl.col("quantity") == "nll"
    nll = pl.concat([own.filter(is_nll).select(trials.columns) for own in (trials, belonging)])
    nll = nll.group_by(*keys, "quantity", maintain_order=True).sum()
    trials = pl.concat([nll, trials.filter(~is_nll)]).join(
        events, keys, "left", maintain_order="left"
    )
    rows: pl.DataFrame = pl.concat([trials, probes], how="diagonal")
    rows = rows.sort(*keys, "answer_order", maintain_order=True).fill_nan(None)
    return rows.select(*keys, "answer_order", *source, "quantity", "value")


def _with_own_trial(
    judgements: pl.DataFrame, events: pl.DataFrame, histories: Histories
) -> pl.DataFrame:
    """An answer belongs to the trial on its row of the file, and a report to the trial before."""
    if "row" in events:
        own = events.rename({"trial": "own_trial"})
        return judgements.join(own, ["who", "problem", "file", "row"], "left")
    reports = issubclass(histories.task.response, Discrete)
    return judgements.with_columns(own_trial=pl.when(reports).then("trial"))


def _of_session(replay: Replay, episodes: Ints) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The quantities of trials, and those of answers by their `place`."""
    batch, rules, size = replay.batch, replay.batch.rules, len(replay.rows)
    predicts = bool(batch.trials) and has(rules, PredictsOutcomes)
    names = [f"prediction>{outcome}" for outcome in rival_outcomes(rules)] or ["prediction"]
    questions = rules.questions if len(rules.questions) <= MOST_QUESTIONS else ()
    states: list[dict[str, Floats]] = []
    before_trials = [np.full((len(names), len(episodes)), np.nan)]
    at_answers = np.full((len(batch.step_trials), len(names), len(episodes)), np.nan)

    def predictions(items: Ints) -> Floats:
        each = replay.session.values().reshape(size, -1, len(names))[replay.rows, items]
        return np.array([replay.expected(np.where(items < 0, np.nan, own)) for own in each.T])

    def watch(moment: Moment) -> None:
        learner, trial = replay.session.learner, replay.session.trial
        if moment is batch.moments[trial][0]:
            answers = dict(zip(questions, np.transpose(learner.answer()), strict=False))
            state = {**learner.state(), **answers}
            states.append(
                {name: replay.expected(own + np.zeros(size)) for name, own in state.items()}
            )
        for own in moment.response_sets if predicts else ():
            at_answers[own.step] = predictions(own.item.take(replay.episodes))
        if predicts and moment is batch.moments[trial][-1] and trial < len(batch.trials):
            coming = batch.trials[trial].take(replay.episodes)
            before_trials.append(predictions(cast(PredictsOutcomes, rules).predicted(coming)))

    nll, scored = -replay.by_step(watch), replay.candidate.scored(batch)[:, episodes]
    count = len(states)
    reached = np.arange(count)[:, None] <= batch.lengths[episodes]
    held = np.reshape(
        [list(state.values()) for state in states], (count, len(states[0]), len(episodes))
    )
    by_trial = [
        _long(nll[:count, None], ["nll"], scored[:count]),
        _long(held, [*states[0]], reached),
    ]
    answered = batch.answered[:, episodes]
    by_answer = [_long(nll[:, None], ["nll"], scored & answered)]
    if predicts:
        taught = reached & (np.arange(count) > 0)[:, None]
        by_trial.append(_long(np.array(before_trials[:count]), names, taught))
        by_answer.append(_long(at_answers, names, answered))

    places = np.zeros(answered.shape, np.uint32)
    for trial in range(len(batch.moments)):
        for own in batch.response_sets(trial):
            places[own.step] = own.row[episodes]
    trials, answers = pl.concat(by_trial), pl.concat(by_answer)
    whose = batch.episodes.select("who", "problem")[episodes[trials["episode"].to_numpy()]]
    place = places[answers["step"].to_numpy(), answers["episode"].to_numpy()]
    return (
        whose.hstack(trials.select(pl.col("step").alias("trial"), "quantity", "value")),
        answers.select("quantity", "value", place=pl.Series(place)),
    )


def _long(values: Floats, names: Sequence[str], kept: Bools) -> pl.DataFrame:
    """Rows from values of shape (steps, quantities, episodes), where (steps, episodes) are kept."""
    step, episode = np.nonzero(kept)
    quantity = pl.Series(names, dtype=pl.String).gather(np.tile(np.arange(len(names)), len(step)))
    where = {"step": step.repeat(len(names)), "episode": episode.repeat(len(names))}
    return pl.DataFrame({**where, "quantity": quantity, "value": values[step, :, episode].ravel()})
