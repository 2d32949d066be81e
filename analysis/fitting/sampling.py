"""Draws from each participant's posterior, in probits of the parameters' places in their bounds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...environments import Floats
from .importance import Student, WeightedDraws, draws_from, effective_draws, log_sum, shares
from .likelihood import Likelihood
from .search import curvature, local_minima

DRAWS = 256  # For one participant in one round.
WIDE = 1.5  # The standard deviation of the first proposal, and of the prior on a population's mean.
FIRST_SHIFT = 0.3  # The standard deviation of the first proposal for a shift, in probits.
FIRST_COPIES, REPEATS = 16, 12
LARGEST_ERROR = 1.0  # The standard deviation of a filter's log likelihood.

Mapper = Callable[[Callable[..., Any], list[tuple[Any, ...]]], Iterable[Any]]


def in_turn(function: Callable[..., Any], jobs: list[tuple[Any, ...]]) -> Iterable[Any]:
    return [function(*job) for job in jobs]


class Sampler:
    """Keeps draws for each participant of some pieces, as `Likelihood.split` gives them."""

    def __init__(
        self, pieces: Sequence[Likelihood], starts: int | None, mapper: Mapper = in_turn
    ) -> None:
        self.pieces, self._mapper, self._round = pieces, mapper, 0
        candidate = pieces[0].candidate
        self.size = len(candidate.sampled)
        self.solved = np.resize([name in candidate.solved for name in candidate.free], self.size)
        self.numbers = [p.histories.first + who for p in pieces for who in range(len(p))]
        self.noisy = np.concatenate([piece.noisy for piece in pieces])
        self.samples = [WeightedDraws(self.size) for _ in self.numbers]
        self.copies = [FIRST_COPIES] * len(pieces)
        found = mapper(first_proposals, [(piece, starts) for piece in pieces])
        self.proposals: list[list[Student]] = [own for piece in found for own in piece]
        self.peaks = np.array([[own.centre for own in two] for two in self.proposals])
        wide = Student.of(np.zeros(self.size), WIDE**2 * np.eye(self.size))
        self._add({who: [wide, *own] for who, own in enumerate(self.proposals)})

    def add_round(self, logs: Mapping[int, Floats], further: Mapping[int, list[Student]]) -> None:
        """Draw near where some participants' log weights are high, and from further proposals."""
        for who, log_weights in logs.items():
            self.proposals[who] = self.samples[who].adapted(self.proposals[who], log_weights)
        self._add({who: self.proposals[who] + further.get(who, []) for who in logs}, logs)

    def fresh_log_likelihoods(self, z: Mapping[int, Floats]) -> dict[int, Floats]:
        """Of some participants' draws, which are not kept."""
        self._round += 1
        return {who: folds.sum(1) for who, folds in self._score(z, {}).items()}

    def _add(
        self, proposals: Mapping[int, list[Student]], logs: Mapping[int, Floats] | None = None
    ) -> None:
        self._round += 1
        z = {
            who: draws_from(mixture, DRAWS, self.numbers[who], self._round)
            for who, mixture in proposals.items()
        }
        for who, folds in self._score(z, logs or {}).items():
            self.samples[who].add(proposals[who], z[who], folds)

    def _score(self, z: Mapping[int, Floats], logs: Mapping[int, Floats]) -> dict[int, Floats]:
        """Each draw's log likelihood, fold by fold. `logs` say where a filter must be steady."""
        firsts = np.cumsum([0, *map(len, self.pieces)]).tolist()
        jobs = {}
        for number, piece in enumerate(self.pieces):
            first = firsts[number]
            draws = {who - first: z[who] for who in range(first, firsts[number + 1]) if who in z}
            if draws:
                typical = shares(logs[first]) @ self.samples[first].z if first in logs else None
                jobs[number] = piece, draws, self._round, self.copies[number], typical
        scored: dict[int, Floats] = {}
        for number, (folds, copies) in zip(
            jobs, self._mapper(_scored, [*jobs.values()]), strict=True
        ):
            self.copies[number] = copies
            scored |= {firsts[number] + who: theirs for who, theirs in folds.items()}
        return scored


def targets(sample: WeightedDraws, prior: Floats) -> Floats:
    """Log weights for the posterior given everything and then, if there are folds, all but each."""
    logs = sample.logs + prior
    return np.vstack([logs, logs - sample.folds.T]) if sample.folds.shape[1] > 1 else logs[None]


def blended(logs: Floats) -> Floats:
    """Log weights that cover several targets equally."""
    return log_sum((logs - log_sum(logs)[:, None]).T)


def held_out_nll(logs: Floats) -> float:
    """From `targets`: each fold under the posterior predictive that the other folds give."""
    evidence = log_sum(logs)
    return float((evidence[1:] - evidence[0]).sum())


def uniform_prior(sample: WeightedDraws) -> Floats:
    """A standard normal probit is uniform between the bounds."""
    return np.asarray(-(sample.z**2).sum(1) / 2)


def sampled_alone(likelihood: Likelihood, starts: int | None, enough: int, most: int) -> Sampler:
    """Under a uniform prior, with up to `most` rounds, until `enough` draws count."""
    sampler = Sampler([likelihood], starts)
    for done in range(most):
        each = [targets(sample, uniform_prior(sample)) for sample in sampler.samples]
        wanting = {
            who: blended(logs)
            for who, logs in enumerate(each)
            if done < 2 or effective_draws(logs).min() < enough
        }
        if wanting:
            sampler.add_round(wanting, {})
    return sampler


def first_proposals(likelihood: Likelihood, starts: int | None) -> list[list[Student]]:
    """For each participant, two: at the best peak of the likelihood, and at the next if any."""
    candidate, size = likelihood.candidate, len(likelihood.candidate.searched)
    if likelihood.noisy.any():
        cube = np.random.default_rng(0).random((DRAWS, size))
        logs, values = likelihood.with_best_response(
            np.zeros(DRAWS, int), candidate.in_cube(cube), copies=FIRST_COPIES
        )
        z = candidate.probits(values)
        shifts = z[:, len(candidate.free) :]
        shifts += np.random.default_rng(1).normal(0, FIRST_SHIFT, shifts.shape)
        best = Student.around(z, logs.clip(-1e12))
        return [
            [Student(best.centre, best.axes, np.hypot(best.widths, blur)) for blur in (0.02, 0.2)]
        ]

    def penalised(who: Any, z: Floats) -> Floats:
        return np.asarray((z**2).sum(1) / 2 / WIDE**2 - likelihood(who, candidate.from_probits(z)))

    who = np.arange(len(likelihood)).repeat(2)
    peaks = local_minima(likelihood.nll, len(likelihood), size, starts).reshape(len(who), size)
    # On a bound a probit is infinite, so the peaks are moved inside.
    z = candidate.probits(
        likelihood.with_best_response(who, candidate.in_cube(peaks.clip(0.01, 0.99)))[1]
    )
    precisions, axes = np.linalg.eigh(curvature(penalised, who, z)[1])
    found = list(map(Student, z, axes, abs(precisions).clip(1 / WIDE**2) ** -0.5, strict=True))
    return [found[start : start + 2] for start in range(0, len(found), 2)]


def enough_copies(likelihood: Likelihood, z: Floats, copies: int, seed: int) -> tuple[int, float]:
    """Copies at which one participant's filter is steady at a point, and its standard deviation."""
    values = likelihood.candidate.from_probits(np.tile(z, (REPEATS, 1)))
    while True:
        logs = likelihood(np.zeros(REPEATS, int), values, -seed, copies)
        error = float(logs.std(ddof=1)) if np.isfinite(logs).all() else np.inf
        if error < LARGEST_ERROR or 2 * copies > likelihood.most_copies:
            return copies, error
        copies *= 2


def _scored(
    likelihood: Likelihood, z: dict[int, Floats], seed: int, copies: int, typical: Floats | None
) -> tuple[dict[int, Floats], int]:
    if likelihood.filtered.any() and typical is not None:
        copies = min(enough_copies(likelihood, typical, copies, seed)[0], 4 * copies)
    counts = [len(own) for own in z.values()]
    values = likelihood.candidate.from_probits(np.vstack(list(z.values())))
    # Draws that only approximate an integral stay the same from round to round.
    seed = seed if likelihood.filtered.any() else 0
    folds = likelihood.by_fold(np.repeat(list(z), counts), values, seed, copies)
    return dict(zip(z, np.split(folds, np.cumsum(counts)[:-1]), strict=True)), copies
