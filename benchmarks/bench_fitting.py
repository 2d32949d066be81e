"""Importing and fitting, against a plain loop of scipy.optimize.minimize.

Set EPICYCLE_DATA to a folder with kruschke2009_highlighting.txt and bramley2017_exp1.csv to time
those. Without it, the data are simulated in the same designs.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import cpu_seconds, table
from scipy.optimize import minimize

from epicycle.analysis import Run, export, fit, fits, import_data
from epicycle.scenarios import run

HIGHLIGHTING = {
    "subjects": 64,
    "task": {
        "kind": "conditioning",
        "outcomes": ["E", "L", "F", "M"],
        "designs": {
            "main": [
                "!20AB>(E)/20WX>(F)/20#AB/20#WX",
                "!30AB>(E)/30WX>(F)/50AC>(L)/50WY>(M)/30#AB/30#WX/50#AC/50#WY",
                "!8#A/8#W/8#BC/8#XY",
            ]
        },
    },
    "groups": {"g": {"model": "kalman", "params": {"response_gain": 4, "lapse": 0.05}}},
}
GRAPHS = {
    "subjects": 120,
    "log": "beliefs",
    "task": {
        "kind": "lights",
        "trials": 7,
        "background": 0.1,
        "hypotheses": "acyclic",
        "structures": {f"s{n}": {"edges": "random", "lights": 3 + n % 2} for n in range(10)},
    },
    "groups": {"g": {"model": "neurath", "params": {"lapse": 0.2}}},
}
PLAIN_STARTS = 3
# Of the log of the noise, the log of the drift, the response's gain, and the lapse rate.
PLAIN_BOUNDS = np.array([np.log([0.01, 20]), np.log([1e-4, 2]), [0, 30], [1e-6, 1]])


@dataclass(frozen=True)
class Dataset:
    name: str
    log: Run
    import_seconds: float


def import_dataset(folder, file, mapping, scenario):
    """Import a file of published data or, if it is not at hand, a simulation of `scenario`."""
    source = Path(os.environ.get("EPICYCLE_DATA", ""), file)
    name = file
    if not source.is_file():
        simulation = run(scenario, folder / "made", workers=1)
        source = export(simulation)[0].parent
        mapping = None
        name = "simulated"
    logs = []
    seconds = cpu_seconds(lambda: logs.append(import_data(source, folder / "run", map=mapping)))
    return Dataset(name, logs[0], seconds)


def timed_fit(log, model):
    """The CPU seconds of a fresh fit, and each participant's negative log likelihood."""
    shutil.rmtree(log.folder / "fits", ignore_errors=True)
    seconds = cpu_seconds(lambda: fit(log, model, workers=1))
    return seconds, fits(log).estimates.filter(model=model)["nll"].to_numpy()


def plain_nll(point, cues, rewards, choices):
    """One participant: a Kalman filter in NumPy, a trial at a time, and a softmax with lapses.

    `choices` gives, for a number of trials seen, each probe's cues and the outcome that was chosen.
    """
    noise = np.exp(point[0])
    drift = np.exp(point[1])
    response_gain = point[2]
    lapse = point[3]
    weights = np.zeros((rewards.shape[1], cues.shape[1]))
    covariance = np.eye(cues.shape[1])
    diffusion = drift * np.eye(cues.shape[1])
    nll = 0.0
    for trial in range(len(cues) + 1):
        for probe_cues, choice in choices.get(trial, ()):
            values = response_gain * (weights @ probe_cues)
            odds = np.exp(values - values.max())
            nll -= np.log((1 - lapse) * odds[choice] / odds.sum() + lapse / len(odds))
        if trial < len(cues):
            x = cues[trial]
            cross_covariance = covariance @ x
            kalman_gain = cross_covariance / (x @ cross_covariance + noise)
            weights += np.outer(rewards[trial] - weights @ x, kalman_gain)
            covariance += diffusion - np.outer(kalman_gain, cross_covariance)
    return nll


def plain_fits(log, subjects):
    """Each subject's least NLL, over the four parameters that Epicycle fits, from a few starts."""
    rules = log.task.rules["main"]
    generator = np.random.default_rng(0)
    events = log.events.filter(event="outcome")
    answers = log.judgements.filter("response")
    for subject in subjects:
        _, trials = rules.read(events.filter(subject=subject))
        choices = {}
        for trial, question in answers.filter(subject=subject).select("trial", "question").rows():
            compound, choice = divmod(rules.questions.index(question), len(rules.outcomes))
            choices.setdefault(trial, []).append((rules.intensities[1 + compound], choice))
        arguments = rules.intensities[trials.compound], trials.reward, choices
        starts = generator.uniform(*PLAIN_BOUNDS.T, (PLAIN_STARTS, len(PLAIN_BOUNDS)))
        yield min(
            minimize(plain_nll, start, arguments, "L-BFGS-B", bounds=PLAIN_BOUNDS).fun
            for start in starts
        )


def against_plain_loop(dataset):
    timed_fit(dataset.log, "rescorla_wagner")  # Start-up is not counted.
    our_seconds, our_nlls = timed_fit(dataset.log, "kalman")
    every_eighth = range(1, 65, 8)
    plain_nlls = []
    plain_seconds = 8 * cpu_seconds(
        lambda: plain_nlls.extend(plain_fits(dataset.log, every_eighth))
    )
    rows = [
        (
            "A loop of `minimize`, timed on every eighth",
            plain_seconds,
            1.0,
            f"{sum(plain_nlls):.2f}",
        ),
        ("Epicycle", our_seconds, plain_seconds / our_seconds, f"{our_nlls[::8].sum():.2f}"),
    ]
    headings = ["", "CPU s", "Ratio", "NLL of every eighth"]
    table(f"Fitting `kalman` to 64 participants ({dataset.name})", headings, rows)


def main():
    with TemporaryDirectory() as scratch:
        file = "kruschke2009_highlighting.txt"
        highlighting = import_dataset(Path(scratch, "k"), file, "kruschke", HIGHLIGHTING)
        against_plain_loop(highlighting)

        graphs = import_dataset(Path(scratch, "b"), "bramley2017_exp1.csv", "bramley", GRAPHS)
        rows = [
            (highlighting.name, "import", highlighting.import_seconds, ""),
            (graphs.name, "import", graphs.import_seconds, ""),
        ]
        for model in ("simple_endorser", "win_stay", "neurath"):
            seconds, nlls = timed_fit(graphs.log, model)
            rows.append((graphs.name, f"fit `{model}`", seconds, f"{nlls.sum():.1f}"))
        table("Importing, and fitting 120 participants", ["Data", "", "CPU s", "Summed NLL"], rows)
