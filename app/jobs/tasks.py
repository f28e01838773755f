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
from app.settings import Settings
from app.tables import document_topics, model_chunks
from core.arrays import Floats, Ints
from core.manifest import Config
from core.model import Model, strongest_topics
from core.model_files import write_files
from core.parallel import Threads
from core.progress import Progress, Stopwatch
from core.training import prepare, theta_blocks, train

_FOLLOW_BATCH = 2_000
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
            prepared = prepare(survey, config, self.settings.max_model_memory)
            del survey  # As large as the corpus.
        trained = train(prepared, snapshot.labels, self.threads, progress, stopwatch)
        model = trained.model

        with stopwatch.timing("store"):
            with fenced(self.database, lease) as connection:  # An interrupted attempt may have left some.
                clear_results(connection, lease.model_id)
            for row in chunk_rows(lease.model_id, write_files(trained, snapshot.ids)):
                with fenced(self.database, lease) as connection:
                    connection.execute(insert(model_chunks), row)
            for rows, theta in theta_blocks(trained.average, model.lda.alpha):
                progress("storing", rows.start / len(snapshot.ids))
                self._store_theta(lease, model, snapshot.versions[rows], theta, trained.lengths[rows])
        results = ready_values(model.manifest) | {"timings": stopwatch.seconds, "trained_revision": snapshot.revision}
        finish(self.database, lease, snapshot.revision, **results)

    def _follow(self, lease: Lease, progress: Progress) -> None:
        model = self.models.get(lease.model_id)
        with self.database.read() as connection:
            snapshot = Snapshot(connection, lease.corpus_id, find_model(connection, lease.model_id).followed_revision)
            done = 0
            for batch in snapshot.batches():
                for start in range(0, len(batch), _FOLLOW_BATCH):
                    progress("following", done / len(snapshot.ids))
                    corpus = model.pipeline.encode(batch[start : start + _FOLLOW_BATCH], self.threads).corpus
                    versions = snapshot.versions[done : done + len(corpus)]
                    self._store_theta(lease, model, versions, model.lda.theta(corpus, self.threads), corpus.lengths)
                    done += len(corpus)
        finish(self.database, lease, snapshot.revision)

    def _store_theta(self, lease: Lease, model: Model, versions: Sequence[int], theta: Floats, lengths: Ints) -> None:
        ids, strongest = model.manifest.topic_ids, strongest_topics(theta, lengths).tolist()
        rows = [
            {"model_id": lease.model_id, "version": version}
            | ({"topic": ids[topic], "weight": weight, "theta": shares.tobytes()} if topic >= 0 else _NO_TOPIC)
            for version, topic, weight, shares in zip(
                versions, strongest, np.max(theta, axis=1).tolist(), theta.astype("<f4"), strict=True
            )
        ]
        with fenced(self.database, lease) as connection:
            if lease.job == Job.FOLLOW:  # An interrupted attempt may have stored some.
                stored = (document_topics.c.model_id == lease.model_id, document_topics.c.version.in_(versions))
                connection.execute(delete(document_topics).where(*stored))
            insert_many(connection, document_topics, rows)
