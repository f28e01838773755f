"""Tokenising on a cluster. Each machine reads its own shards from the database."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from app.corpora.snapshot import Snapshot
from app.database import UNAVAILABLE, Database
from app.errors import ApiError, InterruptedJobError
from core.arrays import Ints, offsets_of
from core.manifest import PRODUCT_VERSION
from core.parallel import ALONE
from core.progress import Progress
from core.shards import Executor, Shards, shard_rows
from core.text.lexicon import Lexicon
from core.text.terms import TermReader, TermStream

_MERGED_AT_ONCE = 64


@dataclass(frozen=True)
class _Read:
    """A shard, in term numbers of its own."""

    terms: list[str]
    stream: TermStream
    digest: str
    """Of the versions that the database held."""


def read_on(
    cluster: Executor, database_url: str, snapshot: Snapshot, progress: Progress, lexicon: Lexicon
) -> tuple[list[str], Shards[TermStream]]:
    """A `Reading`, with terms numbered just as one machine would number them."""
    rows = shard_rows(len(snapshot.ids))
    wanted = [(tuple(snapshot.positions[own][[0, -1]].tolist()), np.array(snapshot.versions[own])) for own in rows]
    source = (PRODUCT_VERSION, database_url, snapshot.corpus_id, lexicon)
    handles = cluster.keep(lambda *own: _read(*source, *own), wanted)
    numbers, renumberings, digests = {"": 0}, [], []
    for first in range(0, len(rows), _MERGED_AT_ONCE):
        progress("preparing", first / len(rows))
        wave = [(handle,) for handle in handles[first : first + _MERGED_AT_ONCE]]
        for terms, digest in cluster.fetch(lambda read: (read.terms, read.digest), wave):
            renumberings.append(np.array([numbers.setdefault(term, len(numbers)) for term in terms], np.int32))
            digests.append(digest)
    return list(numbers), Shards(handles, rows, cluster).apply(
        _renumbered, renumberings, digests, num_terms=len(numbers)
    )


def _read(
    release: str, database_url: str, corpus_id: str, lexicon: Lexicon, positions: tuple[int, int], versions: Ints
) -> _Read:
    """A document that was deleted or corrected since the job began is read as empty. It is caught up afterwards."""
    if release != PRODUCT_VERSION:
        raise ApiError(503, "cluster_unavailable", f"Install Topicdesk {release} on the Dask workers, as on this one.")
    database, reader = Database(database_url), TermReader(lexicon)
    try:
        with database.read() as connection:
            current = Snapshot(connection, corpus_id, positions=positions)
            stream = reader.read_batches((batch.contents for batch in current.batches()), ALONE)
    except UNAVAILABLE as error:  # SQLAlchemy's own would not survive the journey.
        raise InterruptedJobError(
            f"a Dask worker could not read the database: {getattr(error, 'orig', error)}"
        ) from None
    finally:
        database.engine.dispose()
    stream, lengths = stream.select(np.isin(current.versions, versions)), np.zeros(len(versions), np.int64)
    lengths[np.isin(versions, current.versions)] = stream.lengths
    whole = replace(stream, terms=replace(stream.terms, offsets=offsets_of(lengths)))
    return _Read(["", *reader.numbers], whole, xxh3_64_hexdigest(np.array(current.versions).tobytes()))


def _renumbered(read: _Read, numbers: NDArray[np.int32], digest: str, num_terms: int) -> TermStream:
    if read.digest != digest:
        raise InterruptedJobError("a lost shard could not be read again, since its documents had changed")
    return read.stream.renumbered(numbers, num_terms)
