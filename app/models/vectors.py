"""The vectors that some models read: the caller's own, or embeddings that the service makes."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache, cached

from app.errors import ApiError
from app.settings import Settings
from core.compute.arrays import Floats
from core.compute.parallel import Threads
from core.features.embedding import Embedder
from core.model.manifest import Manifest
from core.shapes import LARGEST
from core.text.terms import Document

EMBEDDING_BATCH = 32
type Vector = Sequence[float] | None


@cached(LRUCache(1), condition=threading.Condition())
def load_embedder(source: str) -> Embedder:
    return Embedder(source)


def vectors_for(
    manifest: Manifest, contents: Sequence[Document], given: Sequence[Vector], settings: Settings, threads: Threads
) -> Floats | None:
    """What a ready model needs beside the words, if anything."""
    if manifest.config.takes_vectors:
        return as_rows(given, manifest.vector_size)
    if not manifest.vector_size:
        return None
    embedder = load_embedder(settings.embedding_model)
    if (embedder.fingerprint, embedder.size) != (manifest.embedder, manifest.vector_size):
        detail = "The model was trained with another embedding model than TOPICDESK_EMBEDDING_MODEL now names."
        raise ApiError(409, "embedder_changed", f"{detail} Have the operator set it back, or train again.")
    return embedder(contents, threads)


def as_rows(given: Sequence[Vector], size: int) -> Floats:
    """NaN in place of a vector that cannot be used."""
    rows = np.full((len(given), size), np.nan, np.float32)
    for row, vector in enumerate(given):
        if vector and len(vector) == size and np.abs(values := np.array(vector)).max() <= LARGEST:
            rows[row] = values
    return rows


def check_given(rows: Floats, given: Sequence[Vector], contents: Sequence[Document], ids: Sequence[str | None]) -> None:
    """Only a blank document may go without."""
    for row in np.flatnonzero(np.isnan(rows[:, 0])).tolist():
        vector, content = given[row], contents[row]
        if vector or (content.strip() if isinstance(content, str) else content):
            name = repr(ids[row])[:100] if ids[row] else row + 1
            size = rows.shape[1]
            fault = "no `vector`" if not vector else f"a `vector` of {len(vector):,} numbers"
            if vector and len(vector) == size:
                fault = f"a number beyond ±{LARGEST:g} in its `vector`"
            detail = f"Document {name} has {fault}. With `given` features, every document needs a `vector`"
            length = f"the same length, here {size:,}" if size > 1 else "the same length"
            raise ApiError(422, "invalid_vector", f"{detail} of {length}.")
