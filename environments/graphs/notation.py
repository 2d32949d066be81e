"""Causal graphs as text, and as networkx graphs."""

import re
from collections.abc import Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import Any

import numpy as np
lazy import networkx as nx

from ..support.arrays import Bools
from ..support.errors import InputError, unknown

type DiGraph = nx.DiGraph[str]
Edges = dict[tuple[str, str], dict[str, float]]  # Each with its attributes.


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
    """The graph that a text describes. `what` is the word for a node in messages, as "light"."""
    graph: DiGraph = nx.DiGraph()
    graph.add_nodes_from(names)
    edges = read_edges(text, names, what)
    graph.add_edges_from((*edge, attributes) for edge, attributes in edges.items())
    return graph


def read_edges(text: str, names: Sequence[str], what: str) -> Edges:
    """Read `A>B B>C`, `A -> B, B -> C` or `A>B>C`. `A>B:0.9` gives an edge its own reliability."""
    edges: Edges = {}
    tidy = re.sub(r"\s*:\s*", ":", re.sub(r"\s*(?:-*>|→)\s*", ">", text))
    for word in re.findall(r"[^\s,;]+", tidy):
        match = re.fullmatch(r"(\w+(?:>\w+)+)(?::(\d*\.?\d+(?:e-?\d+)?))?", word)
        if not match:
            raise InputError(f"cannot read {word!r}; write edges as in 'A>B B>C'")
        path = [names[find(name, names, what)] for name in match[1].split(">")]
        attributes = {"reliability": float(match[2])} if match[2] else {}
        if attributes.get("reliability", 0) > 1:
            raise InputError(f"the reliability in {word!r} should be from 0 to 1")
        for cause, effect in pairwise(path):
            if cause == effect:
                raise InputError(f"{cause}>{effect} is a self-loop; no {what} can cause itself")
            if (cause, effect) in edges:
                raise InputError(f"{cause}>{effect} is given twice")
            edges[cause, effect] = attributes
    return edges


def as_text(graph: Any) -> Any:
    """A networkx graph as `parse` reads it. Anything else is left as it is."""
    if isinstance(graph, str | dict) or not isinstance(graph, nx.Graph):
        return graph
    if not graph.is_directed():
        raise InputError("a causal graph has directions; pass a networkx.DiGraph")
    return edges_as_text(dict(graph.edges), list(graph))


def edges_as_text(edges: Edges, names: Sequence[str]) -> str:
    """Edges as `read_edges` reads them, in the order of the names."""
    words = []
    for cause, effect in sorted(edges, key=lambda edge: [*map(names.index, edge)]):
        reliability = edges[cause, effect].get("reliability")
        suffix = "" if reliability is None else f":{float(reliability)}"
        words.append(f"{cause}>{effect}{suffix}")
    return " ".join(words)


def adjacency(text: str, names: Sequence[str], what: str) -> Bools:
    """The matrix of the graph that `parse` would read."""
    edges = read_edges(text, names, what)
    return np.array([[(cause, effect) in edges for effect in names] for cause in names])


def describe(graph: Bools, names: Sequence[str]) -> str:
    """One adjacency matrix as text."""
    return " ".join(f"{names[x]}>{names[y]}" for x, y in zip(*np.nonzero(graph), strict=True))
