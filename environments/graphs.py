"""Causal graphs as text, as networkx graphs, and as stacks of adjacency matrices.

In a matrix, `graph[x, y]` is true if x causes y.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import Any, TypeAlias

import networkx as nx
import numpy as np

from .arrays import Array, Bools, Ints, broadcasting
from .errors import InputError, unknown

DiGraph: TypeAlias = "nx.DiGraph[str]"


def node_names(value: object, most: int) -> tuple[str, ...]:
    """The names that a scenario lists, or the first letters if it gives only their number."""
    if type(value) is int and 2 <= value <= most:
        return tuple(ascii_uppercase[:value])
    if not isinstance(value, list) or not 2 <= len(value) <= most:
        raise InputError(f"should be a number or a list of names, from 2 to {most}, not {value!r}")
    for name in value:
        if not isinstance(name, str) or not re.fullmatch(r"\w+", name):
            raise InputError(f"{name!r} cannot be a name; use letters, digits and _ only")
    if len({name.casefold() for name in value}) < len(value):
        raise InputError("two names are the same")
    return tuple(value)


def find(name: str, names: Sequence[str], what: str) -> int:
    """The position of a node, whatever the case in which it was typed."""
    folded = [known.casefold() for known in names]
    if name.casefold() not in folded:
        raise unknown(what, name, names)
    return folded.index(name.casefold())


def parse(text: str, names: Sequence[str], what: str) -> DiGraph:
    """Read `A>B B>C`, `A -> B, B -> C` or `A>B>C`. `A>B:0.9` gives an edge its own reliability."""
    graph: DiGraph = nx.DiGraph()
    graph.add_nodes_from(names)
    tidy = re.sub(r"\s*:\s*", ":", re.sub(r"\s*(?:-*>|→)\s*", ">", text))
    for word in re.findall(r"[^\s,;]+", tidy):
        match = re.fullmatch(r"(\w+(?:>\w+)+)(?::(\d*\.?\d+(?:e-?\d+)?))?", word)
        if not match:
            raise InputError(f"cannot read {word!r}; write edges as in 'A>B B>C'")
        path = [names[find(name, names, what)] for name in match[1].split(">")]
        own = {"reliability": float(match[2])} if match[2] else {}
        if own.get("reliability", 0) > 1:
            raise InputError(f"the reliability in {word!r} should be from 0 to 1")
        for cause, effect in pairwise(path):
            if cause == effect:
                raise InputError(f"{cause}>{effect} is a self-loop; no {what} can cause itself")
            if graph.has_edge(cause, effect):
                raise InputError(f"{cause}>{effect} is given twice")
            graph.add_edge(cause, effect, **own)
    return graph


def as_text(graph: Any) -> Any:
    """A networkx graph as `parse` reads it. Anything else is left as it is."""
    if not isinstance(graph, nx.Graph):
        return graph
    if not graph.is_directed():
        raise InputError("a causal graph has directions; pass a networkx.DiGraph")
    order = list(graph).index
    edges: list[Any] = sorted(
        graph.edges(data="reliability"), key=lambda edge: [*map(order, edge[:2])]
    )
    return " ".join(f"{x}>{y}" + ("" if own is None else f":{float(own)}") for x, y, own in edges)


def adjacency(graph: DiGraph) -> Bools:
    return nx.to_numpy_array(graph).astype(bool)


def describe(graph: Bools, names: Sequence[str]) -> str:
    """One adjacency matrix as text."""
    return " ".join(f"{names[x]}>{names[y]}" for x, y in zip(*np.nonzero(graph), strict=True))


def pack(members: Bools) -> Ints:
    """Sets of nodes, given along the last axis, as the bits of whole numbers."""
    return _pack(members)


def unpack(bits: Ints, size: int) -> Bools:
    return (bits[..., None] >> np.arange(size) & 1).astype(bool)


def reach(graphs: Bools, sources: Bools, blocked: Bools) -> Bools:
    """The sources, and every node to which a path leads from one through unblocked nodes."""
    return _reach(graphs, sources, blocked)


def descendants(graphs: Bools) -> Bools:
    """`[x, y]` is true if a path of one edge or more leads from x to y."""
    return reach(graphs[..., None, :, :], graphs, np.zeros(graphs.shape[-1], bool))


def acyclic(graphs: Bools) -> Bools:
    return ~np.asarray(descendants(graphs).diagonal(0, -2, -1).any(-1))


@broadcasting("void(b1[:], i8[:])", "(n)->()")
def _pack(members: Array, bits: Array) -> None:
    bits[0] = 0
    for node in range(len(members)):
        bits[0] |= members[node] << node


@broadcasting("void(b1[:, :], b1[:], b1[:], b1[:])", "(n,n),(n),(n)->(n)")
def _reach(graph: Array, sources: Array, blocked: Array, reached: Array) -> None:
    size = len(sources)
    lit, shut, done = 0, 0, 0
    for x in range(size):
        lit |= sources[x] << x
        shut |= blocked[x] << x
    lit &= ~shut
    while lit != done:
        for x in range(size):
            if (lit & ~done) >> x & 1:
                done |= 1 << x
                for y in range(size):
                    lit |= graph[x, y] << y & ~shut
    for x in range(size):
        reached[x] = lit >> x & 1
