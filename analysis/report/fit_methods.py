"""Sentences about a fit, for the methods section of a paper.

They are read from the fit's own tables. A fit by an earlier version lacks some of the columns, and
then nothing is said of what those record.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from ...environments.responses import STICKINESS, TREND
from ...environments.scales import CEILING, FLOOR
from ...scenarios.storage.run import Run
from ..fitting.effects import covariates_of
from ..fitting.rating_profile import SLOPE
from ..fitting.store import Fits
from ..fitting.study_settings import SHARES
from .wording import counted, named, sentence

MOST_NAMED = 30
HABITS = {
    STICKINESS: "is the chance of leaving an answer where the last one was",
    TREND: "lets ratings drift with the logarithm of their number",
}
TARGETS = {"intervention": "interventions", "response": "judgements"}  # By the kind of their check.


def fit_in_words(fits: Fits, run: Run) -> str:
    """Which models were fitted, to what, and how."""
    models = fits.models
    if "baseline" not in models:
        models = models.with_columns(baseline=False)
    who = "participant" if run.has_people else "subject"
    return " ".join(
        [
            _what_was_fitted(fits, models, who),
            _way_of_fitting(fits, who),
            *map(_parameters, models.sort("baseline", maintain_order=True).iter_rows(named=True)),
            *_uncounted_parameters(fits, models, who),
            *_habits(models),
            *_ratings(fits, models, run),
            *_values_of_moves(models),
            *_likelihoods(fits),
            *_failures(models, who),
            *_comparison(models),
        ]
    )


def _what_was_fitted(fits: Fits, models: pl.DataFrame, who: str) -> str:
    names_by_kind = {
        "model": models.filter(baseline=False)["model"].to_list(),
        "baseline": models.filter(baseline=True)["model"].to_list(),
    }
    phrases = [named(noun, names, MOST_NAMED) for noun, names in names_by_kind.items() if names]
    verb = "were" if len(models) > 1 else "was"
    targets = [target for kind, target in TARGETS.items() if kind in fits.check["kind"]]
    data = " and ".join(targets) or "data"
    people = counted(models["participants"][0], who)
    text = sentence(f"{' and '.join(phrases)} {verb} fitted to the {data} of {people}")
    if names_by_kind["baseline"]:
        text += " A baseline learns nothing from what the trials show."
    return text


def _way_of_fitting(fits: Fits, who: str) -> str:
    if "log_evidence" not in fits.estimates:
        return f"Each {who} was fitted separately, by maximum likelihood."
    text = f"The {who}s were fitted together, as one population"
    if "group" in fits.population:
        text = f"The {who}s of each group were fitted together, as a population"
    covariates = covariates_of(fits.population)
    if covariates:
        text += f" whose means depended on {named('covariate', covariates, MOST_NAMED)}"
    return f"{text}."


def _parameters(model: Mapping[str, Any]) -> str:
    free = model["free"].split()
    noun = "baseline" if model["baseline"] else "model"
    parameters = named("free parameter", free, MOST_NAMED) if free else "no free parameters"
    text = f"The {noun} {model['model']} had {parameters}"
    if model.get("policy") and model["policy"] not in model["model"]:
        text += f", and chose by the policy {model['policy']}"
    return text + (f" (fixed: {model['fixed']})." if model.get("fixed") else ".")


def _uncounted_parameters(fits: Fits, models: pl.DataFrame, who: str) -> Iterator[str]:
    if "log_evidence" in fits.estimates or "parameters" not in fits.estimates:
        return
    free_counts = {name: len(free.split()) for name, free in models.select("model", "free").rows()}
    fewer = pl.col("parameters") < pl.col("model").replace_strict(free_counts)
    if len(fits.estimates.filter(fewer)):
        yield f"A parameter that had no bearing on a {who}'s data was not counted in their BIC."


def _habits(models: pl.DataFrame) -> Iterator[str]:
    free = " ".join(models["free"]).split()
    for habit, meaning in HABITS.items():
        if habit in free:
            yield f"The parameter {habit} {meaning}."


def _ratings(fits: Fits, models: pl.DataFrame, run: Run) -> Iterator[str]:
    has_ends = run.scale is not None and run.scale["has_ends"]
    if has_ends and not _is_fixed(models, FLOOR) and not _is_fixed(models, CEILING):
        yield "A rating at an end of the scale stood for any opinion at or beyond that end."
    if SLOPE in fits.estimates:
        learners = models.filter(baseline=False)["model"].to_list()
        slopes = fits.estimates.filter(pl.col("model").is_in(learners))[SLOPE]
        if (slopes < 0).any() and not (slopes > 0).any():
            yield f"Responses fell as a model's prediction rose, so {SLOPE} was negative."


def _values_of_moves(models: pl.DataFrame) -> Iterator[str]:
    if SHARES not in models or not models[SHARES].count():
        return
    for (shares,), rows in models.drop_nulls(SHARES).group_by(SHARES, maintain_order=True):
        how = "as a share of the value of all the moves" if shares else "as its policy gave it"
        which = named("model", rows["model"].to_list(), MOST_NAMED)
        yield f"In {which}, a move's value was taken {how}."
    if not _is_fixed(models, SHARES):
        yield "The choice between shares and raw values was made once for the study, by BIC."


def _likelihoods(fits: Fits) -> Iterator[str]:
    if "nll_error" in fits.estimates:
        names = fits.estimates.filter(pl.col("nll_error") > 0)["model"]
        if len(names):
            which = named("model", names.unique(maintain_order=True).to_list(), MOST_NAMED)
            yield f"The likelihood of {which} was estimated by a particle filter."


def _failures(models: pl.DataFrame, who: str) -> Iterator[str]:
    if "left_out" in models and models["left_out"][0]:
        others = counted(models["left_out"][0], f"other {who}")
        yield f"The fit left out {others}, who had too few observations or whom every model failed."
    for model in models.iter_rows(named=True):
        if model.get("failed"):
            yield (
                f"The fit of {model['model']} failed for {counted(model['failed'], who)}, and was "
                "given the worst of its rivals' scores there."
            )


def _comparison(models: pl.DataFrame) -> Iterator[str]:
    if len(models) == 1:
        return
    if "held_out_nll" in models:
        yield "The models were compared by BIC, and by how well they predicted held-out data."
    else:
        yield "The models were compared by BIC."


def _is_fixed(models: pl.DataFrame, parameter: str) -> bool:
    """Whether the user gave it a value for some model."""
    return "fixed" in models and bool(models["fixed"].str.contains(rf"\b{parameter}=").any())
