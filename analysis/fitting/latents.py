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

MOST_QUESTIONS = 100  # Beyond this, a trial has only its prediction, and not every answer.
FEWEST_PARTICLES = 256


def latents(
    likelihood: Likelihood, participants: Ints, values: Values, particles: int
) -> pl.DataFrame:
    """A row for each quantity of each trial and probe. Only a probe has an `answer_order`."""
    histories = likelihood.histories
    keys = ["who", "problem", "trial"]
    particles = min(max(particles, FEWEST_PARTICLES), likelihood.most_particles)
    replays = likelihood.replays(participants, values, seed=0, particles=particles)
    parts = [_latents_of_replay(replay, block.episodes) for block, replay in replays]
    trials, answers = (pl.concat(frames) for frames in zip(*parts, strict=True))
    source = [name for name in ("file", "row") if name in histories.events]
    events = histories.events.filter(event="outcome").select(*keys, *source)
    judgements = histories.judgements.select("place", *keys, "answer_order", *source)
    answers = answers.join(_with_parent_trial(judgements, events, histories), "place")
    probes = answers.filter(pl.col("parent_trial").is_null()).drop("place", "parent_trial")

    # A trial's `nll` is that of its move and of the answers that belong to it.
    trial_answers = answers.drop_nulls("parent_trial").with_columns(trial="parent_trial")
    is_nll = pl.col("quantity") == "nll"
    nll = pl.concat([trials.filter(is_nll), trial_answers.filter(is_nll).select(trials.columns)])
    nll = nll.group_by(*keys, "quantity", maintain_order=True).sum()
    trials = pl.concat([nll, trials.filter(~is_nll)])
    trials = trials.join(events, keys, "left", maintain_order="left")
    rows: pl.DataFrame = pl.concat([trials, probes], how="diagonal")
    rows = rows.sort(*keys, "answer_order", maintain_order=True).fill_nan(None)
    return rows.select(*keys, "answer_order", *source, "quantity", "value")


def _with_parent_trial(
    judgements: pl.DataFrame, events: pl.DataFrame, histories: Histories
) -> pl.DataFrame:
    """An answer belongs to the trial on its row of the file, and a report to the trial before."""
    if "row" in events:
        trials = events.rename({"trial": "parent_trial"})
        return judgements.join(trials, ["who", "problem", "file", "row"], "left")
    are_reports = issubclass(histories.task.response, Discrete)
    return judgements.with_columns(parent_trial=pl.when(are_reports).then("trial"))


class _Recorder:
    """Notes a learner's state after each trial, and its predictions, as a replay goes by."""

    def __init__(self, replay: Replay, episode_count: int) -> None:
        self._replay = replay
        batch = replay.batch
        rules = batch.rules
        self._questions = rules.questions if len(rules.questions) <= MOST_QUESTIONS else ()
        self.predicts = bool(batch.trials) and has(rules, PredictsOutcomes)
        names = [f"prediction>{outcome}" for outcome in rival_outcomes(rules)]
        self.prediction_names = names or ["prediction"]
        shape = len(self.prediction_names), episode_count
        self.states: list[dict[str, Floats]] = []  # After each trial, from 0.
        self.trial_predictions = [np.full(shape, np.nan)]  # Made before each trial.
        self.answer_predictions = np.full((len(batch.step_trials), *shape), np.nan)

    def record(self, moment: Moment) -> None:
        replay = self._replay
        batch = replay.batch
        trial = replay.session.trial
        if moment is batch.moments[trial][0]:
            self.states.append(self._state())
        if not self.predicts:
            return
        for answers in moment.response_sets:
            items = answers.item.take(replay.episodes)
            self.answer_predictions[answers.step] = self._predictions(items)
        if moment is batch.moments[trial][-1] and trial < len(batch.trials):
            next_trial = batch.trials[trial].take(replay.episodes)
            items = cast(PredictsOutcomes, batch.rules).predicted(next_trial)
            self.trial_predictions.append(self._predictions(items))

    def _state(self) -> dict[str, Floats]:
        replay = self._replay
        learner = replay.session.learner
        answers = dict(zip(self._questions, np.transpose(learner.answer()), strict=False))
        state = {**learner.state(), **answers}
        zeros = np.zeros(len(replay.rows))  # They give a shared value a row for each subject.
        return {name: replay.expected(value + zeros) for name, value in state.items()}

    def _predictions(self, items: Ints) -> Floats:
        """The prediction of each outcome for each subject's item, or NaN where there is none."""
        replay = self._replay
        values = replay.session.values().reshape(len(replay.rows), -1, len(self.prediction_names))
        by_outcome = values[replay.rows, items].T
        return np.array([replay.expected(np.where(items < 0, np.nan, row)) for row in by_outcome])


def _latents_of_replay(replay: Replay, episodes: Ints) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The quantities of trials, and those of answers by their `place`."""
    batch = replay.batch
    recorder = _Recorder(replay, len(episodes))
    nll = -replay.step_log_likelihoods(recorder.record)
    scored = replay.candidate.scored(batch)[:, episodes]
    count = len(recorder.states)
    reached = np.arange(count)[:, None] <= batch.lengths[episodes]
    state_names = list(recorder.states[0])
    states = np.reshape(
        [list(state.values()) for state in recorder.states],
        (count, len(state_names), len(episodes)),
    )
    by_trial = [
        _long_table(nll[:count, None], ["nll"], scored[:count]),
        _long_table(states, state_names, reached),
    ]
    answered = batch.answered[:, episodes]
    by_answer = [_long_table(nll[:, None], ["nll"], scored & answered)]
    if recorder.predicts:
        names = recorder.prediction_names
        is_trial = reached & (np.arange(count) > 0)[:, None]
        by_trial.append(_long_table(np.array(recorder.trial_predictions[:count]), names, is_trial))
        by_answer.append(_long_table(recorder.answer_predictions, names, answered))

    places = np.zeros(answered.shape, np.uint32)
    for trial in range(len(batch.moments)):
        for response_set in batch.response_sets(trial):
            places[response_set.step] = response_set.row[episodes]
    trials = pl.concat(by_trial)
    answers = pl.concat(by_answer)
    trial_keys = batch.episodes.select("who", "problem")[episodes[trials["episode"].to_numpy()]]
    place = places[answers["step"].to_numpy(), answers["episode"].to_numpy()]
    return (
        trial_keys.hstack(trials.select(pl.col("step").alias("trial"), "quantity", "value")),
        answers.select("quantity", "value", place=pl.Series(place)),
    )


def _long_table(values: Floats, names: Sequence[str], mask: Bools) -> pl.DataFrame:
    """Rows from values of shape (steps, quantities, episodes), where a mask of steps is true."""
    step, episode = np.nonzero(mask)
    quantity = pl.Series(names, dtype=pl.String).gather(np.tile(np.arange(len(names)), len(step)))
    keys = {"step": step.repeat(len(names)), "episode": episode.repeat(len(names))}
    return pl.DataFrame({**keys, "quantity": quantity, "value": values[step, :, episode].ravel()})
