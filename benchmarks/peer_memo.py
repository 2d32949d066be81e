"""The workload of `plain_numpy.lights` in memo-lang, batched over subjects and compiled whole."""

# ruff: noqa: F821  (memo reads the names in a model itself.)

import time

import jax
import jax.numpy as jnp
import numpy as np
import plain_numpy
from memo import memo

jax.config.update("jax_enable_x64", True)  # Its rivals work in double precision too.

TABLE, ACTION_OF = plain_numpy._lights_table(0.8)
GRAPHS = jnp.arange(4096)
ACTIONS = jnp.arange(16)
OUTCOMES = jnp.arange(8)
# TABLE has rows only for the outcomes that can happen. Zeros bring every action's up to eight.
_padded = np.zeros((16, 8, 4096))
_outcome_of = np.arange(80) - np.searchsorted(ACTION_OF, ACTION_OF)
_padded[ACTION_OF, _outcome_of] = TABLE
CHANCES = jnp.asarray(_padded)
# Worked out beforehand, this is three times as fast as a joint entropy on every trial.
SURPRISALS = -jnp.log(jnp.where(CHANCES > 0, CHANCES, 1))


@jax.jit
def chance(action, outcome, graph):
    return CHANCES[action, outcome, graph]


@jax.jit
def surprisal(action, outcome, graph):
    return SURPRISALS[action, outcome, graph]


@jax.jit
def weight(belief, graph):
    return belief[graph]


@memo
def information[a: ACTIONS](belief: ...):
    world: knows(a)
    world: chooses(g in GRAPHS, wpp=weight(belief, g))
    world: chooses(o in OUTCOMES, wpp=chance(a, o, g))
    return H[world.o] - E[surprisal(a, world.o, world.g)]


def _subject(graph, keys):
    """One subject's final belief. It has a trial for each of the random `keys`."""

    def trial(belief, key):
        tie_key, outcome_key = jax.random.split(key)
        action = jnp.argmax(information(belief) + 1e-9 * jax.random.uniform(tie_key, (16,)))
        outcome = jax.random.choice(outcome_key, 8, p=CHANCES[action, :, graph])
        belief *= CHANCES[action, outcome]
        return belief / belief.sum(), None

    return jax.lax.scan(trial, jnp.full(4096, 1 / 4096), keys)[0]


def _graph_number(structure):
    """The number of a graph such as "AB BC", which has one bit for each possible edge."""
    edges = [("ABCD".index(cause), "ABCD".index(effect)) for cause, effect in structure.split()]
    return sum(1 << plain_numpy.EDGES.index(edge) for edge in edges)


def lights(subjects=32, trials=25):
    """Subject-trials per CPU second, with compiling left out."""
    # memo gives nats. The first push is worth 1.381462 bits.
    first_push_bits = information(jnp.full(4096, 1 / 4096)).max() / np.log(2)
    assert abs(first_push_bits - 1.381462) < 1e-6
    graphs = np.resize(list(map(_graph_number, plain_numpy.STRUCTURES)), subjects)
    keys = jax.random.split(jax.random.key(0), (subjects, trials))
    population = jax.jit(jax.vmap(_subject)).lower(graphs, keys).compile()
    start = time.process_time()
    population(graphs, keys).block_until_ready()
    return subjects * trials / (time.process_time() - start)
