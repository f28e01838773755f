"""The database's tables. A change here needs a migration in `alembic/versions`."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class UtcDateTime(TypeDecorator[datetime]):
    """Stored without a zone, because SQLite would drop it."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Json = JSON(none_as_null=True)
RowId = BigInteger().with_variant(Integer, "sqlite")
"""On SQLite only a key spelled INTEGER is the table's own order."""

schema = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

corpora = Table(
    "corpora",
    schema,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("num_documents", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),  # Counts changes. Whoever makes one locks this row first.
    Column("created_at", UtcDateTime, nullable=False),
)


def _document_columns() -> list[Column[Any]]:
    return [
        Column("version", RowId, primary_key=True, autoincrement=False),  # Upload number × 2³² + row.
        Column("id", Text, nullable=False),
        Column("digest", BigInteger, nullable=False),
        Column("title", Text),
        Column("date", UtcDateTime),
        Column("label", Text),
        Column("metadata", Json),
    ]


documents = Table(
    "documents",
    schema,
    *_document_columns(),
    Column("corpus_id", ForeignKey("corpora.id"), nullable=False),
    Column("position", BigInteger, nullable=False),  # The version under which it was first added.
    Column("added_revision", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Index(None, "corpus_id", "id", unique=True),
    Index(None, "corpus_id", "position"),
    Index(None, "corpus_id", "revision"),
)

# Apart from `documents`, so that publishing an upload copies no text and a filter scans none.
bodies = Table(
    "bodies",
    schema,
    Column("version", RowId, primary_key=True, autoincrement=False),
    Column("text", Text),
    Column("visible", Text),  # Title and text without markup, case or accents, where a search needs that.
    Column("tokens", Json),
    Column("vector", Json),
)

# The versions that were replaced or deleted, from which each process learns what to drop from memory.
removals = Table(
    "removals",
    schema,
    Column("corpus_id", ForeignKey("corpora.id", ondelete="CASCADE"), primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("version", BigInteger, primary_key=True),
)

uploads = Table(
    "uploads",
    schema,
    Column("number", Integer, primary_key=True),
    Column("touched_at", Double, nullable=False),
    sqlite_autoincrement=True,  # A number is never used twice.
)

staged_documents = Table(
    "staged_documents", schema, *_document_columns(), Column("id_guessed", Boolean, nullable=False)
)

lineages = Table(
    "lineages",
    schema,
    Column("id", Text, primary_key=True),
    Column("next_topic_id", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False),  # Counts edits.
)

topic_edits = Table(
    "topic_edits",
    schema,
    Column("lineage_id", ForeignKey("lineages.id", ondelete="CASCADE"), primary_key=True),
    Column("topic_id", Integer, primary_key=True),
    Column("edit", Json, nullable=False),
)

models = Table(
    "models",
    schema,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False, index=True),
    Column("parent_id", ForeignKey("models.id", ondelete="SET NULL")),
    Column("corpus_id", ForeignKey("corpora.id"), index=True),
    Column("request", Json, nullable=False),  # The training options as the caller wrote them.
    Column("idempotency_key", Text, unique=True),
    Column("request_digest", Text),
    Column("status", Text, nullable=False),
    Column("progress", Json, nullable=False),
    Column("error", Json),
    Column("summary", Json),  # Of the manifest, once ready.
    Column("timings", Json),
    Column("reserved_topic_ids", Json),
    Column("trained_revision", BigInteger),
    Column("followed_revision", BigInteger),  # Every document up to this revision has its θ.
    Column("created_at", UtcDateTime, nullable=False),
    Column("finished_at", UtcDateTime),
    # The job queue. A model has at most one job, and sharing its row leaves no lock order to get wrong.
    Column("job", Text, index=True),
    Column("attempts", Integer, nullable=False),
    Column("lease_token", Text),
    Column("lease_expires_at", Double, nullable=False),  # Or, for a waiting job, since when it may be claimed.
)

aliases = Table(
    "aliases",
    schema,
    Column("name", Text, primary_key=True),
    Column("model_id", ForeignKey("models.id"), nullable=False, index=True),
    Column("previous_model_id", ForeignKey("models.id", ondelete="SET NULL")),
    Column("updated_at", UtcDateTime, nullable=False),
)

model_chunks = Table(
    "model_chunks",
    schema,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("file", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("file_size", BigInteger, nullable=False),
    Column("checksum", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# A version may go while a job is still folding it in, so it is no foreign key: views join `documents`.
document_topics = Table(
    "document_topics",
    schema,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("topic", Integer),  # The strongest topic's id.
    Column("weight", Double),  # It ranks a topic's documents.
    Column("novelty", Double),  # Null for the documents of training, even once corrected.
    Column("theta", LargeBinary),  # Little-endian float32, in topic_ids order. For LSA, the scores.
    Column("terms", LargeBinary, nullable=False),  # As `Bags` packs them.
)
