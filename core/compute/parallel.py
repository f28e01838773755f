"""Threads over a fixed list of blocks. The blocks never depend on the thread count, so neither do results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import pairwise

import numpy as np

from core.compute.arrays import Ints


class Threads:
    """Runs functions that release the GIL. The calling thread takes a share of the work."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(max(1, count - 1), "topicdesk-kernel")

    def map[Block, Result](self, function: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
        """Results in order. Each thread takes consecutive blocks, and so keeps its cache between calls."""
        shares = min(self.count, len(blocks))

        def run(share: int) -> list[Result]:
            first, last = (len(blocks) * edge // shares for edge in (share, share + 1))
            return [function(block) for block in blocks[first:last]]

        if shares <= 1:
            return [function(block) for block in blocks]
        others = [self._pool.submit(run, share) for share in range(1, shares)]
        try:
            results = run(0)
        except BaseException:
            wait(others)
            raise
        return results + [result for other in others for result in other.result()]

    def ahead[Block, Result](self, function: Callable[[Block], Result], blocks: Iterable[Block]) -> Iterator[Result]:
        """Results in order, and one call at a time, each made while the caller works on the last result."""
        if self.count == 1:
            yield from map(function, blocks)
            return
        running: Future[Result] | None = None
        for block in blocks:
            finished = [running.result()] if running else []
            running = self._pool.submit(function, block)
            yield from finished
        if running:
            yield running.result()


ALONE = Threads()
"""The calling thread, which waits for no other."""


def balanced_edges(offsets: Ints, parts: int) -> Ints:
    """`parts` + 1 row numbers that cut rows, whose items start at `offsets`, into equal loads."""
    edges = np.searchsorted(offsets, np.linspace(0, offsets[-1], parts + 1))
    edges[-1] = len(offsets) - 1
    return edges


def row_blocks(offsets: Ints, load: int) -> list[slice]:
    """Runs of rows with about `load` items each: an even number of them, if more than one, and at most 64."""
    if offsets[-1] < 2 * load or len(offsets) <= 2:
        return [slice(0, len(offsets) - 1)]
    edges = balanced_edges(offsets, min(64, int(offsets[-1]) // load // 2 * 2))
    return [slice(start, stop) for start, stop in pairwise(edges.tolist())]


def even_blocks(count: int, width: int, load: int = 40_000) -> list[slice]:
    """The same for `count` rows of `width` items each."""
    parts = max(1, min(64, count, count * width // load) // 2 * 2)
    return [slice(*edges) for edges in pairwise(count * part // parts for part in range(parts + 1))]
