"""What a job does. Results are written in short transactions, and the last one makes them visible."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import delete, insert

from app.corpora.snapshot import Snapshot
from app.database import Database, insert_many
from app.jobs.leases import Job, Lease, clear_results, fenced, finish
from app.models.cache import ModelCache
from app.models.chunks import chunk_rows
from app.models.store import find_model, ready_values
from app.models.vectors import as_rows, check_given, load_embedder, vectors_for
from app.settings import Settings
from app.tables import document_topics, model_chunks
from core.algorithm import Prediction
from core.arrays import Floats
from core.capacity import check_vector_memory
from core.config import Config
from core.model import Model
from core.model_files import write_files
from core.parallel import Threads
from core.preparation import prepare
from core.progress import Progress, Stopwatch
from core.training import train

_FOLLOW_BATCH, _EMBEDDING_BATCH = 2_000, 32
_NO_TOPIC = dict.fromkeys(("topic", "weight", "theta"))


@dataclass(frozen=True)
class Workshop:
    settings: Settings
    database: Database
    threads: Threads
    models: ModelCache

    def run(self, lease: Lease, progress: Progress) -> None:
        (self._train if lease.job == Job.TRAIN else self._follow)(lease, progress)

    def _train(self, lease: Lease, progress: Progress) -> None:
        stopwatch = Stopwatch()
        with stopwatch.timing("prepare"):
            with self.database.read() as connection:
                config = Config.model_validate(find_model(connection, lease.model_id).request)
                snapshot = Snapshot(connection, lease.corpus_id)
                survey = snapshot.survey(config.text, self.threads, progress)
                vectors, embedder = self._training_vectors(config, snapshot, progress)
            prepared = prepare(survey, snapshot.labels, vectors, config, self.settings.max_model_memory)
            del survey  # As large as the corpus.
        trained = train(prepared, self.threads, progress, stopwatch, embedder)
        model = trained.model

        with stopwatch.timing("store"):
            with fenced(self.database, lease) as connection:  # An interrupted attempt may have left some.
                clear_results(connection, lease.model_id)
            for row in chunk_rows(lease.model_id, write_files(trained, snapshot.ids)):
                with fenced(self.database, lease) as connection:
                    connection.execute(insert(model_chunks), row)
            for rows, prediction in trained.predictions():
                progress("storing", rows.start / len(snapshot.ids))
                self._store(lease, model, snapshot.versions[rows], prediction)
        results = ready_values(model.manifest) | {"timings": stopwatch.seconds, "trained_revision": snapshot.revision}
        finish(self.database, lease, snapshot.revision, **results)

    def _training_vectors(
        self, config: Config, snapshot: Snapshot, progress: Progress
    ) -> tuple[Floats | None, str | None]:
        """With the fingerprint of the embedder that made them, if one did."""
        if not (config.features and config.features.needs_vectors and snapshot.ids):
            return None, None
        embedder = None if config.takes_vectors else load_embedder(self.settings.embedding_model)
        size = embedder.size if embedder else snapshot.vector_size()
        check_vector_memory(len(snapshot.ids), size, self.settings.max_model_memory)
        vectors = np.empty((len(snapshot.ids), size), np.float32)
        for rows, contents, given in snapshot.batches(
            config.takes_vectors, _EMBEDDING_BATCH if embedder else _FOLLOW_BATCH
        ):
            progress("embedding", rows.start / len(vectors))
            vectors[rows] = embedder(contents, self.threads) if embedder else as_rows(given, size)
            check_given(vectors[rows], given, contents, snapshot.ids[rows])
        return vectors, embedder.fingerprint if embedder else None

    def _follow(self, lease: Lease, progress: Progress) -> None:
        model = self.models.get(lease.model_id)
        manifest = model.manifest
        with self.database.read() as connection:
            snapshot = Snapshot(connection, lease.corpus_id, find_model(connection, lease.model_id).followed_revision)
            most = _EMBEDDING_BATCH if manifest.embedder else _FOLLOW_BATCH
            for rows, contents, given in snapshot.batches(manifest.config.takes_vectors, most):
                progress("following", rows.start / len(snapshot.ids))
                vectors = vectors_for(manifest, contents, given, self.settings, self.threads)
                prediction = model.predict(model.pipeline.encode(contents, self.threads).corpus, self.threads, vectors)
                self._store(lease, model, snapshot.versions[rows], prediction)
        finish(self.database, lease, snapshot.revision)

    def _store(self, lease: Lease, model: Model, versions: Sequence[int], prediction: Prediction) -> None:
        ids = model.manifest.topic_ids
        values = prediction.theta if model.algorithm.has_shares or prediction.scores is None else prediction.scores
        rows = [
            {"model_id": lease.model_id, "version": version}
            | ({"topic": ids[topic], "weight": weight, "theta": shares.tobytes()} if topic >= 0 else _NO_TOPIC)
            for version, topic, weight, shares in zip(
                versions,
                prediction.strongest.tolist(),
                prediction.affinity.max(axis=1).tolist(),
                values.astype("<f4"),
                strict=True,
            )
        ]
        with fenced(self.database, lease) as connection:
            if lease.job == Job.FOLLOW:  # An interrupted attempt may have stored some.
                stored = (document_topics.c.model_id == lease.model_id, document_topics.c.version.in_(versions))
                connection.execute(delete(document_topics).where(*stored))
            insert_many(connection, document_topics, rows)
