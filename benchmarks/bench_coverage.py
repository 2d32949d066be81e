"""How often a pooled fit's 95% intervals hold the truth, over many made-up studies."""

from tempfile import TemporaryDirectory

import numpy as np
from harness import table
from learning_study import parameters, study

from epicycle.analysis import fit, fits

STUDIES, PEOPLE, TRIALS = 60, 30, 30


def one_study(seed, variation, folder):
    """The shares of people's values and of means that are covered, and of age effects found."""
    data = study(seed, PEOPLE, TRIALS, variation)
    run = data.imported(folder)
    fit(run, "rescorla_wagner", pooled=True, covariates="age", workers=1)
    estimates = fits(run).estimates.filter(model="rescorla_wagner")
    population = fits(run).population.filter(model="rescorla_wagner")
    typical = parameters(np.zeros(5))
    people = [
        (estimates[f"{name}_low"].to_numpy() < own) & (own < estimates[f"{name}_high"].to_numpy())
        for name, own in data.truth.items()
    ]
    means, ages = (
        population.filter(term=t).select("parameter", "low", "high") for t in ("mean", "age")
    )
    return (
        np.mean(people),
        np.mean([low < typical[name] < high for name, low, high in means.rows()]),
        np.mean([not low < 0 < high for _, low, high in ages.rows()]),
    )


def main():
    rows = []
    with TemporaryDirectory() as folder:
        for name, variation in [("People differ", 1), ("Nobody differs", 0)]:
            found = np.array([one_study(seed, variation, folder) for seed in range(STUDIES)])
            errors = found.std(0, ddof=1) / STUDIES**0.5
            rows.append((name, *map("{:.1%} ± {:.1%}".format, found.mean(0), errors, strict=True)))
    headings = ["", "People's values covered", "Means covered", "An effect of age found"]
    table(
        f"Pooled intervals in {STUDIES} studies of {PEOPLE} people, {TRIALS} ratings each",
        headings,
        rows,
    )
