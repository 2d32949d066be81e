"""Weights that now and then jump."""

import numpy as np

from ...environments import Array, Floats, InputError, Option, Parameter
from ...environments.conditioning.world import MAX_VARIANCE, jumps_in
from ...environments.draws import many_uniform
from ...environments.support.arrays import kernel
from .base import CHAPTER
from .kalman import Kalman

MAX_NUMBERS = 20_000_000  # In one subject's covariances.


class JumpKalman(Kalman):
    """Infers when weights have jumped: particles over the jumps, with a Kalman filter in each."""

    name = "jump_kalman"
    citation = f"{CHAPTER}, section 2.3"

    hazard = Parameter(0.05, 0, 1, "Chance of a jump in a trial's time", fit=(0, 0.5))
    jump_variance = Parameter(2, 0, MAX_VARIANCE, "Variance of a jump")
    jumps = Option("each", ("each", "together"), "Whether cues jump at their own times, or as one")
    particles = Parameter(200, 1, 100_000, "Histories of jumps kept", whole=True, shared=True)
    most_cues = 100
    draws_are_numerical = True

    def start(self) -> None:
        _, outcomes, cues = self.shape
        self.particle_count = int(self.particles[0])
        limit = MAX_NUMBERS // (outcomes * cues**2)
        if self.particle_count > limit:
            raise InputError(f"particles: with {cues} cues the limit is {limit:,}")
        # Particles are the last axis of each array, so that the processor takes several at once.
        self.covariance = self.prior(outcomes)[..., None].repeat(self.particle_count, -1)
        self.means = self.weights[..., None].repeat(self.particle_count, -1)
        shape = self.subjects, outcomes, self.particle_count
        self.particle_weights = np.full(shape, 1 / self.particle_count)
        self.intervals = np.zeros(self.subjects, int)  # Times that each has had time pass.

    def learn(self, x: Floats, r: Floats) -> None:
        self.error = r - self.summed(x, self.weights)
        exponents, variance = _update(self.means, self.covariance, x, r, self.noise_variance)
        self.check_variance(variance)
        offset = self.draws.uniform("resampling", self.shape[1])
        densities = np.exp(exponents, out=exponents)
        self.weights = _reweight_and_resample(
            self.means, self.covariance, self.particle_weights, densities, variance, offset
        )

    def elapse(self, seconds: Floats) -> None:
        self.intervals += seconds > 0
        _, outcomes, cues = self.shape
        shape = outcomes, cues if self.jumps == "each" else 1, self.particle_count
        uniform = many_uniform(self.draws.nth_uniform("jumps", self.intervals), *shape)
        trials = seconds / self.rules.trial_seconds
        by_subject = self.subjects, 1, 1, 1
        jumps = jumps_in(trials.reshape(by_subject), self.hazard.reshape(by_subject), uniform)
        _widen(self.covariance, self.drift_variance * trials, self.jump_variance, jumps)

    def state(self) -> dict[str, Floats]:
        """The mean and the covariance of the mixture of all the particles."""
        deviations = self.means - self.weights[..., None]
        second_moments = self.covariance + deviations[:, :, None] * deviations[:, :, :, None]
        covariance = np.einsum("sop,soijp->soij", self.particle_weights, second_moments)
        rows = self.by_cue("weight", self.weights) | self.by_outcome("error", self.error)
        return rows | self.uncertainty(covariance)

    def memory(self) -> float:
        return self.numbers_per_subject(self.covariance, self.means, self.particle_weights)


@kernel
def _update(
    means: Floats, covariance: Floats, x: Floats, r: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """The Kalman filter's update of every particle.

    Gives the exponent of each one's Gaussian likelihood, less the largest, and its variance.
    """
    subjects, outcomes, cues, particles = means.shape
    exponents, variances = np.empty((2, subjects, outcomes, particles))
    cross_covariance = np.empty((cues, particles))
    error = np.empty(particles)
    precision = np.empty(particles)
    for subject, outcome in np.ndindex(subjects, outcomes):
        variance = variances[subject, outcome]
        exponent = exponents[subject, outcome]
        cross_covariance[:] = 0
        error[:] = r[subject, outcome]
        variance[:] = noise[subject]
        for j in range(cues):
            if x[subject, j]:
                for i in range(cues):
                    _add_scaled(
                        cross_covariance[i], covariance[subject, outcome, i, j], x[subject, j]
                    )
        for j in range(cues):
            if x[subject, j]:
                _add_scaled(variance, cross_covariance[j], x[subject, j])
                _add_scaled(error, means[subject, outcome, j], -x[subject, j])
        for p in range(particles):
            precision[p] = 1 / variance[p] if variance[p] > 0 else 0.0
            exponent[p] = -0.5 * error[p] ** 2 * precision[p]
        exponent -= exponent.max()
        for i in range(cues):
            for p in range(particles):
                means[subject, outcome, i, p] += cross_covariance[i, p] * precision[p] * error[p]
            for j in range(cues):
                for p in range(particles):
                    covariance[subject, outcome, i, j, p] -= (
                        cross_covariance[i, p] * cross_covariance[j, p] * precision[p]
                    )
    return exponents, variances


@kernel
def _add_scaled(total: Floats, values: Floats, factor: float) -> None:
    for p in range(len(total)):
        total[p] += values[p] * factor


@kernel
def _reweight_and_resample(
    means: Floats,
    covariance: Floats,
    particle_weights: Floats,
    densities: Floats,
    variance: Floats,
    offset: Floats,
) -> Floats:
    """Weight the particles by their likelihoods, in place, and give the mixture's mean.

    They are then resampled if the effective sample size is under half their number.
    """
    subjects, outcomes, cues, particles = means.shape
    mixture_means = np.empty(means.shape[:3])
    parents = np.empty(particles, np.uint32)
    scratch = np.empty(particles)
    for subject, outcome in np.ndindex(subjects, outcomes):
        weights = particle_weights[subject, outcome]
        total = 0.0
        for p in range(particles):
            numerator = max(weights[p], 1e-200) * densities[subject, outcome, p]
            weights[p] = numerator / np.sqrt(max(variance[subject, outcome, p], 1e-100))
            total += weights[p]
        sum_of_squares = 0.0
        for p in range(particles):
            weights[p] *= 1 / total
            sum_of_squares += weights[p] ** 2
        for cue in range(cues):
            mean = 0.0
            for p in range(particles):
                mean += weights[p] * means[subject, outcome, cue, p]
            mixture_means[subject, outcome, cue] = mean
        if sum_of_squares > 2 / particles:
            _systematic_parents(weights, float(offset[subject, outcome]), parents)
            _copy_parents(means[subject, outcome], parents, scratch)
            _copy_parents(covariance[subject, outcome].reshape(-1, particles), parents, scratch)
            weights[:] = 1 / particles
    return mixture_means


@kernel
def _systematic_parents(weights: Floats, offset: float, parents: Array) -> None:
    """Fill in each new particle's parent, by systematic resampling."""
    particles = len(weights)
    parent = 0
    cumulative = weights[0] * particles
    for p in range(particles):
        while cumulative <= p + offset and parent < particles - 1:
            parent += 1
            cumulative += weights[parent] * particles
        parents[p] = parent


@kernel
def _copy_parents(rows: Floats, parents: Array, scratch: Floats) -> None:
    """Give each particle its parent's column of `rows`, in place."""
    for row in range(len(rows)):
        for p in range(len(parents)):
            scratch[p] = rows[row, p]
        for p in range(len(parents)):
            rows[row, p] = scratch[parents[p]]


@kernel
def _widen(covariance: Floats, drift: Floats, jump_variance: Floats, jumps: Array) -> None:
    """Add the drift and each particle's jumps to its variances, in place."""
    for subject, outcome, cue in np.ndindex(covariance.shape[:3]):
        variances = covariance[subject, outcome, cue, cue]
        jump_counts = jumps[subject, outcome, cue % jumps.shape[2]]
        for p in range(len(jump_counts)):
            variances[p] += drift[subject] + jump_counts[p] * jump_variance[subject]
