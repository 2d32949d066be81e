"""Claims about the telepathic aliens."""

from collections.abc import Iterator
from math import hypot, sqrt

import polars as pl

from ...scenarios.storage.run import Run
from ..measures.learning import accuracy_by_trial
from .claim import Check, Claim, above, accuracy, advantage, near

GLYMOUR = "Glymour, section 3"
STEYVERS = "Steyvers et al. (2003), in Glymour, section 3"
PATTERNS = {  # The paper's table 1, to the digits that it prints: common cause, common effect.
    "all the same": ("0.67", "0.096"),
    "C matches one": ("0.30", "0.87"),
    "only A = B": ("0.0036", "0.0036"),
    "all different": ("0.029", "0.029"),
}
EXACT = {  # Accuracy after 1, 2, 4 and 8 trials, by summing over every sequence of patterns.
    "integrator": (0.7880, 0.8546, 0.9233, 0.9738),
    "tally": (0.7880, 0.7235, 0.8027, 0.8799),
    "one_trial": (0.7880, 0.7880, 0.7880, 0.7880),
}
EXACT_MASKED = (0.7880, 0.8525, 0.9224, 0.9725)
TRIALS = (1, 2, 4, 8)
MANY = {"subjects": 20_000}


def curve(run: Run, group: str, masked: str = "[]") -> dict[int, tuple[float, float]]:
    """Accuracy and its standard error after each trial."""
    wanted = {"group": group, "task.masked": masked}
    condition = next(s for s in run.conditions if s.labels.items() <= wanted.items())
    table = accuracy_by_trial(condition).select("trial", "accuracy", "accuracy_sd", "accuracy_n")
    return {trial: (mean / 100, sd / 100 / sqrt(n)) for trial, mean, sd, n in table.rows()}


def patterns(run: Run) -> Iterator[Check]:
    a, b, c = (pl.col("words").str.split(" ").list.get(i) for i in range(3))
    matches = [(a == b) & (b == c), (a == c) ^ (b == c), (a == b) & (b != c)]
    matches.append(~pl.any_horizontal(matches))
    events = run.events.filter(event="outcome")
    for column, problem in enumerate(run.task.problems):
        trials = events.filter(problem=problem)
        for (name, printed), match in zip(PATTERNS.items(), matches, strict=True):
            share, expected = trials.select(match.mean()).item(), float(printed[column])
            error = sqrt(expected * (1 - expected) / len(trials))
            yield near(f"{problem}: {name}", share, expected, error, len(printed[column]) - 2)


def accuracies(run: Run) -> Iterator[Check]:
    for group, values in EXACT.items():
        measured = curve(run, group)
        for trial, value in zip(TRIALS, values, strict=True):
            mean, error = measured[trial]
            yield near(f"{group} after {trial}", mean, value, error, 4)


def heuristics(run: Run) -> Iterator[Check]:
    last, tally = curve(run, "one_trial"), curve(run, "tally")

    def gain(accuracy: dict[int, tuple[float, float]], trial: int) -> tuple[float, float]:
        return accuracy[trial][0] - accuracy[1][0], hypot(accuracy[trial][1], accuracy[1][1])

    yield above("last_match: accuracy", last[8][0], 0.5, last[8][1])
    yield near("last_match: gain from trial 1 to 8", gain(last, 8)[0], 0, gain(last, 8)[1])
    for trial in (8, 2):
        size, error = gain(tally, trial)
        yield above(f"match_tally: gain from trial 1 to {trial}", size, 0, error)


def masking(run: Run) -> Iterator[Check]:
    (seen, a), (hidden, b) = curve(run, "ideal")[8], curve(run, "ideal", '["C"]')[8]
    yield above("the ideal learner's loss from masking, after 8", seen - hidden, 0.01, hypot(a, b))


def masked_accuracy(run: Run) -> Iterator[Check]:
    measured = curve(run, "ideal", '["C"]')
    for trial, value in zip(TRIALS, EXACT_MASKED, strict=True):
        mean, error = measured[trial]
        yield near(f"C masked, after {trial}", mean, value, error, 4)


def zapping(run: Run) -> Iterator[Check]:
    watched = run.judgements.filter(role="autonomous", trial=10, problem="chain_ABC")
    alike = watched.filter(pl.col("question").is_in(["chain_ABC", "chain_CBA", "cause_B"]))
    gaps = alike.group_by("subject").agg(pl.max("value") - pl.min("value"))["value"]
    yield near("after watching: largest gap among equivalent graphs", gaps.to_numpy().max(), 0)
    mean, error = accuracy(run, "ideal")
    yield above("after zapping: accuracy on those three graphs", mean, 1 / 3, error)
    yield near("the observer's shortfall", advantage(run, "ideal", "observer")[0], 0)


MASKING = MANY | {"groups": {"ideal": {"model": "bayes"}}, "sweep": {"task.masked": [[], ["C"]]}}
CLAIMS = [
    Claim(
        "patterns",
        STEYVERS,
        "The four patterns of words have the probabilities in table 1.",
        "aliens",
        patterns,
        MANY,
    ),
    Claim(
        "alien_accuracy",
        "Ours",
        "Simulated subjects have the accuracy that is found by exact summation.",
        "aliens",
        accuracies,
        MANY,
    ),
    Claim(
        "heuristics",
        GLYMOUR,
        "One heuristic beats chance without improving, and the other improves from trial to trial.",
        "aliens",
        heuristics,
        MANY,
    ),
    Claim(
        "masking",
        GLYMOUR,
        "Masking C would tell the heuristics, which ignore C, from Bayes. That needs the ideal "
        "learner to lose something by it: here, a point of accuracy.",
        "aliens",
        masking,
        MASKING,
    ),
    Claim(
        "masked_accuracy",
        "Ours",
        "With C masked, the ideal learner is almost as accurate as with C in view.",
        "aliens",
        masked_accuracy,
        MASKING,
    ),
    Claim(
        "zapping",
        "Steyvers et al. (2003)",
        "Zapping separates a chain, its reverse and a common cause, which watching cannot.",
        "zapping",
        zapping,
        {
            "task.blocks": ["chain_ABC", "chain_CBA", "cause_B"],
            "groups": {"ideal": {"model": "bayes", "roles": ["autonomous", "observer"]}},
        },
    ),
]
