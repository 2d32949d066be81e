"""The graphs that a subject is told are possible: all of them, the acyclic ones, or a list."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from math import comb
from typing import Self

import numpy as np

from ..draws import Draws, pick
from ..support.arrays import Array, Bools, Floats, Ints
from ..support.errors import InputError
from .matrices import acyclic, unpack
from .notation import describe


@dataclass(frozen=True)
class Hypotheses(ABC):
    """A set of graphs on the same nodes, which may be too large to list."""

    size: int  # The number of nodes.

    @property
    @abstractmethod
    def count(self) -> int:
        """How many graphs there are, known without listing them."""

    @cached_property
    @abstractmethod
    def graphs(self) -> Bools:
        """Every graph, as (count, size, size)."""

    @property
    @abstractmethod
    def density(self) -> Floats:
        """`[x, y]`, for x other than y: the share of the graphs that have that edge."""

    @property
    @abstractmethod
    def mutual(self) -> Floats:
        """`[x, y]`: the share of the graphs that have both that edge and its reverse."""

    @abstractmethod
    def allows(self, graphs: Bools) -> Bools:
        """Whether each graph is one of them."""

    @abstractmethod
    def draw(self, purpose: str, draws: Draws, *shape: int) -> Bools:
        """Graphs drawn uniformly, as (subjects, *shape, size, size)."""

    def number(self, graphs: Bools) -> Ints:
        """Where each of some graphs is in the list of all, or -1 if it is not."""
        order, sorted_keys = self._search_index
        keys = _keys(graphs)
        place = sorted_keys.searchsorted(keys).clip(max=len(sorted_keys) - 1)
        return np.where(sorted_keys[place] == keys, order[place], -1)

    @cached_property
    def _search_index(self) -> tuple[Ints, Array]:
        """The order that sorts the graphs by their keys, and the keys in that order."""
        keys = _keys(self.graphs)
        return keys.argsort(), np.sort(keys)

    @property
    def connected(self) -> bool:
        """Whether changes to one pair at a time lead from the empty graph to every one."""
        return True


class AllGraphs(Hypotheses):
    """Every directed graph with no edge from a node to itself. Cycles are allowed."""

    @property
    def count(self) -> int:
        return 1 << self.size * (self.size - 1)

    @cached_property
    def graphs(self) -> Bools:
        """In the order of an array with one axis for each node's set of parents."""
        graphs = np.zeros((self.count, self.size, self.size), bool)
        effect, cause = np.nonzero(~np.eye(self.size, dtype=bool))
        graphs[:, cause, effect] = unpack(np.arange(self.count), len(cause))[:, ::-1]
        return graphs

    @property
    def density(self) -> Floats:
        return np.full((self.size, self.size), 0.5)

    @property
    def mutual(self) -> Floats:
        return self.density**2

    def allows(self, graphs: Bools) -> Bools:
        return np.ones(graphs.shape[:-2], bool)

    def draw(self, purpose: str, draws: Draws, *shape: int) -> Bools:
        coins = draws.uniform(purpose, *shape, self.size, self.size) < 0.5
        return coins & ~np.eye(self.size, dtype=bool)


class AcyclicGraphs(Hypotheses):
    """Every directed acyclic graph."""

    @property
    def count(self) -> int:
        return sum(_with_roots(self.size, roots) for roots in range(1, self.size + 1))

    @cached_property
    def graphs(self) -> Bools:
        x, y = np.triu_indices(self.size, 1)
        # Each pair of nodes has no edge (0), a forward one (1) or a backward one (2).
        states = np.array(list(product(range(3), repeat=len(x))))
        graphs = np.zeros((len(states), self.size, self.size), bool)
        graphs[:, x, y] = states == 1
        graphs[:, y, x] = states == 2
        return graphs[acyclic(graphs)]

    @property
    def density(self) -> Floats:
        # Robinson's recurrence counts the graphs of each size, by inclusion and exclusion over
        # their roots. Its derivative in the weight of an edge counts the edges in all of them.
        graph_counts = [1]
        edge_counts = [0.0]
        for size in range(1, self.size + 1):
            graph_terms = []
            edge_terms = []
            for roots in range(1, size + 1):
                rest = size - roots
                links = roots * rest
                ways = (-1) ** (roots + 1) * comb(size, roots) * 2**links
                graph_terms.append(ways * graph_counts[rest])
                edge_terms.append(ways * (edge_counts[rest] + graph_counts[rest] * links / 2))
            graph_counts.append(sum(graph_terms))
            edge_counts.append(sum(edge_terms))
        mean_edges = edge_counts[-1] / graph_counts[-1]
        possible_edges = self.size * (self.size - 1)
        return np.full((self.size, self.size), mean_edges / possible_edges)

    @property
    def mutual(self) -> Floats:
        return np.zeros((self.size, self.size))

    def allows(self, graphs: Bools) -> Bools:
        return acyclic(graphs)

    def draw(self, purpose: str, draws: Draws, *shape: int) -> Bools:
        """Layer by layer from the roots, after Kuipers & Moffa (2015), so nothing is listed."""
        size = self.size
        layer = _draw_layers(draws.uniform(f"{purpose} layers", *shape, size))
        gap = layer[..., None, :] - layer[..., :, None]
        graphs = (gap > 1) & (draws.uniform(f"{purpose} edges", *shape, size, size) < 0.5)

        # Each node takes a set of parents, never the empty one, from the layer just above it.
        above = gap == 1
        set_count = 2 ** above.sum(-2) - 1
        uniform = draws.uniform(f"{purpose} parents", *shape, size)
        parent_bits = 1 + (uniform * set_count).astype(int)
        place_in_layer = above.cumsum(-2) - above
        graphs |= above & (parent_bits[..., None, :] >> place_in_layer & 1 == 1)
        return relabelled(graphs, draws.uniform(f"{purpose} labels", *shape, size))


@dataclass(frozen=True)
class ListedGraphs(Hypotheses):
    """The graphs that a scenario lists."""

    matrices: bytes  # Not an array, so that equal lists compare equal and share their tables.

    @classmethod
    def of(cls, graphs: list[Bools], names: Sequence[str]) -> Self:
        counts = Counter(describe(graph, names) for graph in graphs)
        if len(counts) < len(graphs):
            raise InputError(f"the graph {counts.most_common(1)[0][0]!r} is listed twice")
        return cls(len(names), np.array(graphs).tobytes())

    @property
    def count(self) -> int:
        return len(self.graphs)

    @cached_property
    def graphs(self) -> Bools:
        return np.frombuffer(self.matrices, bool).reshape(-1, self.size, self.size).copy()

    @property
    def density(self) -> Floats:
        return np.asarray(self.graphs.mean(0))

    @property
    def mutual(self) -> Floats:
        return np.asarray((self.graphs & self.graphs.swapaxes(1, 2)).mean(0))

    def matches(self, graphs: Bools) -> Bools:
        """Which of the list each graph is, along a new last axis."""
        # With entries of ±1, two graphs are equal if their dot product is the number of entries.
        entries = self.size**2
        plus = np.float32(1)
        signs = np.where(graphs, plus, -plus).reshape(-1, entries)
        listed_signs = np.where(self.graphs, plus, -plus).reshape(-1, entries)
        equal = np.asarray(signs @ listed_signs.T == entries)
        return equal.reshape(*graphs.shape[:-2], len(listed_signs))

    def allows(self, graphs: Bools) -> Bools:
        return np.asarray(self.matches(graphs).any(-1))

    def draw(self, purpose: str, draws: Draws, *shape: int) -> Bools:
        return self.graphs[draws.integers(purpose, self.count, *shape)]

    @cached_property
    def connected(self) -> bool:
        unreached = self.graphs
        frontier = [np.zeros_like(self.graphs[0])]
        while frontier:
            changed = unreached != frontier.pop()
            near = (changed | changed.swapaxes(1, 2)).sum((1, 2)) <= 2
            frontier.extend(unreached[near])
            unreached = unreached[~near]
        return len(unreached) == 0


def _keys(graphs: Bools) -> Array:
    """Each graph as a string of bytes, which can be sorted and searched for."""
    flat = np.ascontiguousarray(graphs).reshape(*graphs.shape[:-2], -1)
    return flat.view(f"S{flat.shape[-1]}")[..., 0]


def relabelled(graphs: Bools, keys: Floats) -> Bools:
    """The graphs with their nodes put in the order of some random keys."""
    order = keys.argsort(-1)
    rows = np.take_along_axis(graphs, order[..., :, None], -2)
    return np.take_along_axis(rows, order[..., None, :], -1)


def _draw_layers(uniform: Floats) -> Ints:
    """The layer of each node of an acyclic graph, from a uniform number for each possible layer.

    The roots are layer 0, and the nodes fill the layers in order.
    """
    size = uniform.shape[-1]
    nodes = np.arange(size)
    placed = width = np.zeros(uniform.shape[:-1], int)
    layer = np.zeros(uniform.shape, int)
    for depth in range(size):
        width = pick(_layer_weights(size)[size - placed, width], uniform[..., depth])
        placed = placed + width
        layer += nodes >= placed[..., None]
    return layer


@cache
def _with_roots(size: int, roots: int) -> int:
    """The number of acyclic graphs with this many nodes, of which this many have no parent."""
    rest = size - roots
    below = sum(_ways_below(rest, roots, width) for width in range(1, rest + 1)) if rest else 1
    return comb(size, roots) * below


def _ways_below(rest: int, roots: int, width: int) -> int:
    """The ways to put `rest` nodes below some roots so that the next layer has this width."""
    links: int = (2**roots - 1) ** width * 2 ** (roots * (rest - width))
    return links * _with_roots(rest, width)


@cache
def _layer_weights(size: int) -> Floats:
    """`[nodes left, width of the last layer]` gives a weight for each width of the next."""
    weights = np.zeros((size + 1,) * 3)
    weights[0, :, 0] = 1
    for rest, last, width in product(range(1, size + 1), range(size + 1), range(1, size + 1)):
        if width <= rest:
            ways = _ways_below(rest, last, width) if last else _with_roots(rest, width)
            weights[rest, last, width] = ways
    return weights
