"""From the evidence to how often the true rival is named, and with how many subjects."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from ...environments import TIE, Floats
from ...environments.support.arrays import entropy_terms, normalised
from .evidence import Evidence

WANTED = 0.95
STUDIES = 2000
MOST_SUBJECTS = 1000


def named(logs: Floats) -> Floats:
    """Which rival has the most evidence, along the last axis. Ties are shared."""
    return normalised(logs >= logs.max(-1, keepdims=True) - 1000 * TIE)


def of_the_true_rival(values: Floats) -> Floats:
    """(true rival, subject), from (true rival, subject, rival)."""
    return np.asarray(np.einsum("rsr->rs", values))


def mean_posterior(evidence: Evidence) -> float:
    """Of the true rival. Unlike accuracy it changes smoothly with the design."""
    both = (of_the_true_rival(softmax(logs, -1)) for logs in (evidence.low, evidence.high))
    return float(np.mean(list(both)))


def confusion(evidence: Evidence) -> Floats:
    """(true rival, rival named)."""
    return np.asarray((named(evidence.low) + named(evidence.high)).mean(1) / 2)


def bounds(evidence: Evidence) -> tuple[float, float]:
    low, high = (of_the_true_rival(named(logs)).mean() for logs in (evidence.low, evidence.high))
    return float(min(low, high)), float(max(low, high))


def summary(evidence: Evidence) -> dict[str, Any]:
    """`error` is the standard error that comes of simulating only so many subjects."""
    right = of_the_true_rival(named(evidence.low) + named(evidence.high)).mean(0) / 2
    clusters = np.bincount(evidence.cluster, right) / np.bincount(evidence.cluster)
    low, high = bounds(evidence)
    most = np.log2(len(evidence.low))
    fewest_bits = most + of_the_true_rival(log_softmax(evidence.low, -1)).clip(-14).mean() / np.log(
        2
    )
    most_bits = most - entropy_terms(softmax(evidence.high, -1)).sum(-1).mean()
    return {
        "accuracy": (low + high) / 2,
        "low": low,
        "high": high,
        "bits": float(max(fewest_bits, 0) + most_bits) / 2,
        "error": float(clusters.std() / np.sqrt(max(len(clusters) - 1, 1))),
    }


def subjects_needed(accuracy: Floats) -> int | None:
    """From the accuracy of studies of 1, 2, … subjects. It is None if none is large enough."""
    reached = np.flatnonzero(accuracy >= WANTED)
    return int(reached[0]) + 1 if len(reached) else None


def accuracy_by_size(evidence: Evidence) -> Floats:
    """For studies of 1, 2, … subjects whose parameters differ, until it is all but certain.

    They are drawn from the simulated subjects, whose own luck would show in a study of more than a
    quarter of their number.
    """
    rivals, count, _ = evidence.low.shape
    both = np.concatenate([evidence.low, evidence.high], 1)
    both = (both - both.max(-1, keepdims=True)).clip(-1000)
    generator, sums = np.random.default_rng(0), np.zeros((rivals, STUDIES, rivals))
    curve = [sum(bounds(evidence)) / 2]
    for size in range(1, min(count // 4, MOST_SUBJECTS) + 1):
        sums += both[:, generator.integers(both.shape[1], size=STUDIES)]
        if size > 1:
            curve.append(float(of_the_true_rival(named(sums)).mean()))
        if curve[-1] > 0.995:
            break
    return np.array(curve)


def only(evidence: Evidence, rivals: list[int]) -> Evidence:
    low, high = (logs[rivals][..., rivals] for logs in (evidence.low, evidence.high))
    return Evidence(low, high, evidence.cluster)
