"""Tokenising on a cluster. Each machine reads its own shards from the database."""

from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.exc import DBAPIError
from xxhash import xxh3_64_hexdigest

from app.corpora.snapshot import Snapshot
from app.errors import ApiError, ClusterError
from app.storage.database import Database
from core.compute.arrays import Ints, offsets_of
from core.compute.parallel import ALONE
from core.compute.shards import Executor, Shards, shard_rows
from core.model.manifest import PRODUCT_VERSION
from core.progress import Progress
from core.text.lexicon import Lexicon
from core.text.stream import TermStream
from core.text.terms import TermReader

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
    source = (PRODUCT_VERSION, database_url, snapshot.corpus_id, snapshot.revision, lexicon)
    handles = cluster.keep(lambda *own: _read(*source, *own), wanted)
    numbers, renumberings, digests = {"": 0}, [], []
    for first in range(0, len(rows), _MERGED_AT_ONCE):
        progress("preparing", first / len(rows))
        wave = [(handle,) for handle in handles[first : first + _MERGED_AT_ONCE]]
        for terms, digest in cluster.fetch(lambda read: (read.terms, read.digest), wave):
            renumberings.append(np.array([numbers.setdefault(term, len(numbers)) for term in terms], np.int32))
            digests.append(digest)
    shards: Shards[_Read] = Shards(handles, rows, cluster)
    return list(numbers), shards.apply(_renumbered, renumberings, digests, num_terms=len(numbers))


def _read(
    release: str,
    database_url: str,
    corpus_id: str,
    revision: int,
    lexicon: Lexicon,
    positions: tuple[int, int],
    versions: Ints,
) -> _Read:
    """A document that was deleted or corrected since the job began is read as empty. It is caught up afterwards."""
    if release != PRODUCT_VERSION:
        raise ClusterError(f"The Dask workers have Topicdesk {PRODUCT_VERSION}, and need {release}")
    reader = TermReader(lexicon)
    try:
        with closing(Database(database_url)) as database, database.read() as connection:
            current = Snapshot(connection, corpus_id, positions=positions)
            if current.revision < revision:
                raise ClusterError("The Dask workers read an older copy of the database")
            stream = reader.read_batches((batch.contents for batch in current.batches()), ALONE)
    except ApiError:
        raise ClusterError("The Dask workers read a database that lacks this corpus") from None
    except (DBAPIError, OSError) as error:
        raise ClusterError(f"The Dask workers cannot read the database ({getattr(error, 'orig', error)})") from None
    stream = stream.select(np.isin(current.versions, versions))
    lengths = np.zeros(len(versions), np.int64)
    lengths[np.isin(versions, current.versions)] = stream.lengths
    whole = replace(stream, terms=replace(stream.terms, offsets=offsets_of(lengths)))
    return _Read(["", *reader.numbers], whole, xxh3_64_hexdigest(np.array(current.versions).tobytes()))


def _renumbered(read: _Read, numbers: NDArray[np.int32], digest: str, num_terms: int) -> TermStream:
    if read.digest != digest:
        raise ClusterError("A lost shard could not be read again, since its documents had changed")
    return read.stream.renumbered(numbers, num_terms)
