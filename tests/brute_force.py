"""Slow, plain answers that share no code with the product."""

from collections import Counter
from functools import cache
from itertools import combinations, permutations, product
from math import log2, prod

import networkx as nx


def edges_of(text):
    return tuple(tuple(edge.split(">")) for edge in text.split())


def subsets(items):
    return [chosen for size in range(len(items) + 1) for chosen in combinations(items, size)]


def spread(lit, working, cover):
    """The lights that are on once the working sensors have passed on all that they can."""
    while True:
        newly_lit = {y for x, y in working if x in lit and y not in cover} - lit
        if not newly_lit:
            return lit
        lit = lit | newly_lit


@cache
def lit_sets(edges, lights, push, cover, reliability, background=0.0):
    """P(set of lit lights), by trying every set of working sensors and spontaneous lights."""
    chances = Counter()
    for working in subsets(edges):
        weight = reliability ** len(working) * (1 - reliability) ** (len(edges) - len(working))
        for spontaneous in subsets(lights) if background else [()]:
            lit = spread((set(push) | set(spontaneous)) - set(cover), working, cover)
            quiet = len(lights) - len(spontaneous)
            chance = weight * background ** len(spontaneous) * (1 - background) ** quiet
            chances["".join(sorted(lit))] += chance
    return chances


def all_graphs(lights, acyclic=False):
    graphs = subsets(list(permutations(lights, 2)))
    return [g for g in graphs if not acyclic or nx.is_directed_acyclic_graph(nx.DiGraph(g))]


def edge_probabilities(weights, lights):
    total = sum(weights.values())
    edges = permutations(lights, 2)
    return [sum(w for graph, w in weights.items() if edge in graph) / total for edge in edges]


def entropy(chances):
    total = sum(chances)
    return -sum(p / total * log2(p / total) for p in chances if p > 0)


def alien_words(edges, aliens, transmission, vocabulary, zap=None):
    """P(everyone's words), by trying every word, every set of working links and every echo."""
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(aliens)
    worlds = [({}, 1.0)]
    for alien in nx.topological_sort(graph):
        parents = list(graph.predecessors(alien))
        grown = []
        for words, chance in worlds:
            says = Counter({-1: 1.0})
            if alien != zap:
                says.clear()
                for works in product([True, False], repeat=len(parents)):
                    weight = prod(transmission if ok else 1 - transmission for ok in works)
                    heard = [words[parent] for parent, ok in zip(parents, works, strict=True) if ok]
                    for word in heard or range(1, vocabulary + 1):
                        says[word] += weight / (len(heard) or vocabulary)
            grown += [(words | {alien: word}, chance * p) for word, p in says.items()]
        worlds = grown
    return {tuple(words[alien] for alien in aliens): chance for words, chance in worlds}
