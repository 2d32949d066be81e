"""The tables that a fit gives for one model and some participants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ...environments import Array
from .candidates import Candidate, Values
from .histories import Histories
from .latents import latents
from .likelihood import Likelihood
from .predictive_check import simulated_beside_observed
from .store import PARAMS, POPULATION

# With these a participant is left out for every model. Any other failure counts against one.
NO_DATA = "there is nothing to fit"
TOO_FEW = "there are no more observations than parameters; a pooled fit (--pooled) needs no minimum"
NO_CHANCE = "no parameters within the bounds give these responses any chance"
TOO_NOISY = "no affordable particle filter gives a steady likelihood"
SCORES = (
    *("n", "parameters", "nll", "nll_error", "aic", "bic"),
    *("log_evidence", "log_evidence_error", "effective_draws", "held_out_nll"),
)


@dataclass(frozen=True)
class Fitted:
    estimates: pl.DataFrame
    latents: pl.LazyFrame = field(default_factory=pl.LazyFrame)
    check: pl.DataFrame = field(default_factory=pl.DataFrame)  # Sums, not yet means.
    population: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=POPULATION))
    params: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=PARAMS))


def joined(parts: Sequence[Fitted]) -> Fitted:
    tables = zip(*(vars(part).values() for part in parts), strict=True)
    return Fitted(*(pl.concat(frames, how="diagonal_relaxed") for frames in tables))


def failed(candidate: Candidate, histories: Histories, why: str | list[str]) -> Fitted:
    failure = pl.Series([why] * len(histories) if isinstance(why, str) else why)
    people = histories.participants.drop("who")
    return Fitted(people.with_columns(model=pl.lit(candidate.name), failure=failure))


def fitted(
    likelihood: Likelihood,
    values: Values,
    columns: Mapping[str, Array],
    failure: Array,
    copies: int,
) -> Fitted:
    """`columns` are those of the estimates, and `failure` is empty for whoever has some."""
    model = pl.lit(likelihood.candidate.name).alias("model")
    people, sound = likelihood.histories.participants, pl.Series(failure == "")
    shown = (pl.when(sound).then(c).alias(c.name) for c in pl.DataFrame(columns, nan_to_null=True))
    why = pl.when(~sound).then(pl.Series(failure.tolist()))
    estimates = people.drop("who").with_columns(model, *shown, failure=why)
    if not len(who := np.flatnonzero(sound)):
        return Fitted(estimates)
    own = {name: column[who] for name, column in values.items()}
    rows = people.with_columns(model).join(
        latents(likelihood, who, own, copies), "who", maintain_order="left_right"
    )
    check = simulated_beside_observed(likelihood, who, own).select(model, pl.all())
    return Fitted(estimates, rows.drop("who").lazy(), check)
