"""Runs migrations on the service's connection or, from Alembic's command line, on TOPICDESK_DATABASE_URL."""

from alembic import context
from sqlalchemy import Connection

from app.settings import Settings
from app.storage.database import Database
from app.storage.tables import schema


def run_migrations(connection: Connection) -> None:
    context.configure(connection, target_metadata=schema, render_as_batch=True, transactional_ddl=True)
    with context.begin_transaction():
        context.run_migrations()


if "connection" in context.config.attributes:
    run_migrations(context.config.attributes["connection"])
else:
    with Database(Settings().database_url).migrating() as own:
        run_migrations(own)
