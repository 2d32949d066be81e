"""What a fitted model does by itself on the participants' trials, beside what they did."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ...environments import Draws, Ints
from ...environments.responses import STICKINESS, Discrete, Rating
from ...environments.scales import Scale
from .batches import Batch
from .candidates import Values
from .histories import Histories
from .likelihood import Likelihood
from .rating_profile import NOISE
from .replay import Replay

REPEATS = 10
KEYS = {"kind": pl.String, "problem": pl.String, "phase": pl.String, "item": pl.String}
SUMS = {"n": pl.Float64, "observed": pl.Float64, "squares": pl.Float64, "simulated": pl.Float64}
SCHEMA = KEYS | {"time_asked": pl.Int64} | SUMS


def simulated_beside_observed(likelihood: Likelihood, who: Ints, values: Values) -> pl.DataFrame:
    """Sums over participants, by `kind`: response, curve, accuracy, intervention or stretch."""
    candidate, histories = likelihood.candidate, likelihood.histories
    rated = issubclass(histories.task.response, Rating)
    # A rating's noise averages out, unless the scale or a habit acts on it.
    is_linear = rated and STICKINESS not in candidate.free
    is_linear &= Scale.of(candidate.spec.values).is_plain and not candidate.fixed.get(STICKINESS)
    repeats = 1 if is_linear and not likelihood.noisy.any() else REPEATS
    each = {name: column.repeat(repeats) for name, column in values.items()}
    if is_linear:
        each[NOISE] = np.zeros(len(who) * repeats)
    answers, frames = [], [pl.DataFrame(schema=SCHEMA)]
    for number, cases, episodes in likelihood.pieces(who.repeat(repeats)):
        batch, own = likelihood.batches[number], {name: each[name][cases] for name in each}
        subjects = _addresses(histories, batch)[episodes] * repeats + cases % repeats
        with np.errstate(all="ignore"):
            replay = Replay(candidate, batch, episodes, own, Draws(subjects, "check"))
            said, moves = _on_its_own(replay)
        answers += said
        if candidate.target != "judgements":
            frames.append(moves.with_columns(pl.col(SUMS) / repeats))
    if candidate.target != "interventions" and answers:
        said_by_place = pl.concat(answers).group_by("place", maintain_order=True).mean()
        rows = histories.judgements.join(said_by_place, "place", maintain_order="left")
        frames += _answers(rows, histories.events)
    return summed(pl.concat(frames, how="diagonal_relaxed"))


def summed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by(pl.exclude(SUMS), maintain_order=True).sum()


def means(sums: pl.DataFrame) -> pl.DataFrame:
    """The `check` table.

    On a curve, `error` is the standard error of the participants' mean. For a stretch, it is that
    of the gap between them and the model.
    """
    table = summed(sums).with_columns(pl.col("observed", "squares", "simulated") / pl.col("n"))
    is_stretch = pl.col("kind") == "stretch"
    mean = pl.col("observed") - pl.col("simulated") * is_stretch
    variance = (pl.col("squares") - mean**2).clip(0) / (pl.col("n") - 1)
    known = ((pl.col("kind") == "curve") | is_stretch) & (pl.col("n") > 1)
    return table.with_columns(error=pl.when(known).then(variance.sqrt())).drop("squares")


def _addresses(histories: Histories, batch: Batch) -> Ints:
    """A number for each episode, which does not depend on who is fitted with it."""
    who = histories.first + batch.episodes["who"].to_numpy().astype(int)
    return np.asarray(who * histories.most_problems + batch.episodes["order"].to_numpy() - 1)


def _on_its_own(replay: Replay) -> tuple[list[pl.DataFrame], pl.DataFrame]:
    """The model's responses by their `place` in the judgements, and the sums for its choices."""
    batch, episodes, response = replay.batch, replay.episodes, replay.session.response
    problems, which = np.unique(batch.episodes["problem"].to_numpy()[episodes], return_inverse=True)
    moves = np.zeros((3, len(problems), len(batch.rules.interventions)))
    places, said, right = [], [], []
    for moment in replay.moments(scoring=False):
        trial = replay.session.trial
        if trial and moment is batch.moments[trial][0] and replay.chances is not None:
            chosen = batch.choices[trial - 1, episodes]
            chose = chosen >= 0
            np.add.at(moves[0], which[chose], 1)
            np.add.at(moves[1], (which[chose], chosen[chose]), 1)
            np.add.at(moves[2], which[chose], replay.chances[chose])
        for own, given in replay.responses_at(moment):
            asked = own.item[episodes] >= 0
            places.append((own.row[episodes][asked, None] + np.arange(given.shape[1])).ravel())
            said.append(given[asked].ravel())
            scored = isinstance(response, Discrete) and response.score(given, own.truth[episodes])
            right.append(np.broadcast_to(scored, given.shape)[asked].ravel())
    problem, item = np.nonzero(moves[0])
    table = pl.DataFrame(
        dict(zip(["n", "observed", "simulated"], moves[:, problem, item], strict=True))
    )
    table = table.with_columns(
        kind=pl.lit("intervention"),
        problem=pl.Series(problems.tolist()).gather(problem),
        item=pl.Series(batch.rules.interventions).gather(item),
        squares=0.0,
    )
    if not places:
        return [], table
    columns = {"place": places, "simulated": said, "right": right}
    answers = pl.DataFrame({name: np.concatenate(own) for name, own in columns.items()})
    return [answers.cast({"place": pl.UInt32, "simulated": float, "right": float})], table


def _answers(rows: pl.DataFrame, events: pl.DataFrame) -> Iterator[pl.DataFrame]:
    def sums(kind: str, rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
        totals = {"n": pl.len(), "squares": (pl.col("observed") ** 2).sum()}
        table = rows.group_by("problem", *keys, maintain_order=True)
        return table.agg(pl.sum("observed", "simulated"), **totals).with_columns(kind=pl.lit(kind))

    rows = rows.with_columns(observed=pl.col("response").cast(float), item="question")
    yield sums("response", rows, ["item"])
    if "truth" in rows:
        scored = rows.with_columns(observed=pl.col("correct").cast(float), simulated="right")
        yield sums("accuracy", scored.with_columns(item=pl.col("trial").cast(str)), ["item"])
        whole_study = {name: pl.lit(None, pl.String) for name in ("problem", "phase", "item")}
        thirds = scored.with_columns(third=_third("trial", "who", "problem"))
        yield _stretches(thirds.with_columns(**whole_study))
    else:
        numbered = _numbered(rows, events)
        yield sums("curve", numbered, ["phase", "item", "time_asked"])
        third = _third("time_asked", "who", "problem", "phase", "item")
        yield _stretches(numbered.with_columns(third=third))


def _third(column: str, *within: str) -> pl.Expr:
    """In which third of its range a count lies, from 1 to 3."""
    return (3 * pl.col(column) - 1) // pl.max(column).over(within).clip(1) + 1


def _stretches(rows: pl.DataFrame) -> pl.DataFrame:
    """Sums of each person's means over a third of the trials, which is in `time_asked`.

    `squares` is of the gap between a person and the model, so people are the unit of a test.
    """
    keys = ["problem", "phase", "item", "time_asked"]
    rows = rows.with_columns(time_asked="third")
    people = rows.group_by(*keys, "who", maintain_order=True).agg(pl.mean("observed", "simulated"))
    gap = pl.col("observed") - pl.col("simulated")
    sums = people.group_by(keys, maintain_order=True).agg(
        pl.sum("observed", "simulated"), n=pl.len(), squares=(gap**2).sum()
    )
    return sums.with_columns(kind=pl.lit("stretch"))


def _numbered(answers: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """With each answer's `phase` and `time_asked`, which counts trials whose rating was skipped."""
    phase = pl.col("phase_name") if "phase_name" in answers else pl.lit(None, pl.String)
    rows, keys = answers.with_columns(phase=phase), ["who", "problem", "phase"]
    if {"cues", "row"} <= {*events.columns}:
        line = ["who", "file", "row"]
        trials = events.with_columns(phase=phase).select(*keys, "file", "row", "cues", "trial")
        items = trials.join(rows.select(*line, "item"), line).select(*keys, "cues", "item").unique()
        skipped = trials.join(rows, line, "anti").join(items, [*keys, "cues"], nulls_equal=True)
        # A rating would have come after the trial before, and after any probes there.
        skipped = skipped.select(*keys, "item", trial=pl.col("trial") - 1)
        rows = pl.concat([rows, skipped], how="diagonal_relaxed")
    rows = rows.sort("trial", "answer_order", nulls_last=True, maintain_order=True)
    nth = pl.int_range(1, pl.len() + 1).over(*keys, "item")
    return rows.with_columns(time_asked=nth).drop_nulls("place").sort("place")
