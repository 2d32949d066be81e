"""Inferring a population and its members together.

Three things are improved in turn: each participant's importance sample, the Gaussian site that
stands in for their likelihood, and Gibbs chains for the population given those sites. At the end
the chains' draws are weighted by what the sites leave out. The evidence comes from fresh draws,
since those that chose the population would flatter it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ...environments import Floats, Ints
from ..measures.intervals import t_margin
from .importance import (
    IMPOSSIBLE,
    Student,
    draws_from,
    effective_draws,
    flattened,
    log_mean,
    log_mixture_density,
    log_sum,
    shares,
)
from .population import Populations, gibbs_sweep, likeliest, scores
from .priors import MemberPriors, log_normal
from .sampling import Sampler, blended, targets
from .sites import Sites

FEWEST_CYCLES = 2
USUAL_CYCLES = 7  # After these, it goes on only while most participants lack draws.
MOST_CYCLES = 20
DAMPING = 0.7  # The share of the way to its new value that a site moves.
SETTLED = 0.7  # A cycle that moves no coefficient by so many standard errors may be the last.
IMPLAUSIBLE = 15  # A second peak this far below the first, in log evidence, is not explored.
ENOUGH = 200  # Effective draws for each participant.
ENOUGH_IF_NOISY = 50

CHAIN_MEMBERS = 1000  # Chains times participants, within the limits below.
FEWEST_CHAINS = 4
MOST_CHAINS = 64
WARM_UP = 4  # Sweeps, after the sites have changed.
CYCLE_POINTS = 128  # Draws of the population.
FEWEST_FINAL_POINTS = 800
FINAL_SWEEPS = 48
POINTS_USED = 64  # For the participants' own posteriors.

BATCHES = 8  # Of fresh draws, whose spread gives the error of the evidence.
BATCH_DRAWS = 128
BATCH_DRAWS_IF_NOISY = 32
FEWEST_SETS = 4  # Yoked sets, from which the likeness of their members can be judged.


@dataclass(frozen=True)
class Evidence:
    """Each participant's log evidence under one population, with its standard error."""

    population: Populations
    logs: Floats
    errors: Floats


@dataclass(frozen=True)
class Inference:
    """What the draws say, of the participants for whom the model is possible at all."""

    evidence: Evidence  # Under the likeliest population.
    posterior: Populations  # Draws from it,
    weights: Floats  # with their weights.
    targets: list[Floats]  # Each participant's log weights, as `sampling.targets` gives them.


@dataclass(frozen=True)
class Mode:
    """The posterior around one of its peaks."""

    sites: Sites
    points: Populations
    weights: Floats

    def middle(self) -> Populations:
        coefficients = np.tensordot(self.weights, self.points.coefficients, 1)
        return Populations(coefficients[None], np.sqrt(self.weights @ self.points.sds**2)[None])


def infer(sampler: Sampler, kept: Sequence[int], design: Floats, yoked_sets: Ints) -> Inference:
    """The population of the participants who are `kept`, each with a row of the design matrix."""
    fit = _PooledFit(sampler, kept, design)
    vague = Populations.vague(design.shape[1], sampler.size)
    if len(kept) == 1:
        return fit.under_the_prior(vague)

    modes = [fit.mode_near(vague)]
    evidences = [fit.highest_evidence(modes[0])]
    second_start = fit.other_peaks(modes[0])
    if second_start:
        second = fit.mode_near(second_start)
        evidence = fit.highest_evidence(second)
        if _are_apart(evidence.population, modes[0]) and _are_apart(
            evidences[0].population, second
        ):
            modes.append(second)
            evidences.append(evidence)
    heights = [found.logs.sum() + found.population.log_prior()[0] for found in evidences]
    masses = shares(np.array(heights))
    weights = np.concatenate(
        [mass * mode.weights for mass, mode in zip(masses, modes, strict=True)]
    )
    log_weights = fit.members_posteriors(modes, masses)
    posterior = Populations.join([_allowing_for_sets(mode, design, yoked_sets) for mode in modes])
    best = max(evidences, key=lambda found: found.logs.sum())
    return Inference(best, posterior, weights, log_weights)


class _PooledFit:
    def __init__(self, sampler: Sampler, kept: Sequence[int], design: Floats) -> None:
        self.sampler = sampler
        self.kept = kept
        self.design = design
        self.samples = [sampler.samples[who] for who in kept]
        self.noisy = sampler.noisy[kept]
        self.enough = np.where(self.noisy, ENOUGH_IF_NOISY, ENOUGH)
        self.chains = int(np.clip(CHAIN_MEMBERS // len(kept), FEWEST_CHAINS, MOST_CHAINS))
        self.random = np.random.default_rng(0)

    def under_the_prior(self, vague: Populations) -> Inference:
        """With one participant there is nobody else to learn from."""
        priors = MemberPriors(vague, self.design)
        for _ in range(2 * MOST_CYCLES):
            sites = Sites.fitted(self.samples, priors.means, priors.sds)
            if not self._add_draws(priors, sites):
                break
        nothing = vague.take(np.arange(0))
        evidence = self._fresh_evidence(vague, sites)
        return Inference(evidence, nothing, np.empty(0), self._log_weights(priors))

    def mode_near(self, start: Populations) -> Mode:
        priors = MemberPriors(start, self.design)
        sites = Sites.fitted(self.samples, priors.means, priors.sds)
        self._add_draws(priors, sites, everyone=True)
        sites = Sites.fitted(self.samples, priors.means, priors.sds)
        points = self._run_chains(sites, start.take(np.zeros(self.chains, int)), CYCLE_POINTS)
        # The likeliest population is narrower than most, so its sites are found much sooner.
        sites = self._climb(Mode(sites, points, shares(np.zeros(len(points)))))
        points = self._run_chains(sites, points, CYCLE_POINTS)
        priors = MemberPriors(points, self.design)
        added = self._add_draws(priors, sites)
        for cycle in range(1, MOST_CYCLES + 1):
            refitted = Sites.fitted(self.samples, priors.means, priors.sds)
            sites = sites.toward(refitted, 1 if cycle <= FEWEST_CYCLES else DAMPING)
            earlier = points
            points = self._run_chains(sites, points, CYCLE_POINTS)
            if cycle >= FEWEST_CYCLES and not added and _has_settled(earlier, points):
                break
            priors = MemberPriors(points, self.design)
            if cycle >= USUAL_CYCLES and self._most_have_enough(priors):
                break
            added = self._add_draws(priors, sites, spared=len(self.kept) // 50)
        count = max(FINAL_SWEEPS * self.chains, FEWEST_FINAL_POINTS)
        points = self._run_chains(sites, points, count)
        corrections = MemberPriors(points, self.design).log_corrections(self.samples, sites)
        return Mode(sites, points, flattened(corrections, len(points) // 5))

    def other_peaks(self, mode: Mode) -> Populations | None:
        """If each likelihood has two peaks, everyone may be at the one or everyone at the other.

        This is the population with people at the further of theirs, if that lies clearly apart.
        """
        middle = mode.middle()
        means = middle.means(self.design)[0]
        peaks = self.sampler.peaks[self.kept]
        further = (((peaks - means[:, None]) / middle.sds) ** 2).sum(2).argmax(1)
        offsets = peaks[np.arange(len(peaks)), further] - means
        start = Populations(middle.coefficients.copy(), middle.sds)
        start.coefficients[0, 0] += np.median(offsets, 0)
        if not _are_apart(start, mode):
            return None
        # Both are widened, so that the draws around each peak can speak for it.
        sds = np.hypot(middle.sds[0], offsets.std(0))
        here, there = (
            self._rough_log_evidence(at.means(self.design)[0], sds) for at in (middle, start)
        )
        return start if there > here - IMPLAUSIBLE else None

    def _rough_log_evidence(self, means: Floats, sds: Floats) -> float:
        return sum(
            float(log_sum(sample.logs + log_normal(sample.z, mean, sds)))
            for sample, mean in zip(self.samples, means, strict=True)
        )

    def highest_evidence(self, mode: Mode) -> Evidence:
        sites = self._climb(mode)
        return self._fresh_evidence(likeliest(sites, self.design, mode.middle()), sites)

    def _climb(self, mode: Mode) -> Sites:
        """The sites at the likeliest population, found by refitting them wherever it moves."""
        sites = mode.sites
        uncertainty = MemberPriors(mode.points, self.design).uncertainty
        population = likeliest(sites, self.design, mode.middle())
        for step in range(1, USUAL_CYCLES + 1):
            # Where people hardly differ, sites are fitted over all that the mean may plausibly be.
            blurred = Populations(population.coefficients, np.maximum(population.sds, uncertainty))
            priors = MemberPriors(blurred, self.design)
            self._add_draws(priors, sites, share_needed=0.4)
            refitted = Sites.fitted(self.samples, priors.means, priors.sds)
            sites = sites.toward(refitted, 1 if step <= FEWEST_CYCLES else DAMPING)
            earlier = population
            population = likeliest(sites, self.design, earlier)
            moved = abs(population.coefficients - earlier.coefficients)
            if step >= FEWEST_CYCLES and (moved < SETTLED * mode.points.coefficients.std(0)).all():
                break
        return sites

    def members_posteriors(self, modes: Sequence[Mode], masses: Floats) -> list[Floats]:
        """Each participant's log weights, averaged over the populations that are plausible."""
        by_mode = []
        for mode, mass in zip(modes, masses, strict=True):
            places = (np.arange(POINTS_USED) + 0.5) / POINTS_USED
            rows = mode.weights.cumsum().searchsorted(places)
            priors = MemberPriors(mode.points.take(rows), self.design)
            by_mode.append((priors, np.log(max(mass, 1e-300))))
        log_weights = []
        for member, sample in enumerate(self.samples):
            each = [priors.log_density(member, sample) + mass for priors, mass in by_mode]
            log_weights.append(targets(sample, np.logaddexp.reduce(each)))
        return log_weights

    def _run_chains(self, sites: Sites, earlier: Populations, count: int) -> Populations:
        """At least so many draws, from chains that go on from the last of some earlier ones."""
        chains = earlier.take(np.arange(-self.chains, 0))
        drawn = []
        for _ in range(WARM_UP - count // -self.chains):
            chains = gibbs_sweep(sites, self.design, chains, self.random)
            drawn.append(chains)
        return Populations.join(drawn[WARM_UP:])

    def _log_weights(self, priors: MemberPriors) -> list[Floats]:
        return [
            targets(sample, log_normal(sample.z, mean, sd))
            for sample, mean, sd in zip(self.samples, priors.means, priors.sds, strict=True)
        ]

    def _most_have_enough(self, priors: MemberPriors) -> bool:
        counts = np.array([effective_draws(logs[0]) for logs in self._log_weights(priors)])
        return bool(np.median(counts / self.enough) >= 0.5)

    def _add_draws(
        self,
        priors: MemberPriors,
        sites: Sites,
        *,
        share_needed: float = 1,
        spared: int = 0,
        everyone: bool = False,
    ) -> bool:
        """Add a round for those with too few draws, if more are short than may be `spared`."""
        short = {}
        for member, logs in enumerate(self._log_weights(priors)):
            whole, *folds = effective_draws(logs)  # A fold needs fewer than an interval does.
            count = min([whole, *(4 * fold for fold in folds)])
            if everyone or count < share_needed * self.enough[member]:
                short[member] = blended(logs)
        if len(short) <= spared:
            return False
        further = self._further_proposals(short, priors, sites)
        self.sampler.add_round(
            {self.kept[member]: logs for member, logs in short.items()},
            {self.kept[member]: proposals for member, proposals in further.items()},
        )
        return True

    def _further_proposals(
        self, log_weights: dict[int, Floats], priors: MemberPriors, sites: Sites
    ) -> dict[int, list[Student]]:
        """The posterior that each participant's site implies, and a defensive proposal.

        That one is the prior, but with their own response line. It may meet other peaks.
        """
        centres, covariances = sites.posteriors(priors.means, priors.sds)
        solved = self.sampler.solved
        proposals = {}
        for member in log_weights:
            prior_sd = priors.sds[member]
            narrowed = np.minimum(1.5 * np.sqrt(covariances[member].diagonal()), prior_sd)
            defensive = Student(
                np.where(solved, centres[member], priors.means[member]),
                np.eye(len(solved)),
                np.where(solved, narrowed, prior_sd),
            )
            proposals[member] = [Student.of(centres[member], covariances[member]), defensive]
        return proposals

    def _fresh_evidence(self, population: Populations, sites: Sites) -> Evidence:
        """From new draws alone, with proposals that are frozen beforehand."""
        priors = MemberPriors(population, self.design)
        log_weights = {member: logs[0] for member, logs in enumerate(self._log_weights(priors))}
        mixtures = self._further_proposals(log_weights, priors, sites)
        draws = {}
        for member, who in enumerate(self.kept):
            sample = self.samples[member]
            by_site = mixtures[member][0]
            if effective_draws(log_weights[member]) >= self.enough[member] / 4:
                mixtures[member] += sample.adapted(self.sampler.proposals[who], log_weights[member])
            else:  # The population is too narrow for the stored draws to show the way.
                mixtures[member] += [by_site, by_site]
            count = BATCH_DRAWS_IF_NOISY if self.noisy[member] else BATCH_DRAWS
            seeds = ((self.sampler.numbers[who], 0, batch) for batch in range(BATCHES))
            draws[who] = np.vstack([draws_from(mixtures[member], count, *seed) for seed in seeds])
        log_likelihoods = self.sampler.fresh_log_likelihoods(draws)

        by_batch = np.empty((len(self.kept), BATCHES))
        for member, (who, z) in enumerate(draws.items()):
            logs = log_likelihoods[who].clip(IMPOSSIBLE)
            logs += log_normal(z, priors.means[member], priors.sds[member])
            logs -= log_mixture_density(mixtures[member], z)
            by_batch[member] = log_mean(logs.reshape(BATCHES, -1))
        logs = log_mean(by_batch)
        errors = np.exp(by_batch - logs[:, None]).std(1, ddof=1) / np.sqrt(BATCHES)
        return Evidence(population, logs, errors)


def _has_settled(earlier: Populations, later: Populations) -> bool:
    moved = later.coefficients.mean(0) - earlier.coefficients.mean(0)
    return bool((abs(moved) < SETTLED * later.coefficients.std(0)).all())


def _are_apart(population: Populations, mode: Mode) -> bool:
    means = mode.points.coefficients[:, 0]
    return bool((abs(population.coefficients[0, 0] - means.mean(0)) > 6 * means.std(0)).any())


def _allowing_for_sets(mode: Mode, design: Floats, yoked_sets: Ints) -> Populations:
    """A mode's draws, with each coefficient's spread corrected for the likeness within a set.

    The correction is the ratio of two sandwich estimates of its variance, with yoked sets and with
    people as the independent units. It narrows the effect of `role`, as a paired test does, and
    widens that of anything that a set's members share.
    """
    sets = yoked_sets.max() + 1
    if sets == len(design) or sets < FEWEST_SETS:
        return mode.points
    middle = mode.middle()
    deviations = (mode.points.coefficients - middle.coefficients).reshape(len(mode.points), -1)
    covariance = deviations.T * mode.weights @ deviations
    influences = scores(mode.sites, design, middle) @ covariance
    influences -= influences.mean(0)
    by_set = np.zeros((sets, len(covariance)))
    np.add.at(by_set, yoked_sets, influences)
    clustered = sets * by_set.var(0, ddof=1)
    independent = len(design) * influences.var(0, ddof=1)
    ratio = np.divide(clustered, independent, np.ones_like(clustered), where=independent > 0)
    for_few_sets = t_margin(1, sets - 1) / ndtri(0.975)
    corrected = deviations * np.sqrt(ratio) * for_few_sets
    coefficients = middle.coefficients + corrected.reshape(mode.points.coefficients.shape)
    return Populations(coefficients, mode.points.sds)
