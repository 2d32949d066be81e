"""How often a pooled fit's 95% intervals hold the truth, over many made-up studies."""

from tempfile import TemporaryDirectory

import numpy as np
from harness import table
from learning_study import parameters, study

from epicycle.analysis import fit, fits

STUDIES = 20
PEOPLE = 30
TRIALS = 30


def one_study(seed, variation, folder):
    """The shares of people's values and of means that are covered, and of age effects found."""
    data = study(seed, PEOPLE, TRIALS, variation)
    run = data.imported(folder)
    fit(run, "rescorla_wagner", pooled=True, covariates="age", workers=1)
    estimates = fits(run).estimates.filter(model="rescorla_wagner")
    population = fits(run).population.filter(model="rescorla_wagner")

    people_covered = []
    for name, truth in data.truth.items():
        low, high = estimates.select(f"{name}_low", f"{name}_high").to_numpy().T
        people_covered.append((low < truth) & (truth < high))

    typical = parameters(np.zeros(5)) | {"response_trend": 0}
    means = population.filter(term="mean").select("parameter", "low", "high")
    means_covered = [low < typical[name] < high for name, low, high in means.rows()]

    ages = population.filter(term="age").select("low", "high")
    effects_found = [not low < 0 < high for low, high in ages.rows()]
    return np.mean(people_covered), np.mean(means_covered), np.mean(effects_found)


def main():
    rows = []
    with TemporaryDirectory() as folder:
        for name, variation in [("People differ", 1), ("Nobody differs", 0)]:
            shares = np.array([one_study(seed, variation, folder) for seed in range(STUDIES)])
            errors = shares.std(0, ddof=1) / STUDIES**0.5
            cells = map("{:.1%} ± {:.1%}".format, shares.mean(0), errors, strict=True)
            rows.append((name, *cells))
    headings = ["", "People's values covered", "Means covered", "An effect of age found"]
    title = f"Pooled intervals in {STUDIES} studies of {PEOPLE} people, {TRIALS} ratings each"
    table(title, headings, rows)
