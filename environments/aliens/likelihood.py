"""The exact probability of a pattern of matching words, in an acyclic graph.

Words of the vocabulary count from 1, and the zap word is negative.
"""

import numpy as np

from ..support.arrays import Array, Bools, Ints, broadcasting, kernel


def pattern_code(zap: Bools, words: Ints) -> Ints:
    """A number for each intervention and pattern, in order of intervention."""
    size = words.shape[-1]
    return _codes(zap.reshape(-1, size), words.reshape(-1, size)).reshape(words.shape[:-1])


@kernel
def _codes(zaps: Array, words: Array) -> Ints:
    """Each code's digits are the zap and, for each alien, the first alien with the same word."""
    codes = np.zeros(len(words), np.int64)
    size = words.shape[1]
    for row in range(len(words)):
        zap = zaps[row]
        spoken = words[row]
        code = zap.argmax() + 1 if zap.any() else 0
        for alien in range(size - 1, -1, -1):
            first_alike = 0
            while spoken[first_alike] != spoken[alien]:
                first_alike += 1
            code = code * (size + 1) + (size if spoken[alien] < 0 else first_alike)
        codes[row] = code
    return codes


@broadcasting(
    "void(b1[:, :], i8, b1[:, :, :], i8[:, :, :], b1[:, :], f8, f8, f8[:])",
    "(n,n),(),(c,m,n),(c,m,n),(c,m),(),()->()",
)
def likelihood(
    graph: Array,
    trial_type: int,
    zap: Array,
    words: Array,
    is_pattern: Array,
    transmission: float,
    vocabulary: float,
    result: Array,
) -> None:
    """P(trial type | graph). `zap`, `words` and `is_pattern` list each type's complete patterns."""
    result[0] = _likelihood(
        graph, zap[trial_type], words[trial_type], is_pattern[trial_type], transmission, vocabulary
    )


@kernel
def _likelihood(
    graph: Array,
    zap: Array,
    words: Array,
    is_pattern: Array,
    transmission: float,
    vocabulary: float,
) -> float:
    """A sum over the complete patterns of a trial type. A blank trial has none, and is sure."""
    total = 0.0 if is_pattern[0] else 1.0
    for pattern in range(len(is_pattern)):
        if not is_pattern[pattern]:
            break
        probability = 1.0
        distinct_words = 0
        for alien in range(len(graph)):
            word = words[pattern, alien]
            distinct_words = max(distinct_words, word)
            if not zap[pattern, alien]:
                parents = 0
                agreeing = 0
                none_heard = 1.0
                for other in range(len(graph)):
                    if graph[other, alien]:
                        parents += 1
                        agreeing += words[pattern, other] == word
                        none_heard *= 1 - transmission
                # By symmetry, an alien who hears any parent is as likely to echo one as another.
                echo = (1 - none_heard) * agreeing / max(parents, 1)
                probability *= echo + none_heard * (word > 0) / vocabulary
        # A pattern with k different words stands for V(V − 1)…(V − k + 1) choices of them.
        for used in range(distinct_words):
            probability *= max(vocabulary - used, 0.0)
        total += probability
    return total
