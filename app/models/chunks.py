"""A model's files in the database, in checksummed chunks: neither database takes a value of a gigabyte."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, select
from xxhash import xxh3_64_hexdigest

from app.errors import ApiError
from app.storage.tables import model_chunks

_CHUNK_BYTES = 4_000_000


def chunk_rows(model_id: str, files: Iterable[tuple[str, bytes]]) -> Iterator[dict[str, Any]]:
    for name, content in files:
        for number, start in enumerate(range(0, len(content), _CHUNK_BYTES)):
            data = content[start : start + _CHUNK_BYTES]
            place = {"model_id": model_id, "file": name, "number": number}
            yield place | {"file_size": len(content), "checksum": xxh3_64_hexdigest(data), "data": data}


def load_file(connection: Connection, model_id: str, name: str) -> bytes:
    query = select(model_chunks).where(model_chunks.c.model_id == model_id, model_chunks.c.file == name)
    chunks = connection.execute(query.order_by(model_chunks.c.number)).all()
    content = b"".join(chunk.data for chunk in chunks)
    if (
        not chunks
        or len(content) != chunks[0].file_size
        or any(xxh3_64_hexdigest(chunk.data) != chunk.checksum for chunk in chunks)
    ):
        raise ApiError(500, "model_damaged", f"The stored {name} is damaged. Restore a backup, or train again.")
    return content


def grouped(rows: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Small chunks together, since each transaction waits for the disk."""
    group: list[dict[str, Any]] = []
    for row in rows:
        group.append(row)
        if sum(len(each["data"]) for each in group) >= _CHUNK_BYTES:
            yield group
            group = []
    if group:
        yield group
