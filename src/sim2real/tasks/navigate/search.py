"""The cheapest way to a goal from every cell of a grid: Dijkstra's search, whole or a tile at a time."""

import itertools
from collections.abc import Generator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

STRIDE = 72
TILE = STRIDE + 2
"""Cells from one tile to the next, and along its side. They overlap, so that each move lies within one."""

_KNIGHTS_AND_KINGS = [(x, y) for x in range(-2, 3) for y in range(-2, 3) if np.gcd(x, y) == 1]
_ENDLESS = 1e9
_BETTER = 0.25  # cells; a smaller saving is not worth another visit to a tile


class Field(NamedTuple):
    values: np.ndarray
    """The cost from each cell to the goal, in cells' worth of open floor. Infinite, with no way."""
    moves: np.ndarray
    """From each to the next on its way, as x + i · y cells; or 0, where the way ends."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Field":
        return cls(values, np.zeros(values.shape, np.complex64))

    def way_from(self, cell: complex) -> list[complex]:
        way = [cell]
        while move := self.moves.item(int(way[-1].real), int(way[-1].imag)):
            way.append(way[-1] + move)
        return way


def search(costs: np.ndarray, ends: np.ndarray) -> Field:
    """Find the cheapest way from every cell.

    `costs` are per length of route, and `ends` for ending at a cell.
    """
    neighbours, lengths = _lattice(costs.shape)
    (seeds,) = np.isfinite(ends + costs).ravel().nonzero()
    # It spreads from one more node, which leads to every end. That edge is 1 longer, since 0 is no edge.
    weights = np.concatenate([(costs.ravel()[neighbours] * lengths).ravel(), 1 + ends.ravel()[seeds]])
    targets = np.concatenate([neighbours.ravel(), seeds], dtype=np.int32)
    firsts = np.append(np.arange(costs.size + 1) * neighbours.shape[1], len(targets)).astype(np.int32)
    graph = csr_matrix((weights, targets, firsts), shape=(costs.size + 1, costs.size + 1))
    values, previous = dijkstra(graph, indices=costs.size, return_predecessors=True, limit=_ENDLESS)

    cells = np.arange(costs.size)
    previous = previous[:-1]
    onward = np.where((previous >= 0) & (previous < costs.size), previous, cells)
    x, y = np.subtract(np.divmod(onward, costs.shape[1]), np.divmod(cells, costs.shape[1]))
    return Field(values[:-1].reshape(costs.shape) - 1, (x + 1j * y).astype(np.complex64).reshape(costs.shape))


def sweep(costs: np.ndarray, ends: np.ndarray) -> Generator[None, None, Field]:
    """Do as `search` does, but yield after each tile, so that no floor is too large for a control step.

    A tile is searched whenever a neighbour has found a cheaper way to the cells that they share.
    """
    field = Field.of(ends.copy())
    counts = [side // STRIDE for side in costs.shape]
    x, y = (
        np.minimum(each // STRIDE, count - 1)
        for each, count in zip(np.isfinite(ends).nonzero(), counts, strict=True)
    )
    waiting = dict.fromkeys(zip(x.tolist(), y.tolist(), strict=True), 0.0)
    is_first = np.isfinite(ends)
    while waiting:
        tile = min(waiting, key=waiting.__getitem__)
        del waiting[tile]
        window = tuple(slice(STRIDE * each, STRIDE * each + TILE) for each in tile)
        found = search(costs[window], field.values[window])
        is_news = (found.values + _BETTER < field.values[window]) | is_first[window]
        is_first[window] = False
        moved = found.moves != 0
        field.values[window][moved] = found.values[moved]
        field.moves[window][moved] = found.moves[moved]

        news = np.where(is_news, found.values, np.inf)
        shared = {-1: np.s_[:2], 0: np.s_[:], 1: np.s_[-2:]}
        for way in itertools.product(shared, repeat=2):
            other = (tile[0] + way[0], tile[1] + way[1])
            least = news[shared[way[0]], shared[way[1]]].min()
            if any(way) and least < np.inf and 0 <= other[0] < counts[0] and 0 <= other[1] < counts[1]:
                waiting[other] = min(least, waiting.get(other, np.inf))
        yield
    return field


@lru_cache(maxsize=4)
def _lattice(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's sixteen neighbours, and how far each is. In place of one beyond the edge, it has itself."""
    moves = np.array(_KNIGHTS_AND_KINGS)
    cells = np.indices(shape).reshape(2, -1).T[:, None]
    is_inside = ((cells + moves >= 0) & (cells + moves < shape)).all(axis=2, keepdims=True)
    x, y = np.moveaxis(cells + moves * is_inside, 2, 0)
    return (x * shape[1] + y).astype(np.int32), np.hypot(*moves.T)
