"""How good each move was, and whether leaders had better data or made better use of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike

import polars as pl

from ....scenarios.execution.workers import parallel_map
from ....scenarios.storage.run import ConditionLog, Run, open_run
from ...measures.comparison import by_role
from ...measures.measure import final_scores, require_events
from ...measures.summaries import for_each_condition, with_labels
from .audit import BELIEFS, MOVES, POSITIVE_TEST, Audit, audit, check_listable
from .measures import mean_by_episode

MEANS = ("accuracy", "ideal_accuracy", "efficiency", "chance_efficiency", *POSITIVE_TEST, "repeat")


def score(
    run: str | PathLike[str], *, by_trial: bool = False, workers: int | None = None
) -> pl.DataFrame:
    """Take an ideal learner through each subject's own trials, and say what it makes of them.

    A row for each group and role has its mean scores, and its leader's advantage in accuracy in
    two parts, each with a 95% interval. `data_part` is the advantage in `ideal_accuracy`, which
    comes from having better data, and `use_part` is the rest.

    With `by_trial`, there is a row for every trial, with the scores of its move and its outcome.
    """
    run = open_run(run)
    if by_trial:
        return pl.concat(scored_trials(run, workers))
    parts = _each_part(run, _episodes, workers)
    return for_each_condition(
        run.conditions, lambda condition: split(condition, islice(parts, len(condition.parts)))
    )


def scored_trials(run: Run, workers: int | None = None) -> Iterator[pl.DataFrame]:
    """The rows of `score` by trial, a few yoked sets at a time."""
    return _each_part(run, _trials, workers)


def episode_scores(part: ConditionLog, audited: Audit) -> pl.DataFrame:
    """A row for each episode, with the subject's accuracy and the ideal learner's scores."""
    keys = part.episode_keys
    episodes = audited.episodes.lazy()
    for scores in (final_scores(part), mean_by_episode(part, audited.trials)):
        episodes = episodes.join(scores, keys, "left", maintain_order="left")
    return episodes.select(*keys, *MEANS).collect()


def split(condition: ConditionLog, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """A row for each role, from each part's `episode_scores`."""
    accuracy = pl.col("accuracy")
    ideal = pl.col("ideal_accuracy")
    # Both parts are taken on the same problems, so that they add up to the whole.
    tested = {
        "data_part": pl.when(accuracy.is_not_null()).then(ideal),
        "use_part": accuracy - ideal,
    }
    table, advantages = by_role(condition, _episodes, list(tested.values()), parts=parts)
    estimates = [
        advantage[column].alias(name + ending)
        for name, advantage in zip(tested, advantages, strict=True)
        for column, ending in [("difference", ""), ("low", "_low"), ("high", "_high")]
    ]
    return table.select("role", pl.col("repeat_n").alias("n"), *MEANS, *estimates)


def _episodes(part: ConditionLog) -> pl.DataFrame:
    return episode_scores(part, audit(part))


def _trials(part: ConditionLog) -> pl.DataFrame:
    columns = *MOVES, *BELIEFS, "repeat", "positive_test"
    trials = audit(part, beliefs=True).trials
    return with_labels(trials.select(*part.episode_keys, "trial", *columns), part.labels)


def _each_part(
    run: Run, work: Callable[[ConditionLog], pl.DataFrame], workers: int | None
) -> Iterator[pl.DataFrame]:
    """What `work` gives for each part of a run, in order, whichever part is finished first."""
    for condition in run.conditions:
        check_listable(condition)
    require_events(run)
    jobs: Sequence[tuple[ConditionLog]] = [
        (part,) for condition in run.conditions for part in condition.each_part()
    ]
    workers = 1 if run.in_memory else workers
    waiting: dict[int, pl.DataFrame] = {}
    next_number = 0
    for number, result in parallel_map(work, jobs, [1] * len(jobs), workers, run.user_task_classes):
        waiting[number] = result
        while next_number in waiting:
            yield waiting.pop(next_number)
            next_number += 1
