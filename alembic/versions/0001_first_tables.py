"""First tables"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "bodies",
        sa.Column("version", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("text", sa.Text()),
        sa.Column("visible", sa.Text()),
        sa.Column("tokens", sa.JSON(none_as_null=True)),
        sa.Column("vector", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("version", name=op.f("pk_bodies")),
    )
    op.create_table(
        "corpora",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("num_documents", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_corpora")),
    )
    op.create_table(
        "lineages",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("next_topic_id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lineages")),
    )
    op.create_table(
        "staged_documents",
        sa.Column("version", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("date", sa.DateTime()),
        sa.Column("label", sa.Text()),
        sa.Column("metadata", sa.JSON(none_as_null=True)),
        sa.Column("id_guessed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("version", name=op.f("pk_staged_documents")),
    )
    op.create_table(
        "uploads",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("touched_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_uploads")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "documents",
        sa.Column("version", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("date", sa.DateTime()),
        sa.Column("label", sa.Text()),
        sa.Column("metadata", sa.JSON(none_as_null=True)),
        sa.Column("corpus_id", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("added_revision", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name=op.f("fk_documents_corpus_id")),
        sa.PrimaryKeyConstraint("version", name=op.f("pk_documents")),
    )
    op.create_index("ix_documents_corpus_id_id", "documents", ["corpus_id", "id"], unique=True)
    op.create_index("ix_documents_corpus_id_position", "documents", ["corpus_id", "position"])
    op.create_index("ix_documents_corpus_id_revision", "documents", ["corpus_id", "revision"])

    op.create_table(
        "models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("lineage_id", sa.Text(), nullable=False),
        sa.Column("parent_id", sa.Text()),
        sa.Column("corpus_id", sa.Text()),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("idempotency_key", sa.Text()),
        sa.Column("request_digest", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("progress", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True)),
        sa.Column("summary", sa.JSON(none_as_null=True)),
        sa.Column("timings", sa.JSON(none_as_null=True)),
        sa.Column("reserved_topic_ids", sa.JSON(none_as_null=True)),
        sa.Column("trained_revision", sa.BigInteger()),
        sa.Column("followed_revision", sa.BigInteger()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime()),
        sa.Column("job", sa.Text()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text()),
        sa.Column("lease_expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name=op.f("fk_models_corpus_id")),
        sa.ForeignKeyConstraint(["lineage_id"], ["lineages.id"], name=op.f("fk_models_lineage_id")),
        sa.ForeignKeyConstraint(["parent_id"], ["models.id"], name=op.f("fk_models_parent_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
        sa.UniqueConstraint("idempotency_key", name=op.f("uq_models_idempotency_key")),
    )
    op.create_index("ix_models_corpus_id", "models", ["corpus_id"])
    op.create_index("ix_models_job", "models", ["job"])
    op.create_index("ix_models_lineage_id", "models", ["lineage_id"])

    op.create_table(
        "document_topics",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("topic", sa.Integer()),
        sa.Column("weight", sa.Double()),
        sa.Column("novelty", sa.Double()),
        sa.Column("theta", sa.LargeBinary()),
        sa.Column("terms", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name=op.f("fk_document_topics_model_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "version", name=op.f("pk_document_topics")),
    )

    op.create_table(
        "model_chunks",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("file_size", sa.BigInteger(), nullable=False),
        sa.Column("checksum", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=op.f("fk_model_chunks_model_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "file", "number", name=op.f("pk_model_chunks")),
    )
    op.create_table(
        "topic_edits",
        sa.Column("lineage_id", sa.Text(), nullable=False),
        sa.Column("topic_id", sa.Integer(), nullable=False),
        sa.Column("edit", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["lineage_id"], ["lineages.id"], name=op.f("fk_topic_edits_lineage_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("lineage_id", "topic_id", name=op.f("pk_topic_edits")),
    )
    op.create_table(
        "removals",
        sa.Column("corpus_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name=op.f("fk_removals_corpus_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("corpus_id", "revision", "version", name=op.f("pk_removals")),
    )
    op.create_table(
        "aliases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("previous_model_id", sa.Text()),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=op.f("fk_aliases_model_id")),
        sa.ForeignKeyConstraint(
            ["previous_model_id"], ["models.id"], name=op.f("fk_aliases_previous_model_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_aliases")),
    )
    op.create_index("ix_aliases_model_id", "aliases", ["model_id"])
