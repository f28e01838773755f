"""Shards on a Dask cluster.

Everything that stays there is the result of a task, and never scattered data or an actor, so Dask can make it again
when a machine is lost. What a round's tasks share is a task too, which lets a lost shard replay its rounds alone.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import partial, reduce
from itertools import batched
from operator import add, itemgetter
from typing import Any

import dask
from dask.sizeof import sizeof
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError, FutureCancelledError
from distributed.comm import CommClosedError
from distributed.exceptions import WorkerStartTimeoutError

from app.errors import ClusterError
from core.compute.shards import Rows

_CONNECT_SECONDS, _CHECK_SECONDS = 20, 2
_ADDED_AT_ONCE = 8


@sizeof.register(object)  # type: ignore[untyped-decorator]
def _size_of(value: object) -> int:
    """Dask runs a task where most of its inputs' bytes are. It would take a shard for a few bytes, and move it."""
    is_ours = is_dataclass(value) and type(value).__module__.startswith(("core.", "app."))
    return sum(map(sizeof, vars(value).values())) if is_ours else sys.getsizeof(value)


class OnDask:
    is_remote = True

    def __init__(self, client: Client) -> None:
        self._client = client

    def keep(self, function: Callable[..., Any], rows: Rows) -> list[Future]:
        shared = self._submit(partial(_same, function))
        # The other arguments are bound here, since Dask would search every list and tuple among them for tasks.
        tasks = [partial(_call, [... if isinstance(value, Future) else value for value in row]) for row in rows]
        futures = [[value for value in row if isinstance(value, Future)] for row in rows]
        return [self._submit(task, shared, *own) for task, own in zip(tasks, futures, strict=True)]

    def fetch(self, function: Callable[..., Any], rows: Rows) -> list[Any]:
        return self._results(self.keep(function, rows))

    def keep_and_add(self, function: Callable[..., tuple[Any, Any]], rows: Rows) -> tuple[list[Future], Any]:
        pairs = self.keep(function, rows)
        kept, terms = ([self._submit(itemgetter(side), pair) for pair in pairs] for side in (0, 1))
        while len(terms) > 1:
            terms = [self._submit(_sum, *some) for some in batched(terms, _ADDED_AT_ONCE, strict=False)]
        return kept, self._results(terms)[0]

    def _results(self, futures: list[Future]) -> list[Any]:
        """Dask alone would wait for ever on a cluster that has lost every worker."""
        for future in futures:
            while not future.done():
                try:
                    future.exception(_CHECK_SECONDS)
                except TimeoutError:
                    self._client.wait_for_workers(1, _CONNECT_SECONDS)
        return list(self._client.gather(futures))

    def _submit(self, function: Callable[..., Any], *futures: Future) -> Future:
        future: Future = self._client.submit(function, *futures, pure=False)  # Or Dask would hash every argument.
        return future


@contextmanager
def connected(address: str) -> Iterator[OnDask]:
    """When the block ends, the cluster forgets all that it held for it."""
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError) as error:  # The second is for TLS with no certificate.
        raise ClusterError(f"The Dask scheduler cannot be reached ({error})") from error
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "2 GB"}):
        try:
            client.wait_for_workers(1, _CONNECT_SECONDS)
            yield OnDask(client)
        except WorkerStartTimeoutError as error:
            raise ClusterError("The Dask cluster has no worker") from error
        except (KilledWorker, FutureCancelledError, CommClosedError, ClosedClientError) as error:
            raise ClusterError(f"The Dask cluster lost the work ({type(error).__name__})") from error


def _same(value: Any) -> Any:
    return value


def _call(arguments: list[Any], function: Callable[..., Any], *results: Any) -> Any:
    """`results` take the places of the ellipses in `arguments`."""
    waiting = iter(results)
    return function(*(next(waiting) if value is ... else value for value in arguments))


def _sum(*terms: Any) -> Any:
    return reduce(add, terms)
