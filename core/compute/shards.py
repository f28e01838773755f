"""A corpus in runs of documents, each of which stays where it was made: in this process, or on a cluster.

Training is written once over this. It sends functions to the shards, and brings back only sums, samples, and a few
numbers for each document. The functions must be pure, because a cluster runs one again when a machine is lost.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import batched, pairwise
from operator import add, attrgetter
from typing import Any, Protocol, Self

import numpy as np

from core.compute.arrays import Bools, Ints, offsets_of
from core.compute.parallel import ALONE, Threads
from core.compute.samples import evenly_spaced

LARGEST_SAMPLE = 20_000_000
"""Tokens."""
_FEWEST_TO_SHARE, _SMALLEST_SHARD, _LARGEST_SHARD, _USUAL_SHARDS = 200, 1_000, 20_000, 8

type Rows = Sequence[Sequence[Any]]
"""A function's arguments for each shard."""


class Additive:
    """For a dataclass of sums, so that those of several shards or blocks add up field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, vars(self).values(), vars(other).values(), strict=True))


class Consecutive(Protocol):
    def span(self, documents: slice) -> Self: ...
    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self: ...


class Selectable(Consecutive, Protocol):
    def select(self, documents: Bools) -> Self: ...


class Executor(Protocol):
    """Where shards live. A handle stands for a result that is kept there."""

    is_remote: bool

    def keep(self, function: Callable[..., Any], rows: Rows) -> list[Any]:
        """Handles to the results."""

    def fetch(self, function: Callable[..., Any], rows: Rows) -> list[Any]:
        """The results themselves."""

    def keep_and_add(self, function: Callable[..., tuple[Any, Any]], rows: Rows) -> tuple[list[Any], Any]:
        """Of results that are pairs: handles to the firsts, and the sum of the seconds, in an order that is fixed."""


class OnThreads:
    """Here a handle is the value itself."""

    is_remote = False

    def __init__(self, threads: Threads) -> None:
        self._threads = threads

    def keep(self, function: Callable[..., Any], rows: Rows) -> list[Any]:
        return self._threads.map(lambda arguments: function(*arguments), rows)

    fetch = keep

    def keep_and_add(self, function: Callable[..., tuple[Any, Any]], rows: Rows) -> tuple[list[Any], Any]:
        kept: list[Any] = []
        total = None
        for wave in batched(rows, 4 * self._threads.count, strict=False):  # What is added up may be large.
            for value, term in self.keep(function, wave):
                kept.append(value)
                total = term if total is None else total + term
        return kept, total


def shard_rows(num_documents: int) -> list[slice]:
    """They depend on the corpus alone, so that results depend on no count of threads or machines."""
    usual = min(_USUAL_SHARDS, max(2, num_documents // _SMALLEST_SHARD // 2 * 2))
    count = 1 if num_documents < _FEWEST_TO_SHARE else max(usual, -(-num_documents // _LARGEST_SHARD))
    return [slice(*edges) for edges in pairwise(num_documents * shard // count for shard in range(count + 1))]


class Shards[Part]:
    """A function gets a shard's part, then that shard's share of each positional argument, then the keywords.

    A positional argument is other `Shards`, an array with a row for each document, or a list with an item for each
    shard.
    """

    def __init__(self, handles: Sequence[Any], rows: Sequence[slice], executor: Executor) -> None:
        self._handles = handles
        self.rows = rows
        self.executor = executor

    @classmethod
    def of(cls, parts: Sequence[Any], threads: Threads = ALONE, sizes: Iterable[int] | None = None) -> Shards[Any]:
        edges = offsets_of(np.fromiter(map(len, parts) if sizes is None else sizes, np.int64)).tolist()
        return cls(parts, [slice(*pair) for pair in pairwise(edges)], OnThreads(threads))

    def __len__(self) -> int:
        return int(self.rows[-1].stop)

    def on(self, threads: Threads) -> Shards[Part]:
        return self if self.executor.is_remote else Shards(self._handles, self.rows, OnThreads(threads))

    def apply[Result](self, function: Callable[..., Result], /, *each: Any, **shared: Any) -> Shards[Result]:
        return self._like(self.executor.keep(partial(function, **shared), self._arguments(each)))

    def collect[Result](self, function: Callable[..., Result], /, *each: Any, **shared: Any) -> list[Result]:
        return self.executor.fetch(partial(function, **shared), self._arguments(each))

    def by_document(self, function: Callable[..., Any], /, *each: Any, **shared: Any) -> Any:
        """`collect`, joined into one array."""
        return np.concatenate(self.collect(function, *each, **shared))

    def add_up[Result](self, function: Callable[..., Result], /, *each: Any, **shared: Any) -> Result:
        return self.advance(partial(_keeping_nothing, function), *each, **shared)[1]

    def advance[Result](
        self, function: Callable[..., tuple[Any, Result]], /, *each: Any, **shared: Any
    ) -> tuple[Shards[Any], Result]:
        """A round of MapReduce. The function returns a state, which stays, and a value, which is added up."""
        handles, total = self.executor.keep_and_add(partial(function, **shared), self._arguments(each))
        return self._like(handles), total

    @cached_property
    def lengths(self) -> Ints:
        """Each document's tokens."""
        lengths: Ints = self.by_document(attrgetter("lengths"))
        return lengths

    def sample(self, most_tokens: int | None = None) -> Bools:
        return evenly_spaced(len(self), int(self.lengths.sum()), min(most_tokens or LARGEST_SAMPLE, LARGEST_SAMPLE))

    def within_reach(self, documents: Bools) -> Bools:
        """These documents or, where they would have to come from a cluster, a sample of them."""
        sampled = documents & self.sample() if self.executor.is_remote else documents
        return sampled if sampled.any() else documents

    def pick[Some: Selectable](self: Shards[Some], documents: Bools) -> Some:
        """Brought here, as one."""
        parts: list[Some] = self.collect(_select, documents)
        return _joined(parts)

    def span[Run: Consecutive](self: Shards[Run], documents: slice) -> Run:
        """The same for consecutive documents. It takes no other thread, so any may call it."""
        rows = [
            (handle, slice(max(documents.start, own.start) - own.start, min(documents.stop, own.stop) - own.start))
            for handle, own in zip(self._handles, self.rows, strict=True)
            if own.start < documents.stop and documents.start < own.stop
        ]
        parts: list[Run] = self.on(ALONE).executor.fetch(_span, rows)
        return _joined(parts)

    def _like(self, handles: list[Any]) -> Shards[Any]:
        return Shards(handles, self.rows, self.executor)

    def _arguments(self, each: Sequence[Any]) -> Rows:
        return list(zip(self._handles, *map(self.dealt, each), strict=True))

    def dealt(self, argument: Any) -> Sequence[Any]:
        if isinstance(argument, Shards):
            return argument._handles
        if isinstance(argument, list):
            return argument
        return [None if argument is None else argument[rows] for rows in self.rows]


def _keeping_nothing[Result](function: Callable[..., Result], /, *arguments: Any, **shared: Any) -> tuple[None, Result]:
    return None, function(*arguments, **shared)


def _select[Some: Selectable](part: Some, documents: Bools) -> Some:
    return part.select(documents)


def _span[Run: Consecutive](part: Run, documents: slice) -> Run:
    return part.span(documents)


def _joined[Run: Consecutive](parts: list[Run]) -> Run:
    return parts[0] if len(parts) == 1 else parts[0].concatenate(parts)
