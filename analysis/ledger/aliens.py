"""Claims about the telepathic aliens."""

from collections.abc import Iterator
from math import sqrt

import polars as pl

from ...scenarios.storage.run import Run
from ..measures.learning import accuracy_by_trial
from .claim import Check, Claim, Estimate, above, accuracy, advantage, near

GLYMOUR = "Glymour, section 3"
STEYVERS = "Steyvers et al. (2003), in Glymour, section 3"
PATTERNS = {  # The paper's table 1, to the digits that it prints: common cause, common effect.
    "all the same": ("0.67", "0.096"),
    "C matches one": ("0.30", "0.87"),
    "only A = B": ("0.0036", "0.0036"),
    "all different": ("0.029", "0.029"),
}
EXACT_ACCURACY = {  # After 1, 2, 4 and 8 trials, by summing over every sequence of patterns.
    "integrator": (0.7880, 0.8546, 0.9233, 0.9738),
    "tally": (0.7880, 0.7235, 0.8027, 0.8799),
    "one_trial": (0.7880, 0.7880, 0.7880, 0.7880),
}
EXACT_MASKED_ACCURACY = (0.7880, 0.8525, 0.9224, 0.9725)
TRIALS = (1, 2, 4, 8)
MANY_SUBJECTS = {"subjects": 20_000}


def learning_curve(run: Run, group: str, masked: str = "[]") -> dict[int, Estimate]:
    """Accuracy, as a share, after each trial."""
    labels = {"group": group, "task.masked": masked}
    condition = next(
        condition for condition in run.conditions if condition.labels.items() <= labels.items()
    )
    table = accuracy_by_trial(condition).select("trial", "accuracy", "accuracy_sd", "accuracy_n")
    return {trial: Estimate(mean / 100, sd / 100 / sqrt(n)) for trial, mean, sd, n in table.rows()}


def patterns(run: Run) -> Iterator[Check]:
    a, b, c = (pl.col("words").str.split(" ").list.get(alien) for alien in range(3))
    matches = [(a == b) & (b == c), (a == c) ^ (b == c), (a == b) & (b != c)]  # As in PATTERNS.
    matches.append(~pl.any_horizontal(matches))
    events = run.events.filter(event="outcome")
    for column, problem in enumerate(run.task.problems):
        trials = events.filter(problem=problem)
        for (name, printed), match in zip(PATTERNS.items(), matches, strict=True):
            share = trials.select(match.mean()).item()
            expected = float(printed[column])
            digits = len(printed[column].removeprefix("0."))
            error = sqrt(expected * (1 - expected) / len(trials))
            yield near(f"{problem}: {name}", share, expected, error, digits)


def accuracies(run: Run) -> Iterator[Check]:
    for group, exact_values in EXACT_ACCURACY.items():
        yield from _near_exact(group, learning_curve(run, group), exact_values)


def heuristics(run: Run) -> Iterator[Check]:
    last_match = learning_curve(run, "one_trial")
    match_tally = learning_curve(run, "tally")
    yield above("last_match: accuracy", last_match[8].value, 0.5, last_match[8].error)
    gain = last_match[8] - last_match[1]
    yield near("last_match: gain from trial 1 to 8", gain.value, 0, gain.error)
    for trial in (8, 2):
        gain = match_tally[trial] - match_tally[1]
        yield above(f"match_tally: gain from trial 1 to {trial}", gain.value, 0, gain.error)


def masking(run: Run) -> Iterator[Check]:
    loss = learning_curve(run, "ideal")[8] - learning_curve(run, "ideal", '["C"]')[8]
    yield above("the ideal learner's loss from masking, after 8", loss.value, 0.01, loss.error)


def masked_accuracy(run: Run) -> Iterator[Check]:
    curve = learning_curve(run, "ideal", '["C"]')
    yield from _near_exact("C masked,", curve, EXACT_MASKED_ACCURACY)


def _near_exact(
    label: str, curve: dict[int, Estimate], exact_values: tuple[float, ...]
) -> Iterator[Check]:
    for trial, exact in zip(TRIALS, exact_values, strict=True):
        yield near(f"{label} after {trial}", curve[trial].value, exact, curve[trial].error, 4)


def zapping(run: Run) -> Iterator[Check]:
    judgements = run.judgements.filter(role="autonomous", trial=10, problem="chain_ABC")
    equivalent = judgements.filter(pl.col("question").is_in(["chain_ABC", "chain_CBA", "cause_B"]))
    gaps = equivalent.group_by("subject").agg(pl.max("value") - pl.min("value"))["value"]
    yield near("after watching: largest gap among equivalent graphs", gaps.to_numpy().max(), 0)
    final = accuracy(run, "ideal")
    yield above("after zapping: accuracy on those three graphs", final.value, 1 / 3, final.error)
    yield near("the observer's shortfall", advantage(run, "ideal", "observer").value, 0)


MASKING = MANY_SUBJECTS | {
    "groups": {"ideal": {"model": "bayes"}},
    "sweep": {"task.masked": [[], ["C"]]},
}
CLAIMS = [
    Claim(
        "patterns",
        STEYVERS,
        "The four patterns of words have the probabilities in table 1.",
        "aliens",
        patterns,
        MANY_SUBJECTS,
    ),
    Claim(
        "alien_accuracy",
        "Ours",
        "Simulated subjects have the accuracy that is found by exact summation.",
        "aliens",
        accuracies,
        MANY_SUBJECTS,
    ),
    Claim(
        "heuristics",
        GLYMOUR,
        "One heuristic beats chance without improving, and the other improves from trial to trial.",
        "aliens",
        heuristics,
        MANY_SUBJECTS,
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
