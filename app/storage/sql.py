"""The few statements that differ between SQLite and PostgreSQL, and new rows' ids."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Double, Table, literal_column
from sqlalchemy.dialects import postgresql, sqlite


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def clock(connection: Connection) -> ColumnElement[float]:
    """Seconds since 1970 by the database's clock, on which all processes agree."""
    if is_sqlite(connection):
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double)
    return literal_column("date_part('epoch', clock_timestamp())", Double)


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return sqlite.insert(table) if is_sqlite(connection) else postgresql.insert(table)


def new_id() -> str:
    return secrets.token_hex(12)


def insert_many(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Converts a column at a time, where `execute` would handle each parameter of each row in Python."""
    dialect, columns = connection.dialect, []
    for column in table.columns:
        values = [row[column.name] for row in rows]
        convert = column.type.dialect_impl(dialect).bind_processor(dialect)
        columns.append([None if value is None else convert(value) for value in values] if convert else values)
    names = ", ".join(dialect.identifier_preparer.quote(column.name) for column in table.columns)
    marks = ", ".join(["?" if is_sqlite(connection) else "%s"] * len(columns))
    connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", list(zip(*columns, strict=True)))
