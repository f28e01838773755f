"""What a job does. Results are written in short transactions, and the last one makes them visible."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
from sqlalchemy import delete, insert, update

from app.cluster.reading import read_on
from app.corpora.snapshot import Snapshot
from app.jobs.inputs import read_parent, training_vectors
from app.jobs.memory import releasing_between_stages
from app.models.cache import ModelCache
from app.models.chunks import chunk_rows, grouped
from app.models.lineages import take_topic_ids
from app.models.store import find_model, ready_values
from app.models.vectors import EMBEDDING_BATCH, vectors_for
from app.queue.leases import Job, Lease, clear_results, fenced, finish
from app.settings import Settings
from app.storage.database import Database
from app.storage.sql import insert_many
from app.storage.tables import document_topics, model_chunks, models
from core.analysis.bags import Bags, packed_terms
from core.compute.parallel import Threads
from core.compute.shards import Executor, Shards
from core.fitting.algorithm import Prediction
from core.model.config import Config
from core.model.inference import Model
from core.model.manifest import Provenance
from core.progress import Progress, Stopwatch
from core.training.preparation import prepare
from core.training.run import Trained, train

_FOLLOW_BATCH, _MANY_TOKENS = 2_000, 10_000_000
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
        with self.database.read() as connection:
            row = find_model(connection, lease.model_id)
        config = Config.model_validate(row.request)
        with self._cluster_for(config) as cluster:
            self._train_on(cluster, lease, config, row.parent_id, progress)

    def _cluster_for(self, config: Config) -> AbstractContextManager[Executor | None]:
        needs_vectors = config.features and config.features.needs_vectors
        if not self.settings.dask_scheduler or not config.build().can_spread or needs_vectors:
            return nullcontext()
        from app.cluster.executor import connected  # Dask is an extra.

        return connected(self.settings.dask_scheduler)

    def _train_on(
        self, cluster: Executor | None, lease: Lease, config: Config, parent_id: str | None, progress: Progress
    ) -> None:
        stopwatch, threads = Stopwatch(), self.threads
        with stopwatch.timing("prepare"):
            with self.database.read() as connection:
                snapshot = Snapshot(connection, lease.corpus_id)
                parent = None
                reading = snapshot.reading(threads, progress)
                if cluster and snapshot.ids:
                    reading = partial(read_on, cluster, self.database.url, snapshot, progress)
                survey = snapshot.survey(config.text, reading)
                vectors, embedder = training_vectors(config, snapshot, self.settings, threads, progress)
                if parent_id:
                    parent = read_parent(connection, self.models.get(parent_id), snapshot, vectors, embedder)
            parent = parent and parent.completed(survey, vectors)
            prepared = prepare(survey, snapshot.labels, vectors, config, parent, self.settings.max_model_memory)
            bags = Bags.of_survey(survey)
            del survey  # As large as the corpus.
        provenance = Provenance(corpus_fingerprint=snapshot.fingerprint, embedder=embedder)
        if prepared.corpus.lengths.sum() > _MANY_TOKENS:
            progress = releasing_between_stages(progress)
        trained = train(prepared, provenance, partial(self._new_topic_ids, lease), threads, progress, stopwatch)
        with stopwatch.timing("store"):
            self._store_model(lease, trained, snapshot, bags, progress)
        results = ready_values(trained.model.manifest)
        results |= {"timings": stopwatch.seconds, "trained_revision": snapshot.revision}
        finish(self.database, lease, snapshot.revision, **results)

    def _store_model(
        self, lease: Lease, trained: Trained, snapshot: Snapshot, bags: Shards[Bags], progress: Progress
    ) -> None:
        for number, chunks in enumerate(grouped(chunk_rows(lease.model_id, trained.files(snapshot.ids)))):
            with fenced(self.database, lease) as connection:
                if not number:  # An interrupted attempt may have left some.
                    clear_results(connection, lease.model_id)
                connection.execute(insert(model_chunks), chunks)
        for rows, prediction in trained.predictions():
            progress("storing", rows.start / len(snapshot.ids))
            versions = snapshot.versions[rows]
            self._store(lease, trained.model, versions, prediction, bags.span(rows).to_bytes(), [None] * len(versions))

    def _new_topic_ids(self, lease: Lease, count: int) -> list[int]:
        """An attempt takes up those of an interrupted one, and so ends with the same model."""
        with fenced(self.database, lease) as connection:
            row = find_model(connection, lease.model_id)
            ids: list[int] = row.reserved_topic_ids or []
            ids += take_topic_ids(connection, row.lineage_id, max(0, count - len(ids)))
            connection.execute(update(models).where(lease.held).values(reserved_topic_ids=ids))
        return ids[:count]

    def _follow(self, lease: Lease, progress: Progress) -> None:
        model, threads = self.models.get(lease.model_id).model, self.threads
        manifest = model.manifest
        with self.database.read() as connection:
            row = find_model(connection, lease.model_id)
            snapshot = Snapshot(connection, lease.corpus_id, row.followed_revision)
            most = EMBEDDING_BATCH if manifest.embedder else _FOLLOW_BATCH
            for rows, contents, given in snapshot.batches(manifest.config.takes_vectors, most):
                progress("following", rows.start / len(snapshot.ids))
                found = model.infer(contents, threads, vectors_for(manifest, contents, given, self.settings, threads))
                terms = packed_terms(model.pipeline, contents, threads)
                is_new = snapshot.added_revisions[rows] > row.trained_revision
                scores = np.where(found.prediction.placed, found.novelty, 1).tolist()
                novelty = [score if new else None for score, new in zip(scores, is_new, strict=True)]
                self._store(lease, model, snapshot.versions[rows], found.prediction, terms, novelty)
        finish(self.database, lease, snapshot.revision)

    def _store(
        self,
        lease: Lease,
        model: Model,
        versions: Sequence[int],
        prediction: Prediction,
        terms: Sequence[bytes],
        novelty: Sequence[float | None],
    ) -> None:
        ids = model.manifest.topic_ids
        topics = prediction.strongest.tolist()
        weights = prediction.affinity.max(axis=1).tolist()
        values = prediction.theta if model.algorithm.has_shares or prediction.scores is None else prediction.scores
        rows = []
        for at, own in enumerate(values.astype("<f4")):
            row = {"model_id": lease.model_id, "version": versions[at], "novelty": novelty[at], "terms": terms[at]}
            placing = {"topic": ids[topics[at]], "weight": weights[at], "theta": own.tobytes()}
            rows.append(row | (placing if topics[at] >= 0 else _NO_TOPIC))
        with fenced(self.database, lease) as connection:
            if lease.job == Job.FOLLOW:  # An interrupted attempt may have stored some.
                stored = (document_topics.c.model_id == lease.model_id, document_topics.c.version.in_(versions))
                connection.execute(delete(document_topics).where(*stored))
            insert_many(connection, document_topics, rows)
