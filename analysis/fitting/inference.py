"""The posterior of a population and of its participants, and the evidence at the best population.

Three things are improved in turn: each participant's importance sample, the Gaussian site that
approximates their likelihood, and Gibbs chains for the population given those sites. At the end
the chains' draws are importance-weighted by what the sites leave out. If need be, the weights are
tempered until their effective sample size is a fifth of the draws, which corrects only in part.

The evidence is that of empirical Bayes. Participants' parameters are integrated out, but the
population's are set where the sites give the highest evidence. The true likelihoods are then
integrated with fresh draws of each participant's probits, since the draws that chose the population
would overstate the evidence. `pooled._integrated_bic` charges for the population's parameters.

Every site's cavity is the normal with the moments of that participant's `ParticipantPriors`. That
is an approximation: their own small part in the population's posterior is not divided out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import ndtri

from ...environments import Floats, Ints
from ..measures.intervals import t_margin
from .covariates import FEWEST_YOKED_SETS
from .importance import (
    LOG_LIKELIHOOD_FLOOR,
    MultivariateT,
    draws_from,
    effective_sample_size,
    log_mean_exp,
    log_mixture_density,
    log_sum_exp,
    normalised_weights,
    tempered_weights,
)
from .population import Populations, coefficient_scores, gibbs_sweep, maximise_evidence
from .priors import ParticipantPriors, log_normal_prior
from .sampling import ImportanceSampler, mixture_log_weights, posterior_log_weights
from .sites import Sites

FEWEST_CYCLES = 2  # Of expectation propagation. These first ones are not damped.
USUAL_CYCLES = 7  # After these, it goes on only while most participants lack draws.
MOST_CYCLES = 20
DAMPED_STEP = 0.7  # The share of the way to its new value that a site moves.
CONVERGED_SDS = 0.7  # A cycle that moves no coefficient by so many posterior sds may be the last.
SEPARATE_SDS = 6  # An intercept so many posterior sds from a mode does not belong to it.
LARGEST_MODE_GAP = 15  # A second mode this far below the first, in log evidence, is not explored.
TARGET_EFFECTIVE_SIZE = 200  # Of each participant's importance sample.
TARGET_EFFECTIVE_SIZE_IF_NOISY = 50

CHAINS_TIMES_PARTICIPANTS = 1000  # It sets the number of chains, within the limits below.
FEWEST_CHAINS = 4
MOST_CHAINS = 64
WARM_UP_SWEEPS = 4  # Discarded whenever the sites have changed.
DRAWS_PER_CYCLE = 128  # Of the population.
FEWEST_FINAL_DRAWS = 800
FINAL_SWEEPS = 48
RESAMPLED_DRAWS = 64  # Of the population, over which a participant's posterior is averaged.

EVIDENCE_BATCHES = 8  # Of fresh draws. Their spread gives the evidence's standard error.
DRAWS_PER_BATCH = 128
DRAWS_PER_BATCH_IF_NOISY = 32


@dataclass(frozen=True)
class Evidence:
    """Each participant's log evidence: the log of their likelihood's mean over one population."""

    population: Populations
    log_evidences: Floats
    standard_errors: Floats  # Monte Carlo errors.

    @property
    def total(self) -> float:
        return float(self.log_evidences.sum())


@dataclass(frozen=True)
class Posterior:
    """The result of a pooled fit."""

    evidence: Evidence  # Under the population that maximises it.
    draws: Populations  # There are none if there is only one participant.
    weights: Floats  # Of those draws.
    participant_log_weights: list[Floats]  # As `posterior_log_weights` gives them.


@dataclass(frozen=True)
class WeightedPopulations:
    """Weighted draws from the population's posterior around one mode, and the sites there."""

    sites: Sites
    draws: Populations
    weights: Floats

    def mean(self) -> Populations:
        """The population with the posterior mean of each coefficient and of each variance."""
        coefficients = np.tensordot(self.weights, self.draws.coefficients, 1)
        return Populations(coefficients[None], np.sqrt(self.weights @ self.draws.sds**2)[None])

    def excludes(self, population: Populations) -> bool:
        """Whether any of a population's intercepts lies far outside these draws."""
        intercepts = self.draws.coefficients[:, 0]
        distances = abs(population.coefficients[0, 0] - intercepts.mean(0))
        return bool((distances > SEPARATE_SDS * intercepts.std(0)).any())


def infer(
    sampler: ImportanceSampler, included: Sequence[int], design: Floats, yoked_sets: Ints
) -> Posterior:
    """The posterior, from those of a sampler's participants whose numbers are `included`.

    Each of them has a row of the design matrix, and the number of a yoked set.
    """
    propagation = _ExpectationPropagation(sampler, included, design)
    prior_predictive = Populations.prior_predictive(design.shape[1], sampler.dimensions)
    if len(included) == 1:
        return propagation.posterior_under(prior_predictive)

    modes, evidences = _find_modes(propagation, prior_predictive)
    # A mode's mass is taken to be in proportion to the posterior density at its best population.
    log_heights = [evidence.total + evidence.population.log_prior()[0] for evidence in evidences]
    masses = normalised_weights(np.array(log_heights))
    weights = [mass * mode.weights for mass, mode in zip(masses, modes, strict=True)]
    return Posterior(
        evidence=max(evidences, key=lambda evidence: evidence.total),
        draws=Populations.join([_cluster_robust_draws(mode, design, yoked_sets) for mode in modes]),
        weights=np.concatenate(weights),
        participant_log_weights=propagation.participant_log_weights(modes, masses),
    )


def _find_modes(
    propagation: _ExpectationPropagation, start: Populations
) -> tuple[list[WeightedPopulations], list[Evidence]]:
    """The mode that is reached from a start and any distinct second one, with their evidence."""
    first = propagation.mode_near(start)
    first_evidence = propagation.highest_evidence(first)
    second_start = propagation.start_for_second_mode(first)
    if second_start is not None:
        second = propagation.mode_near(second_start)
        second_evidence = propagation.highest_evidence(second)
        second_is_outside = first.excludes(second_evidence.population)
        if second_is_outside and second.excludes(first_evidence.population):
            return [first, second], [first_evidence, second_evidence]
    return [first], [first_evidence]


class _ExpectationPropagation:
    """The steps of a pooled fit, which add to the sampler's draws as they need them.

    Here a `participant` is a row of the design matrix. `included` has their numbers in the sampler.
    """

    def __init__(self, sampler: ImportanceSampler, included: Sequence[int], design: Floats) -> None:
        self.sampler = sampler
        self.included = included
        self.design = design
        self.samples = [sampler.samples[number] for number in included]
        self.is_noisy = sampler.is_noisy[included]
        self.target_sizes = np.where(
            self.is_noisy, TARGET_EFFECTIVE_SIZE_IF_NOISY, TARGET_EFFECTIVE_SIZE
        )
        chain_count = CHAINS_TIMES_PARTICIPANTS // len(included)
        self.chain_count = int(np.clip(chain_count, FEWEST_CHAINS, MOST_CHAINS))
        self.random = np.random.default_rng(0)

    def posterior_under(self, population: Populations) -> Posterior:
        """The posterior if the population is fixed, as it is with only one participant."""
        priors = ParticipantPriors(population, self.design)
        for _ in range(2 * MOST_CYCLES):
            sites = self._matched_sites(priors)
            if not self._add_draws(priors, sites):
                break
        no_draws = population.take(np.arange(0))
        evidence = self._fresh_evidence(population, sites)
        return Posterior(evidence, no_draws, np.empty(0), self._log_weights(priors))

    def mode_near(self, start: Populations) -> WeightedPopulations:
        """Find the sites that are reached from a start, and sample the population given them."""
        sites, draws = self._first_sites(start)
        sites, draws = self._cycle_until_converged(sites, draws)
        final_count = max(FINAL_SWEEPS * self.chain_count, FEWEST_FINAL_DRAWS)
        draws = self._run_chains(sites, draws, final_count)
        priors = ParticipantPriors(draws, self.design)
        log_weights = priors.log_evidence_ratios(self.samples, sites)
        return WeightedPopulations(sites, draws, tempered_weights(log_weights, len(draws) // 5))

    def _first_sites(self, start: Populations) -> tuple[Sites, Populations]:
        """Sites from which the cycles can begin, and draws of the population given them."""
        priors = ParticipantPriors(start, self.design)
        self._add_draws(priors, self._matched_sites(priors), for_everyone=True)
        sites = self._matched_sites(priors)
        chains = start.take(np.zeros(self.chain_count, int))
        draws = self._run_chains(sites, chains, DRAWS_PER_CYCLE)
        # The likeliest population is narrower than most, so its sites are found much sooner.
        equal_weights = np.full(len(draws), 1 / len(draws))
        sites = self._sample_and_match_at_highest_evidence(
            WeightedPopulations(sites, draws, equal_weights)
        )
        return sites, self._run_chains(sites, draws, DRAWS_PER_CYCLE)

    def _cycle_until_converged(self, sites: Sites, draws: Populations) -> tuple[Sites, Populations]:
        """Update the sites, the population's draws and the participants' draws in turn."""
        priors = ParticipantPriors(draws, self.design)
        samples_grew = self._add_draws(priors, sites)
        for cycle in range(1, MOST_CYCLES + 1):
            sites = self._updated_sites(sites, priors, cycle)
            earlier_draws = draws
            draws = self._run_chains(sites, draws, DRAWS_PER_CYCLE)
            if cycle >= FEWEST_CYCLES and not samples_grew and _has_converged(earlier_draws, draws):
                break
            priors = ParticipantPriors(draws, self.design)
            if cycle >= USUAL_CYCLES and self._most_have_half_the_target(priors):
                break
            samples_grew = self._add_draws(priors, sites, may_fall_short=len(self.included) // 50)
        return sites, draws

    def _matched_sites(self, priors: ParticipantPriors) -> Sites:
        return Sites.by_moment_matching(self.samples, priors.means, priors.sds)

    def _updated_sites(self, sites: Sites, priors: ParticipantPriors, cycle: int) -> Sites:
        step_size = 1 if cycle <= FEWEST_CYCLES else DAMPED_STEP
        return sites.moved_toward(self._matched_sites(priors), step_size)

    def start_for_second_mode(self, mode: WeightedPopulations) -> Populations | None:
        """The population moved toward each participant's further peak of the likelihood.

        If each likelihood has two peaks, everyone may be at the one or everyone at the other. The
        result is None if the move stays within the mode, or leads to a much lower evidence.
        """
        centre = mode.mean()
        means = centre.means(self.design)[0]
        peaks = self.sampler.likelihood_peaks[self.included]
        further = (((peaks - means[:, None]) / centre.sds) ** 2).sum(2).argmax(1)
        offsets = peaks[np.arange(len(peaks)), further] - means
        start = Populations(centre.coefficients.copy(), centre.sds)
        start.coefficients[0, 0] += np.median(offsets, 0)
        if not mode.excludes(start):
            return None
        # Both populations are widened, so that each reaches the draws around its peaks.
        sds = np.hypot(centre.sds[0], offsets.std(0))
        at_mode = self._rough_log_evidence(means, sds)
        at_start = self._rough_log_evidence(start.means(self.design)[0], sds)
        return start if at_start > at_mode - LARGEST_MODE_GAP else None

    def _rough_log_evidence(self, means: Floats, sds: Floats) -> float:
        """Everyone's log evidence, from the draws that have already been made."""
        return sum(
            float(log_sum_exp(sample.log_weights + log_normal_prior(sample.probits, mean, sds)))
            for sample, mean in zip(self.samples, means, strict=True)
        )

    def highest_evidence(self, mode: WeightedPopulations) -> Evidence:
        """The evidence under the population near a mode that maximises it."""
        sites = self._sample_and_match_at_highest_evidence(mode)
        return self._fresh_evidence(maximise_evidence(sites, self.design, mode.mean()), sites)

    def _sample_and_match_at_highest_evidence(self, mode: WeightedPopulations) -> Sites:
        """The sites at the population that has the highest evidence. This adds to the samples.

        It maximises the evidence, adds draws and matches the sites, until the population stays.
        """
        sites = mode.sites
        sds_of_means = ParticipantPriors(mode.draws, self.design).sds_of_means
        tolerances = CONVERGED_SDS * mode.draws.coefficients.std(0)
        population = maximise_evidence(sites, self.design, mode.mean())
        for cycle in range(1, USUAL_CYCLES + 1):
            # Where people hardly differ, sites are matched over all that the mean may plausibly be.
            widened = Populations(population.coefficients, np.maximum(population.sds, sds_of_means))
            priors = ParticipantPriors(widened, self.design)
            self._add_draws(priors, sites, share_of_target=0.4)
            sites = self._updated_sites(sites, priors, cycle)
            earlier = population
            population = maximise_evidence(sites, self.design, earlier)
            changes = abs(population.coefficients - earlier.coefficients)
            if cycle >= FEWEST_CYCLES and (changes < tolerances).all():
                break
        return sites

    def participant_log_weights(
        self, modes: Sequence[WeightedPopulations], masses: Floats
    ) -> list[Floats]:
        """Each participant's posterior log weights, averaged over the population's posterior."""
        quantiles = (np.arange(RESAMPLED_DRAWS) + 0.5) / RESAMPLED_DRAWS
        mode_priors = []
        for mode in modes:
            resampled = mode.draws.take(mode.weights.cumsum().searchsorted(quantiles))
            mode_priors.append(ParticipantPriors(resampled, self.design))
        log_masses = [np.log(max(mass, 1e-300)) for mass in masses]
        log_weights = []
        for participant, sample in enumerate(self.samples):
            log_priors = [
                priors.leave_one_out_log_density(participant, sample) + log_mass
                for priors, log_mass in zip(mode_priors, log_masses, strict=True)
            ]
            log_weights.append(posterior_log_weights(sample, np.logaddexp.reduce(log_priors)))
        return log_weights

    def _run_chains(self, sites: Sites, earlier_draws: Populations, count: int) -> Populations:
        """At least `count` draws, from Gibbs chains that go on from the last earlier draws."""
        chains = earlier_draws.take(np.arange(-self.chain_count, 0))
        sweeps = []
        for _ in range(WARM_UP_SWEEPS + ceil(count / self.chain_count)):
            chains = gibbs_sweep(sites, self.design, chains, self.random)
            sweeps.append(chains)
        return Populations.join(sweeps[WARM_UP_SWEEPS:])

    def _log_weights(self, priors: ParticipantPriors) -> list[Floats]:
        """Each participant's posterior log weights, under the normal with their prior's moments."""
        return [
            posterior_log_weights(sample, log_normal_prior(sample.probits, mean, sd))
            for sample, mean, sd in zip(self.samples, priors.means, priors.sds, strict=True)
        ]

    def _most_have_half_the_target(self, priors: ParticipantPriors) -> bool:
        sizes = [effective_sample_size(log_weights[0]) for log_weights in self._log_weights(priors)]
        return bool(np.median(np.array(sizes) / self.target_sizes) >= 0.5)

    def _add_draws(
        self,
        priors: ParticipantPriors,
        sites: Sites,
        *,
        share_of_target: float = 1,
        may_fall_short: int = 0,
        for_everyone: bool = False,
    ) -> bool:
        """Add a round for those whose effective sample size is short, and say whether it did.

        Nothing is added unless they number more than `may_fall_short`.
        """
        short = {}
        for participant, log_weights in enumerate(self._log_weights(priors)):
            full_size, *held_out_sizes = effective_sample_size(log_weights)
            # A held-out score needs only a quarter of the draws that an interval does.
            size = min([full_size, *(4 * held_out_size for held_out_size in held_out_sizes)])
            if for_everyone or size < share_of_target * self.target_sizes[participant]:
                short[participant] = mixture_log_weights(log_weights)
        if len(short) <= may_fall_short:
            return False
        proposals = self._site_and_defensive_proposals(list(short), priors, sites)
        self.sampler.add_round(
            {self.included[participant]: short[participant] for participant in short},
            {self.included[participant]: proposals[participant] for participant in short},
        )
        return True

    def _site_and_defensive_proposals(
        self, participants: Sequence[int], priors: ParticipantPriors, sites: Sites
    ) -> dict[int, list[MultivariateT]]:
        """Two proposals for each participant: the posterior that their site gives, and a wide one.

        The wide, defensive proposal may meet other peaks. It follows the prior, except in the
        profiled parameters, such as a rating's line, where it stays near the posterior.
        """
        means, covariances = sites.posterior_moments(priors.means, priors.sds)
        is_profiled = self.sampler.is_profiled
        proposals = {}
        for participant in participants:
            mean = means[participant]
            covariance = covariances[participant]
            prior_sd = priors.sds[participant]
            narrower_sd = np.minimum(1.5 * np.sqrt(covariance.diagonal()), prior_sd)
            defensive_proposal = MultivariateT(
                centre=np.where(is_profiled, mean, priors.means[participant]),
                axes=np.eye(len(is_profiled)),
                scales=np.where(is_profiled, narrower_sd, prior_sd),
            )
            site_proposal = MultivariateT.from_scale_matrix(mean, covariance)
            proposals[participant] = [site_proposal, defensive_proposal]
        return proposals

    def _fresh_evidence(self, population: Populations, sites: Sites) -> Evidence:
        """Estimate the evidence by importance sampling, with new draws from fixed proposals."""
        priors = ParticipantPriors(population, self.design)
        mixtures = self._evidence_proposals(priors, sites)
        draws = {}
        for participant, number in enumerate(self.included):
            count = DRAWS_PER_BATCH_IF_NOISY if self.is_noisy[participant] else DRAWS_PER_BATCH
            batches = [
                draws_from(mixtures[participant], count, self.sampler.seeds[number], 0, batch)
                for batch in range(EVIDENCE_BATCHES)
            ]
            draws[number] = np.vstack(batches)
        log_likelihoods = self.sampler.fresh_log_likelihoods(draws)

        by_batch = np.empty((len(self.included), EVIDENCE_BATCHES))
        for participant, (number, probits) in enumerate(draws.items()):
            log_weights = log_likelihoods[number].clip(LOG_LIKELIHOOD_FLOOR)
            log_weights += log_normal_prior(
                probits, priors.means[participant], priors.sds[participant]
            )
            log_weights -= log_mixture_density(mixtures[participant], probits)
            by_batch[participant] = log_mean_exp(log_weights.reshape(EVIDENCE_BATCHES, -1))
        log_evidences = log_mean_exp(by_batch)
        # By the delta method, the error of a log is the relative error of the estimate.
        relative_sds = np.exp(by_batch - log_evidences[:, None]).std(1, ddof=1)
        return Evidence(population, log_evidences, relative_sds / np.sqrt(EVIDENCE_BATCHES))

    def _evidence_proposals(
        self, priors: ParticipantPriors, sites: Sites
    ) -> dict[int, list[MultivariateT]]:
        """Each participant's site and defensive proposals, and two adapted to earlier draws."""
        mixtures = self._site_and_defensive_proposals(range(len(self.included)), priors, sites)
        for participant, (log_weights, *_) in enumerate(self._log_weights(priors)):
            mixture = mixtures[participant]
            if effective_sample_size(log_weights) >= self.target_sizes[participant] / 4:
                proposals = self.sampler.proposals[self.included[participant]]
                mixture += self.samples[participant].adapted_proposals(proposals, log_weights)
            else:  # Too few of the earlier draws lie within so narrow a population.
                site_proposal = mixture[0]
                mixture += [site_proposal, site_proposal]
        return mixtures


def _has_converged(earlier: Populations, later: Populations) -> bool:
    changes = later.coefficients.mean(0) - earlier.coefficients.mean(0)
    return bool((abs(changes) < CONVERGED_SDS * later.coefficients.std(0)).all())


def _cluster_robust_draws(
    mode: WeightedPopulations, design: Floats, yoked_sets: Ints
) -> Populations:
    """A mode's draws, with each coefficient's spread corrected for the likeness within a set.

    The correction is the ratio of two sandwich estimates of its variance, with yoked sets and with
    people as the independent units. It narrows the effect of `role`, as a paired test does, and
    widens that of anything that a set's members share.
    """
    set_count = yoked_sets.max() + 1
    if set_count == len(design) or set_count < FEWEST_YOKED_SETS:
        return mode.draws
    centre = mode.mean()
    deviations = (mode.draws.coefficients - centre.coefficients).reshape(len(mode.draws), -1)
    covariance = deviations.T * mode.weights @ deviations
    influences = coefficient_scores(mode.sites, design, centre) @ covariance
    influences -= influences.mean(0)
    set_influences = np.zeros((set_count, len(covariance)))
    np.add.at(set_influences, yoked_sets, influences)
    clustered = set_count * set_influences.var(0, ddof=1)
    independent = len(design) * influences.var(0, ddof=1)
    design_effects = np.divide(
        clustered, independent, np.ones_like(clustered), where=independent > 0
    )
    t_quantile = t_margin(error=1, degrees_of_freedom=set_count - 1)  # At 0.975.
    t_over_normal = t_quantile / ndtri(0.975)  # It allows for few sets.
    corrected = deviations * np.sqrt(design_effects) * t_over_normal
    coefficients = centre.coefficients + corrected.reshape(mode.draws.coefficients.shape)
    return Populations(coefficients, mode.draws.sds)
