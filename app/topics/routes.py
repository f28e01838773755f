"""/models/{id}: its topics and its documents."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.documents.filters import DocumentFilter, DocumentsQuery
from app.documents.views import DocumentTopics, describe_documents, matching_rows
from app.http.schemas import Page, download
from app.models.reports import edited_metrics
from app.service import TheModel, TheService
from app.topics.downloads import MEDIA_TYPES, Format, download_documents, download_topics
from app.topics.editing import edit_topic
from app.topics.schemas import Place, TopicChange, TopicDetail, TopicsQuery, TopicView, WordChoice
from app.topics.views import describe_topic, place_topics, representatives

router = APIRouter(prefix="/models/{model_id}", tags=["Topics"])


@router.get("/topics", summary="List topics with their top words")
def list_topics(served: TheModel, query: Annotated[TopicsQuery, Query()]) -> Page[TopicView]:
    on_page = range(len(served.topics))[query.offset : query.offset + query.limit]
    return Page[TopicView](items=[describe_topic(served, at, query) for at in on_page], total=len(served.topics))


@router.get("/topics/{topic_id}", summary="Read a topic, with diagnostics and representative documents")
def read_topic(
    served: TheModel, topic_id: int, choice: Annotated[WordChoice, Query()], service: TheService
) -> TopicDetail:
    position = served.position_of(topic_id)
    return TopicDetail(
        **dict(describe_topic(served, position, choice)),
        diagnostics=edited_metrics(service, served).per_topic[position],
        documents=representatives(service.indexes.get(served), served, position) if served.has_corpus else [],
    )


@router.patch("/topics/{topic_id}", summary="Name, hide or merge a topic, for the model and all its retrains")
def change_topic(served: TheModel, topic_id: int, change: TopicChange, service: TheService) -> TopicView:
    edit_topic(service, served, topic_id, change)
    return describe_topic(service.models.get(served.id), served.position_of(topic_id), WordChoice())


@router.get("/map", summary="Topics on a plane, near each other where their words are alike")
def read_map(served: TheModel) -> Page[Place]:
    places = place_topics(served)
    return Page[Place](items=places, total=len(places))


@router.get("/documents", summary="List documents with their θ", description=DocumentFilter.__doc__)
def list_documents(
    served: TheModel, query: Annotated[DocumentsQuery, Query()], service: TheService
) -> Page[DocumentTopics]:
    index = service.indexes.get(served)
    rows = matching_rows(index, served, query)
    on_page = describe_documents(index, served, rows[query.offset : query.offset + query.limit])
    return Page[DocumentTopics](items=[DocumentTopics(**fields) for fields in on_page], total=len(rows))


@router.get(
    "/topics.{format}",
    summary="Download topics with their words",
    **download({MEDIA_TYPES["csv"]: "topic,label,share,rank,word,weight", MEDIA_TYPES["jsonl"]: '{"id":0,…}'}),
)
def topics_file(served: TheModel, format: Format, choice: Annotated[WordChoice, Query()]) -> StreamingResponse:
    return download_topics(served, format, choice)


@router.get(
    "/documents.{format}",
    summary="Download documents with their θ",
    **download({MEDIA_TYPES["csv"]: "id,title,date,label,status,topic,…", MEDIA_TYPES["jsonl"]: '{"id":"story/1",…}'}),
)
def documents_file(
    served: TheModel, format: Format, wanted: Annotated[DocumentFilter, Query()], service: TheService
) -> StreamingResponse:
    return download_documents(service.indexes.get(served), served, format, wanted)
