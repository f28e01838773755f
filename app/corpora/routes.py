"""/corpora"""

from collections.abc import Iterable, Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response, UploadFile
from pydantic import ValidationError
from starlette.convertors import PathConvertor, register_url_convertor

from app.corpora import store
from app.corpora.documents import DocumentFields, check_lengths
from app.corpora.report import CorpusReport, report_on
from app.corpora.schemas import Changes, CorpusView, DocumentBatch, DocumentView, FileChanges, NewCorpus
from app.corpora.uploads import Incoming, as_sent, staging
from app.errors import ApiError, explain
from app.files.reading import Reading, ReadOptions, Record
from app.http.routing import JsonRoute, one_file_only
from app.http.schemas import Page, PagingQuery
from app.service import Service, TheService


class AnyText(PathConvertor):
    regex = "(?s:.+)"  # A document's id may hold slashes and line breaks.


class FileForm(ReadOptions):
    file: UploadFile


register_url_convertor("any", AnyText())
router = APIRouter(prefix="/corpora", tags=["Corpora"], route_class=JsonRoute)


@router.post("", status_code=201, summary="Create a corpus")
def create_corpus(request: NewCorpus, response: Response, service: TheService) -> CorpusView:
    check_lengths(request.documents, service.settings.max_document_characters)
    with staging(service.database, as_sent(request.documents)) as upload, service.database.write() as connection:
        corpus_id = store.create_corpus(connection, request.name)
        upload.publish(connection, corpus_id)
        response.headers["Location"] = f"/corpora/{corpus_id}"
        return store.describe_corpus(connection, corpus_id)


@router.get("", summary="List corpora, oldest first")
def list_corpora(paging: PagingQuery, service: TheService) -> Page[CorpusView]:
    with service.database.read() as connection:
        return store.list_corpora(connection, paging)


@router.get("/{corpus_id}", summary="Read a corpus")
def read_corpus(corpus_id: str, service: TheService) -> CorpusView:
    with service.database.read() as connection:
        return store.describe_corpus(connection, corpus_id)


@router.delete("/{corpus_id}", status_code=204, summary="Delete a corpus that has no models")
def delete_corpus(corpus_id: str, service: TheService) -> None:
    with service.database.write() as connection:
        store.delete_corpus(connection, corpus_id)


@router.post("/{corpus_id}/documents", summary="Add documents, or replace them by id")
def add_documents(corpus_id: str, request: DocumentBatch, service: TheService) -> Changes:
    check_lengths(request.documents, service.settings.max_document_characters)
    return _add(service, corpus_id, as_sent(request.documents))


@router.post("/{corpus_id}/files", summary="Add the documents in a file", dependencies=[Depends(one_file_only)])
def add_file(
    corpus_id: str, form: Annotated[FileForm, Form(media_type="multipart/form-data")], service: TheService
) -> FileChanges:
    reading = Reading(form.file.file, form.file.filename, form, service.settings)
    changes = _add(service, corpus_id, _validated(reading))
    return FileChanges(**dict(changes), **dict(reading.report))


@router.get("/{corpus_id}/documents", summary="List documents, in the order first added")
def list_documents(corpus_id: str, paging: PagingQuery, service: TheService) -> Page[DocumentView]:
    with service.database.read() as connection:
        return store.list_documents(connection, corpus_id, paging)


@router.get("/{corpus_id}/documents/{doc_id:any}", summary="Read a document")
def read_document(corpus_id: str, doc_id: str, service: TheService) -> DocumentView:
    with service.database.read() as connection:
        return DocumentView(**store.find_document(connection, corpus_id, doc_id)._asdict())


@router.delete("/{corpus_id}/documents/{doc_id:any}", status_code=204, summary="Delete a document")
def delete_document(corpus_id: str, doc_id: str, service: TheService) -> None:
    with service.database.write() as connection:
        store.delete_document(connection, corpus_id, doc_id)


@router.get("/{corpus_id}/report", summary="Languages, lengths, near-copies and boilerplate")
def read_report(corpus_id: str, paging: PagingQuery, service: TheService) -> CorpusReport:
    return report_on(service, corpus_id, paging)


def _add(service: Service, corpus_id: str, incoming: Iterable[Incoming]) -> Changes:
    with service.database.read() as connection:
        store.find_corpus(connection, corpus_id)
    with staging(service.database, incoming) as upload, service.database.write() as connection:
        changes = upload.publish(connection, corpus_id)
    service.corpus_changed.set()
    service.job_queued.set()
    return changes


def _validated(records: Iterable[Record]) -> Iterator[Incoming]:
    for record in records:
        try:
            yield DocumentFields.model_validate(record.fields), record.id_guessed
        except ValidationError as error:
            fix = "Correct it or, if a column was misread, name the right one or `-` in a field such as `label_field`."
            raise ApiError(422, "invalid_document", f"In {record.place}: {explain(error.errors())} {fix}") from error
