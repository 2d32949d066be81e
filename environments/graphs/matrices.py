"""Stacks of adjacency matrices. `graph[x, y]` is true if x causes y."""

import numpy as np

from ..support.arrays import Array, Bools, Ints, kernel


def pack(members: Bools) -> Ints:
    """Sets of nodes, given along the last axis, as the bits of whole numbers."""
    return _pack(_as_rows(members, members.shape[:-1], 1)).reshape(members.shape[:-1])


def unpack(bits: Ints, size: int) -> Bools:
    """The inverse of `pack`, for sets drawn from `size` nodes."""
    return (bits[..., None] >> np.arange(size) & 1).astype(bool)


def reach(graphs: Bools, sources: Bools, blocked: Bools) -> Bools:
    """The sources, and every node to which a path leads from one through unblocked nodes."""
    shape = np.broadcast_shapes(graphs.shape[:-2], sources.shape[:-1], blocked.shape[:-1])
    rows = _as_rows(graphs, shape, 2), _as_rows(sources, shape, 1), _as_rows(blocked, shape, 1)
    return _reach(*rows).reshape(*shape, graphs.shape[-1])


def descendants(graphs: Bools) -> Bools:
    """`[x, y]` is true if a path of one edge or more leads from x to y."""
    return reach(graphs[..., None, :, :], graphs, np.zeros(graphs.shape[-1], bool))


def acyclic(graphs: Bools) -> Bools:
    return ~np.asarray(descendants(graphs).diagonal(0, -2, -1).any(-1))


def _as_rows(array: Bools, leading: tuple[int, ...], trailing: int) -> Bools:
    """An array broadcast to some leading axes, with those axes made into one."""
    if array.shape[:-trailing] != leading:
        array = np.broadcast_to(array, (*leading, *array.shape[-trailing:]))
    return np.require(array, bool, ["C", "W"]).reshape(-1, *array.shape[-trailing:])


@kernel
def _pack(members: Array) -> Ints:
    bits = np.zeros(len(members), np.int64)
    for row in range(len(members)):
        for node in range(members.shape[1]):
            bits[row] |= members[row, node] << node
    return bits


@kernel
def _reach(graphs: Array, sources: Array, blocked: Array) -> Bools:
    rows, size = sources.shape
    result = np.empty((rows, size), np.bool_)
    for row in range(rows):
        # These are sets of nodes, as bits.
        reached = 0
        closed = 0
        expanded = 0
        for x in range(size):
            reached |= sources[row, x] << x
            closed |= blocked[row, x] << x
        reached &= ~closed
        while reached != expanded:
            for x in range(size):
                if (reached & ~expanded) >> x & 1:
                    expanded |= 1 << x
                    for y in range(size):
                        reached |= graphs[row, x, y] << y & ~closed
        for x in range(size):
            result[row, x] = reached >> x & 1
    return result
