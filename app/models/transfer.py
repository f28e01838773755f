"""Export and import: a model as a zip."""

import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import numpy as np
from sqlalchemy import insert, select

from app.errors import ApiError
from app.models.chunks import chunk_rows, load_file
from app.models.lineages import LineageFile, create_lineage, read_lineage
from app.models.schemas import ModelView
from app.models.store import describe_model, find_model, find_ready_model, insert_model, ready_values
from app.service import Service
from app.storage.tables import documents, model_chunks
from core.model.checks import DAMAGED_ZIP, blaming, check_files
from core.model.files import derived_phi, only_documents, read_manifest, stored_names
from core.topics import WORD_WEIGHTS

_LINEAGE = "edits.json"
_FIX = "Send the zip from GET /models/{id}/export."
_MOST_MEMBERS = 1_000


def export_model(service: Service, model_id: str) -> Iterator[bytes]:
    """`model_id` is no alias."""
    with service.database.read() as connection:
        model = find_ready_model(connection, model_id)
        read = partial(load_file, connection, model_id)
        stored = {name: read(name) for name in stored_names(read_manifest(read))}
        stored[_LINEAGE] = read_lineage(connection, model.lineage_id).model_dump_json(exclude_none=True).encode()
        still_there = select(documents.c.id).where(
            documents.c.corpus_id == model.corpus_id, documents.c.added_revision <= (model.trained_revision or 0)
        )
        files = only_documents(stored, set(connection.scalars(still_there))) if model.corpus_id else stored

    def pieces() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for name, content in files.items():
                    archive.writestr(name, content)
                if (phi := derived_phi(files.__getitem__)) is not None:
                    with archive.open(WORD_WEIGHTS, "w", force_zip64=True) as member:
                        np.save(member, phi)
            file.seek(0)
            yield from iter(lambda: file.read(1 << 20), b"")

    return pieces()


def import_model(service: Service, file: BinaryIO, name: str | None) -> ModelView:
    memory_limit = service.settings.max_model_memory
    files = _unzip(file, memory_limit)

    def read(member: str) -> bytes:
        if member not in files:
            raise ApiError(422, "invalid_export", f"The zip lacks {member}. {_FIX}")
        return files[member]

    manifest = check_files(read, memory_limit)
    with blaming(_LINEAGE):
        lineage = LineageFile.model_validate_json(read(_LINEAGE))
        if max(manifest.topic_ids) >= lineage.next_topic_id:
            raise ValueError("`next_topic_id` is already in use")
    with service.database.write() as connection:
        request = manifest.config.model_dump()
        lineage_id = create_lineage(connection, lineage)
        model_id = insert_model(connection, lineage_id=lineage_id, name=name, request=request, **ready_values(manifest))
        for row in chunk_rows(model_id, ((member, files[member]) for member in stored_names(manifest))):
            connection.execute(insert(model_chunks), row)
        return describe_model(connection, find_model(connection, model_id))


def _unzip(file: BinaryIO, limit: int) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(file) as archive:
            # Unpacking an export and zipping its folder again puts every member one level down.
            members = {member.filename.rpartition("/")[2]: member for member in archive.infolist()[:_MOST_MEMBERS]}
            if sum(member.file_size for member in members.values()) > limit:
                detail = f"The zip unpacks to over {limit:,} bytes. Raise TOPICDESK_MAX_MODEL_MEMORY to import it."
                raise ApiError(413, "model_too_large", detail)
            # Reading a stated size stops there, whatever the member really unpacks to.
            return {name: archive.open(member).read(member.file_size) for name, member in members.items()}
    except DAMAGED_ZIP as error:
        raise ApiError(422, "invalid_export", f"The file is not a readable zip: {error}. {_FIX}") from error
