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
GRAPHS, ACTIONS, OUTCOMES = jnp.arange(4096), jnp.arange(16), jnp.arange(8)
_padded = np.zeros((16, 8, 4096))
_padded[ACTION_OF, np.arange(80) - np.searchsorted(ACTION_OF, ACTION_OF)] = TABLE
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
    def trial(belief, key):
        tie, luck = jax.random.split(key)
        action = jnp.argmax(information(belief) + 1e-9 * jax.random.uniform(tie, (16,)))
        belief *= CHANCES[action, jax.random.choice(luck, 8, p=CHANCES[action, :, graph])]
        return belief / belief.sum(), None

    return jax.lax.scan(trial, jnp.full(4096, 1 / 4096), keys)[0]


def lights(subjects=32, trials=25):
    """Subject-trials per CPU second, with compiling left out."""
    # memo gives nats. The first push is worth 1.381462 bits.
    first = information(jnp.full(4096, 1 / 4096)).max() / np.log(2)
    assert abs(first - 1.381462) < 1e-6
    edges = [[(ord(x) - 65, ord(y) - 65) for x, y in s.split()] for s in plain_numpy.STRUCTURES]
    graphs = np.resize([sum(1 << plain_numpy.EDGES.index(e) for e in s) for s in edges], subjects)
    keys = jax.random.split(jax.random.key(0), (subjects, trials))
    population = jax.jit(jax.vmap(_subject)).lower(graphs, keys).compile()
    start = time.process_time()
    population(graphs, keys).block_until_ready()
    return subjects * trials / (time.process_time() - start)
