"""/models/{id}: its topics and its documents."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.schemas import Page, download
from app.service import TheService
from app.topics import views
from app.topics.downloads import MEDIA_TYPES, Format, download_documents, download_topics
from app.topics.filters import DocumentFilter, DocumentsQuery
from app.topics.schemas import DocumentTopics, TopicDetail, TopicsQuery, TopicView, WordChoice

router = APIRouter(prefix="/models/{model_id}", tags=["Topics"])


@router.get("/topics", summary="List topics with their top words")
def list_topics(model_id: str, query: Annotated[TopicsQuery, Query()], service: TheService) -> Page[TopicView]:
    model = service.models.get(model_id)
    positions = range(len(model.labels))
    on_page = positions[query.offset : query.offset + query.limit]
    return Page[TopicView](items=[views.describe_topic(model, at, query) for at in on_page], total=len(positions))


@router.get("/topics/{topic_id}", summary="Read a topic, with diagnostics and representative documents")
def read_topic(
    model_id: str, topic_id: int, choice: Annotated[WordChoice, Query()], service: TheService
) -> TopicDetail:
    model = service.models.get(model_id)
    with service.database.read() as connection:
        return views.topic_detail(connection, model, model_id, topic_id, choice)


@router.get("/documents", summary="List documents with their θ", description=DocumentFilter.__doc__)
def list_documents(
    model_id: str, query: Annotated[DocumentsQuery, Query()], service: TheService
) -> Page[DocumentTopics]:
    model = service.models.get(model_id)
    with service.database.read() as connection:
        return views.list_documents(connection, model, model_id, query)


@router.get(
    "/topics.{format}",
    summary="Download topics with their words",
    **download({MEDIA_TYPES["csv"]: "topic,label,share,rank,word,weight", MEDIA_TYPES["jsonl"]: '{"id":0,…}'}),
)
def topics_file(
    model_id: str, format: Format, choice: Annotated[WordChoice, Query()], service: TheService
) -> StreamingResponse:
    return download_topics(service, model_id, format, choice)


@router.get(
    "/documents.{format}",
    summary="Download documents with their θ",
    **download({MEDIA_TYPES["csv"]: "id,title,date,label,status,topic,…", MEDIA_TYPES["jsonl"]: '{"id":"story/1",…}'}),
)
def documents_file(
    model_id: str, format: Format, wanted: Annotated[DocumentFilter, Query()], service: TheService
) -> StreamingResponse:
    return download_documents(service, model_id, format, wanted)
