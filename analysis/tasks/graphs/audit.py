"""Taking the ideal learner through each subject's own trials."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl

from ....agents.causal.bayes import Bayes
from ....environments import TIE, Array, Bools, Draws, Floats, InputError, Ints
from ....environments.abilities import offered_moves
from ....environments.graphs.likelihood_table import MAX_ENTRIES
from ....environments.graphs.notation import adjacency
from ....environments.graphs.rules import GraphRules
from ....environments.responses import OneOfSeveral, YesOrNo
from ....scenarios.engine.session import Session
from ....scenarios.spec.cost import cohort_size
from ....scenarios.spec.role_spec import RoleSpec, role_specs
from ....scenarios.spec.scenario import Group
from ....scenarios.storage.run import ConditionLog
from ...fitting.batches import Batch, Moment
from ...fitting.candidates import Candidate
from ...fitting.replay import Replay

MOVES = ("expected_gain", "best_gain", "efficiency", "chance_efficiency")
POSITIVE_TEST = ("positive_test", "chance_positive_test")  # The second needs a choice of moves.
BELIEFS = ("entropy", "true_probability", "ideal_accuracy")


@dataclass(frozen=True)
class Audit:
    episodes: pl.DataFrame  # Their keys, and `ideal_accuracy` at the end.
    trials: pl.DataFrame  # Their keys, `repeat`, and the scores of moves or of beliefs.


def check_listable(condition: ConditionLog) -> None:
    """Refuse a condition that the ideal learner cannot go through."""
    for problem in condition.problem_names:
        rules = condition.task.rules_of(problem)
        if not isinstance(rules, GraphRules):
            raise InputError(f"the {condition.task.kind} task has no hidden graph to score against")
        if rules.hypotheses.count * rules.trial_type_count > MAX_ENTRIES:
            raise InputError(
                f"the ideal learner would have to list {rules.hypotheses.count:,} graphs for the "
                f"problem {problem!r}, which is too many"
            )
    condition.require_rates()


def audit(part: ConditionLog, *, moves: bool = True, beliefs: bool = False) -> Audit:
    """`bayes`, with a uniform prior and the true rates, sees every trial that was shown."""
    check_listable(part)
    keys, task = part.episode_keys, part.task
    spec = role_specs("score", Group(model=Bayes), task, [])[0]
    alike: dict[Any, list[str]] = defaultdict(list)
    for problem in part.problem_names:
        alike[task.rules_of(problem)].append(problem)
    met = part.scan("problems").with_row_index("episode").collect()
    outcomes = part.scan("events").filter(event="outcome")
    outcomes = outcomes.select(*keys, "trial", *task.trial_columns)
    episodes, trials = [], []
    for rules, problems in alike.items():
        if len(own := met.filter(pl.col("problem").is_in(problems)).with_row_index("column")):
            places = own.lazy().select(*keys, "episode", "column")
            shown = outcomes.join(places, keys, maintain_order="left").collect()
            histories = _Histories(rules, own, shown)
            columns, values = histories.scored(spec, moves=moves, beliefs=beliefs)
            final = _final_accuracy(part, spec, rules, own, values)
            lost = pl.any_horizontal(pl.col(list(task.trial_columns)).is_null())
            if shown.select(lost.any()).item():
                final = _blank_after(lost, shown, columns, final)
            episodes.append(own.select(*keys, "episode", ideal_accuracy=final))
            scores = [pl.Series(name, x, nan_to_null=True) for name, x in columns.items()]
            shown = shown.select(*keys, "episode", "trial", *scores)
            if beliefs:
                shown = _ending_in(shown, own.select("episode", trial="trials", final=final))
            trials.append(shown)
    return Audit(*(_in_order(frames) for frames in (episodes, trials)))


def true_graphs(rules: GraphRules, structures: pl.Series) -> Bools:
    """Each as a matrix. One that is not known is empty."""
    texts = structures.fill_null("").unique()
    graphs = np.array([adjacency(text, rules.names, "node") for text in texts])
    which = structures.fill_null("").replace_strict(texts, range(len(texts)), return_dtype=pl.Int64)
    return np.asarray(graphs[which.to_numpy()])


class _Histories:
    """Episodes with the same rules. Those that are alike, as an observer's is, are scored once."""

    def __init__(self, rules: GraphRules, episodes: pl.DataFrame, outcomes: pl.DataFrame) -> None:
        self.rules, (choices, trials) = rules, rules.read(outcomes)
        self.trial, column = outcomes["trial"].to_numpy() - 1, outcomes["column"].to_numpy()
        shape = len(episodes), self.trial.max(initial=0) + 1
        moves, types = np.zeros(shape, np.int32), np.full(shape, rules.trial_type_count, np.int32)
        moves[column, self.trial] = choices
        types[column, self.trial] = rules.trial_type(trials)
        settings = episodes.select(pl.struct(*rules.rates, "structure").rank("dense")).to_numpy()
        # Sorted, so that histories that begin alike are side by side.
        rows = np.hstack([settings, types, moves]).astype(">i4", order="C")
        keys = rows.view(f"V{rows[0].nbytes}")[:, 0]
        _, first, self.of_episode = np.unique(keys, return_index=True, return_inverse=True)
        # (trials, histories): whether what came before that trial differs from the row above.
        self.differs = np.logical_or.accumulate(np.diff(rows[first], axis=0, prepend=-1).T != 0)
        self.of_outcome = self.of_episode.take(column)
        self.moves, self.types, self.given = moves[first], types[first], episodes[first]
        made = pl.DataFrame({"move": column.astype(int) * len(rules.interventions) + choices})
        self.repeat = ~made["move"].is_first_distinct().to_numpy()

    def scored(
        self, spec: RoleSpec, *, moves: bool, beliefs: bool
    ) -> tuple[dict[str, Array], Floats]:
        """Columns for the outcomes, and each episode's final values."""
        rules, (count, length) = self.rules, self.types.shape
        names = [*(MOVES + POSITIVE_TEST if moves else ()), *(BELIEFS if beliefs else ())]
        found = {name: np.empty((length, count)) for name in names}
        final = np.empty((count, len(rules.questions)))
        truth = true_graphs(rules, self.given["structure"])
        size = cohort_size(8 * rules.hypotheses.count)
        for rows in (slice(start, start + size) for start in range(0, count, size)):
            replay = self._replay(spec, rows)
            session = replay.session
            for _ in replay.moments(scoring=False):
                seen = session.trial
                if beliefs and seen:
                    for name, score in _belief_scores(session, truth[rows]).items():
                        found[name][seen - 1, rows] = score
                if seen == length:
                    break
                move = self.moves[rows, seen]
                if moves:
                    for name, score in _move_scores(session, move, self.differs[seen, rows]):
                        found[name][seen, rows] = score
                    for name, score in _positive_test_scores(session, move):
                        found[name][seen, rows] = score
            final[rows] = session.values()
        for name in {"true_probability", "ideal_accuracy"} & set(found):
            found[name][:, self.given["structure"].is_null().to_numpy()] = np.nan
        columns: dict[str, Array] = {n: x[self.trial, self.of_outcome] for n, x in found.items()}
        return columns | {"repeat": self.repeat}, final[self.of_episode]

    def _replay(self, spec: RoleSpec, rows: slice) -> Replay:
        """The ideal learner on some histories. No time passes for it, and it is asked nothing."""
        given = self.given[rows]
        shown = [self.rules.trial_of_type.take(types) for types in self.types[rows].T]
        batch = Batch(
            rules=self.rules,
            episodes=given.with_columns(trials=len(shown)),
            true_rates={name: given[name].to_numpy() for name in self.rules.rates},
            choices=self.moves[rows].T,
            announced=None,
            trials=shown,
            moments=[[Moment(0.0, [])]] * (len(shown) + 1),
        )
        ideal = Candidate("ideal", spec, {}, "judgements", {})
        return Replay(ideal, batch, np.arange(len(given)), {})


def _ideal(session: Session) -> Bayes:
    return cast(Bayes, session.learner)


def _move_scores(session: Session, move: Ints, differs: Bools) -> Iterator[tuple[str, Floats]]:
    """A subject whose past is that of the row above has the same forecast."""
    new = np.append(True, differs[1:])
    gains = _ideal(session).posterior.information(np.flatnonzero(new)).clip(0)[new.cumsum() - 1]
    made, offered = (
        gains[np.arange(len(move)), move],
        offered_moves(session.rules, session.trial + 1),
    )
    gains = gains if offered is None else gains[:, offered]
    best = gains.max(1)
    # There is no efficiency where nothing is left to learn, or nothing to choose.
    worth = np.where((best >= TIE) & (gains.shape[1] > 1), best, np.nan)
    return zip(MOVES, (made, best, made / worth, gains.mean(1) / worth), strict=True)


def _positive_test_scores(session: Session, move: Ints) -> Iterator[tuple[str, Floats]]:
    values = _ideal(session).posterior.positive_test_score()
    offered = offered_moves(session.rules, session.trial + 1)
    options = values if offered is None else values[:, offered]
    by_chance = options.mean(1) if options.shape[1] > 1 else np.full(len(move), np.nan)
    return zip(POSITIVE_TEST, (values[np.arange(len(move)), move], by_chance), strict=True)


def _belief_scores(session: Session, truth: Bools) -> dict[str, Floats]:
    rules, posterior = cast(GraphRules, session.rules), _ideal(session).posterior
    number = rules.hypotheses.number(truth)
    return {
        "entropy": posterior.entropy(),
        "true_probability": posterior.weights[np.arange(len(truth)), number] * (number >= 0),
        "ideal_accuracy": _accuracy(
            session.response, session.values(), rules.question_values(truth)
        ),
    }


def _accuracy(response: Any, values: Floats, truth: Floats) -> Floats:
    """Of the best answers. Structures that tie share the credit."""
    if isinstance(response, YesOrNo):
        return np.asarray((response.probabilities(values) == truth).mean(1))
    return np.asarray(response.intended_chance(values, truth))


def _final_accuracy(
    part: ConditionLog, spec: RoleSpec, rules: GraphRules, episodes: pl.DataFrame, values: Floats
) -> pl.Series:
    """Among structures that tie, the ideal learner names the one that the subject did, if any.

    That is as good as any other, and it leaves an ideal subject with nothing to gain.
    """
    response = spec.response(spec.draw(Draws(np.arange(len(episodes)))), rules)
    truth = rules.question_values(true_graphs(rules, episodes["structure"]))
    accuracy = _accuracy(response, values, truth)
    if isinstance(response, OneOfSeveral):
        keys = part.episode_keys
        named = part.final_judgements().filter("response").unique(keys, keep="last").collect()
        named = episodes.join(named.select(*keys, "question"), keys)
        rows = named["column"].to_numpy()
        own = named["question"].cast(pl.Enum(rules.questions)).to_physical().to_numpy()
        best = response.probabilities(values)[rows, own] > 0
        accuracy[rows[best]] = truth[rows, own][best]
    known = episodes["structure"].is_not_null().to_numpy()
    return pl.Series(np.where(known, accuracy, np.nan), nan_to_null=True)


def _blank_after(
    lost: pl.Expr, shown: pl.DataFrame, columns: dict[str, Array], final: pl.Series
) -> pl.Series:
    """After an outcome that was not recorded, nobody can say what was left to learn."""
    after = shown.select(lost.cum_max().over("episode")).to_series()
    later = shown.select(lost.shift(fill_value=False).cum_max().over("episode")).to_series()
    for name in columns.keys() - {"repeat"}:
        columns[name][(after if name in BELIEFS else later).to_numpy()] = np.nan
    return final.scatter(shown.filter(after)["column"].unique(), None)


def _ending_in(trials: pl.DataFrame, finals: pl.DataFrame) -> pl.DataFrame:
    both = trials.join(finals, ["episode", "trial"], "left", maintain_order="left")
    return both.with_columns(ideal_accuracy=pl.coalesce("final", "ideal_accuracy")).drop("final")


def _in_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    whole = pl.concat(frames)
    return (whole.sort("episode", maintain_order=True) if frames[1:] else whole).drop("episode")
