"""What is decided once for a whole study, and is then the same for every model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
lazy from scipy.stats import qmc

from ...environments import InputError
from ...scenarios.engine.model_errors import report_model_errors
from .candidates import Candidate
from .histories import Histories
from .likelihood import Likelihood
from .rating_profile import SLOPE

SHARES = "shares"
PILOT_PEOPLE = 64  # Of each condition.
PILOT_POINTS = 12
CLEARLY_BETTER = 3.0  # In log likelihood.


def with_the_slopes_sign(
    candidates: Sequence[Candidate], conditions: Sequence[Histories]
) -> list[Candidate]:
    """With negative slopes, if the ratings clearly fall as the learners' predictions rise.

    Each learner is tried at a few points with each sign. Its slope stays as it is if the user has
    fixed it or given it bounds.
    """
    rising = [candidate for candidate in candidates if _takes_the_studys_sign(candidate)]
    if not rising:
        return list(candidates)
    falling = {candidate.name: _falling(candidate) for candidate in rising}
    pilots = [histories.between(0, min(len(histories), PILOT_PEOPLE)) for histories in conditions]
    best_rising = max(_rough_log_likelihood(candidate, pilots) for candidate in rising)
    best_falling = max(_rough_log_likelihood(candidate, pilots) for candidate in falling.values())
    if best_falling <= best_rising + CLEARLY_BETTER:
        return list(candidates)
    return [falling.get(candidate.name, candidate) for candidate in candidates]


def ways_of_valuing(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """The candidates with raw values for their moves, and with shares. The usual way is first.

    There is only one way if no move is valued, or if the user has chosen.
    """
    valuing = [candidate.name for candidate in candidates if _values_moves(candidate)]
    if not valuing:
        return [list(candidates)]
    chosen = {c.fixed[SHARES] for c in candidates if c.name in valuing and SHARES in c.fixed}
    usual = any(len(candidate.spec.policies) > 1 for candidate in candidates)
    return [
        [
            candidate.with_settled(shares=candidate.fixed.get(SHARES, shares))
            if candidate.name in valuing
            else candidate
            for candidate in candidates
        ]
        for shares in ([min(chosen)] if chosen else [usual, not usual])
    ]


def _values_moves(candidate: Candidate) -> bool:
    indifferent = all(policy.indifferent for policy in candidate.spec.policies)
    return candidate.target != "judgements" and not indifferent


def _takes_the_studys_sign(candidate: Candidate) -> bool:
    is_open = SLOPE in candidate.by_default and SLOPE in candidate.solved
    return is_open and not candidate.spec.learner.learns_nothing


def _falling(candidate: Candidate) -> Candidate:
    _, steepest = candidate.free[SLOPE]
    return replace(candidate, free={**candidate.free, SLOPE: (-steepest, 0)})


def _rough_log_likelihood(candidate: Candidate, pilots: Sequence[Histories]) -> float:
    """Summed over the participants, each at the best of a few points."""
    size = len(candidate.searched)
    cube = np.empty((1, 0))
    if size:
        cube = qmc.Halton(size, scramble=False).fast_forward(1).random(PILOT_POINTS)
    total = 0.0
    with suppress(InputError), report_model_errors(candidate.spec.own_code):
        for histories in pilots:
            who = np.arange(len(histories)).repeat(len(cube))
            points = np.tile(cube, (len(histories), 1))
            logs = -Likelihood(candidate, histories).nll(who, points)
            total += float(logs.reshape(len(histories), -1).max(1).sum())
        return total
    return -np.inf  # The fit itself will say why this model fails.
