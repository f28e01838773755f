"""What a training job reads besides the text: vectors, and its parent."""

import numpy as np
from sqlalchemy import Connection, select

from app.corpora.snapshot import Snapshot
from app.models.cache import Served
from app.models.vectors import EMBEDDING_BATCH, as_rows, check_given, load_embedder
from app.settings import Settings
from app.storage.tables import document_topics
from core.compute.arrays import Floats
from core.compute.parallel import Threads
from core.errors import InputError
from core.model.capacity import check_vector_memory
from core.model.config import Config
from core.progress import Progress
from core.training.parent import Parent

_GIVEN_BATCH = 2_000


def training_vectors(
    config: Config, snapshot: Snapshot, settings: Settings, threads: Threads, progress: Progress
) -> tuple[Floats | None, str | None]:
    """With the fingerprint of the embedder that made them, if one did."""
    if not (config.features and config.features.needs_vectors and snapshot.ids):
        return None, None
    embedder = None if config.takes_vectors else load_embedder(settings.embedding_model)
    size = embedder.size if embedder else snapshot.vector_size()
    check_vector_memory(len(snapshot.ids), size, settings.max_model_memory)
    vectors = np.empty((len(snapshot.ids), size), np.float32)
    for rows, contents, given in snapshot.batches(config.takes_vectors, EMBEDDING_BATCH if embedder else _GIVEN_BATCH):
        progress("embedding", rows.start / len(vectors))
        vectors[rows] = embedder(contents, threads) if embedder else as_rows(given, size)
        if not embedder:
            check_given(vectors[rows], given, contents, snapshot.ids[rows])
    return vectors, embedder.fingerprint if embedder else None


def read_parent(
    connection: Connection, served: Served, snapshot: Snapshot, vectors: Floats | None, embedder: str | None
) -> Parent:
    """With the tags of the documents that it was trained on. The rest do not depend on how far it has followed."""
    manifest = served.model.manifest
    if manifest.vector_size and (
        vectors is None or (vectors.shape[1], embedder) != (manifest.vector_size, manifest.embedder)
    ):
        raise InputError("other_vectors", "The parent read vectors of another kind or length. Train without `parent`.")
    own = (document_topics.c.model_id == served.id, document_topics.c.novelty.is_(None))
    stored = connection.execute(select(*document_topics.c["version", "topic"]).where(*own))
    tags = {version: served.topics.positions.get(topic, -1) for version, topic in stored}
    found = np.array([tags.get(version, -2) for version in snapshot.versions], np.int64)
    return Parent(
        served.id, served.model, served.topics, np.maximum(found, -1), np.full(len(found), np.nan), found > -2
    )
