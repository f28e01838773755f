"""Requests and replies of the corpus routes."""

from datetime import datetime

from pydantic import BaseModel, Field

from app.corpora.documents import NewDocuments, Scalar
from app.files.report import FileReport
from app.http.schemas import EXAMPLE_DATE, EXAMPLE_DOCUMENT, EXAMPLE_ID, Title, example
from core.options import Options


class NewCorpus(Options):
    model_config = example(name="January", documents=[EXAMPLE_DOCUMENT, "A string is a document too."])

    name: Title | None = None
    documents: NewDocuments = []


class DocumentBatch(Options):
    model_config = example(documents=[EXAMPLE_DOCUMENT])

    documents: NewDocuments


class CorpusView(BaseModel):
    model_config = example(id=EXAMPLE_ID, name="January", num_documents=2, created_at=EXAMPLE_DATE)

    id: str
    name: str | None
    num_documents: int
    created_at: datetime


class DocumentView(BaseModel):
    model_config = example(**EXAMPLE_DOCUMENT, date=EXAMPLE_DATE, metadata={"desk": "business"})

    id: str
    title: str | None = None
    text: str | None = None
    tokens: list[str] | None = None
    date: datetime | None = None
    label: str | None = None
    metadata: dict[str, Scalar] | None = None
    vector: list[float] | None = None


class Changes(BaseModel):
    model_config = example(added=1, updated=0)

    added: int
    updated: int = Field(description="Documents whose id was already in the corpus.")


class FileChanges(FileReport, Changes):
    model_config = example(added=91, updated=0, format="csv", rows_read=91, num_skipped=0, skipped=[], parts=[])
