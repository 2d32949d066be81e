"""How often the rival with the most evidence is the true one, and with how many subjects.

The rivals are equally probable beforehand, so this is the accuracy of the Bayes classifier.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from ...environments import TIE, Floats, Ints
from ...environments.support.arrays import entropy_terms, normalised
from .evidence import Evidence, for_true_rival

TARGET_ACCURACY = 0.95
FINAL_ACCURACY = 0.995  # No larger study is simulated once this is passed.
BOOTSTRAP_STUDIES = 2000
LARGEST_STUDY = 1000
# A study may have a quarter as many subjects as the pool that it is resampled from. In a larger
# one, the pool's sampling error would show.
POOL_TO_STUDY_RATIO = 4
LOG_EVIDENCE_TOLERANCE = 1000 * TIE  # Rivals that are this close are tied.
LOG_POSTERIOR_FLOOR = -14  # About one in a million, so that no one subject dominates a mean.
LOG_BAYES_FACTOR_FLOOR = -1000


@dataclass(frozen=True)
class Performance:
    """How well one subject's data identify the true rival."""

    accuracy: float  # Midway between the two bounds.
    low: float
    high: float
    bits: float  # The mutual information between the data and the rival.
    error: float  # The Monte Carlo standard error of the accuracy.


def performance(evidence: Evidence) -> Performance:
    low, high = accuracy_bounds(evidence)
    return Performance(
        accuracy=(low + high) / 2,
        low=low,
        high=high,
        bits=_mutual_information(evidence),
        error=_clustered_standard_error(evidence),
    )


def classify(log_evidence: Floats) -> Floats:
    """1 for the rival with the most evidence along the last axis, else 0. Ties share the 1."""
    greatest = log_evidence.max(-1, keepdims=True)
    return normalised(log_evidence >= greatest - LOG_EVIDENCE_TOLERANCE)


def accuracy_of(log_evidence: Floats) -> float:
    """The share of correct classifications, from (true rival, subject or study, rival)."""
    return float(for_true_rival(classify(log_evidence)).mean())


def accuracy_bounds(evidence: Evidence) -> tuple[float, float]:
    """The accuracies by the pessimistic and the optimistic evidence, the lower first."""
    accuracies = accuracy_of(evidence.pessimistic), accuracy_of(evidence.optimistic)
    return min(accuracies), max(accuracies)


def confusion_matrix(evidence: Evidence) -> Floats:
    """(true rival, chosen rival): shares, averaged over the two estimates of the evidence."""
    choices = classify(evidence.pessimistic) + classify(evidence.optimistic)
    return np.asarray(choices.mean(1) / 2)


def mean_posterior(evidence: Evidence) -> float:
    """The true rival's mean posterior probability. Unlike accuracy, it is smooth in the design."""
    estimates = evidence.pessimistic, evidence.optimistic
    posteriors = [for_true_rival(softmax(log_evidence, -1)) for log_evidence in estimates]
    return float(np.mean(posteriors))


def accuracy_by_size(evidence: Evidence) -> Floats:
    """The accuracy of studies of 1, 2, … subjects, each with parameters drawn from the prior.

    Such subjects are independent, so a study's log evidence is the sum of theirs. The studies are
    bootstrap samples of the simulated subjects, and grow by one subject at a time.
    """
    rival_count, subject_count, _ = evidence.pessimistic.shape
    pool = np.concatenate([evidence.pessimistic, evidence.optimistic], 1)
    # Each rival against the subject's best one.
    log_bayes_factors = (pool - pool.max(-1, keepdims=True)).clip(LOG_BAYES_FACTOR_FLOOR)
    generator = np.random.default_rng(0)
    study_totals = np.zeros((rival_count, BOOTSTRAP_STUDIES, rival_count))
    accuracies = [sum(accuracy_bounds(evidence)) / 2]  # One subject needs no resampling.
    largest = min(subject_count // POOL_TO_STUDY_RATIO, LARGEST_STUDY)
    for size in range(1, largest + 1):
        new_subjects = generator.integers(pool.shape[1], size=BOOTSTRAP_STUDIES)
        study_totals += log_bayes_factors[:, new_subjects]
        if size > 1:
            accuracies.append(accuracy_of(study_totals))
        if accuracies[-1] > FINAL_ACCURACY:
            break
    return np.array(accuracies)


def subjects_needed(accuracies: Floats) -> int | None:
    """The first size that reaches the target, if any, from the accuracies of sizes 1, 2, …."""
    reaching_target = np.flatnonzero(accuracies >= TARGET_ACCURACY)
    return int(reaching_target[0]) + 1 if len(reaching_target) else None


def _mutual_information(evidence: Evidence) -> float:
    """In bits: the mean of a low estimate and a high one.

    Each is the entropy of the uniform prior over rivals, less what is left after seeing the data.
    That is the pessimistic posterior's cross-entropy with the truth, or the optimistic's entropy.
    """
    prior_entropy = np.log2(len(evidence.pessimistic))
    log_posteriors = for_true_rival(log_softmax(evidence.pessimistic, -1))
    cross_entropy = -log_posteriors.clip(LOG_POSTERIOR_FLOOR).mean() / np.log(2)
    posterior_entropy = entropy_terms(softmax(evidence.optimistic, -1)).sum(-1).mean()
    low = max(prior_entropy - cross_entropy, 0)
    high = prior_entropy - posterior_entropy
    return float(low + high) / 2


def _clustered_standard_error(evidence: Evidence) -> float:
    """The standard error of the accuracy, with each cluster's mean as one observation.

    Arms may cluster their subjects in different ways. Each further way then adds what its variance
    has beyond that of independent subjects.
    """
    choices = classify(evidence.pessimistic) + classify(evidence.optimistic)
    correct = for_true_rival(choices).mean(0) / 2
    clusterings = np.unique(evidence.clusters, axis=0)
    *smaller, largest = sorted(_variance_of_mean(correct, clusters) for clusters in clusterings)
    if_independent = _variance_of_mean(correct, np.arange(len(correct)))
    excess = sum(max(variance - if_independent, 0) for variance in smaller)
    return float(np.sqrt(largest + excess))


def _variance_of_mean(values: Floats, clusters: Ints) -> float:
    cluster_means = np.bincount(clusters, values) / np.bincount(clusters)
    return float(cluster_means.var() / max(len(cluster_means) - 1, 1))
