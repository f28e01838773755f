"""/models/{id}: related coverage, trends and new stories."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request, Response

from app.documents.filters import DocumentsQuery
from app.errors import ApiError
from app.http.routing import JsonRoute
from app.newsroom.emerging import MOST_DOCUMENTS, EmergingPage, find_emerging
from app.newsroom.similar import Similar, SimilarRequest, find_similar
from app.newsroom.trend_schemas import Trends, TrendsQuery
from app.newsroom.trends import find_trends
from app.service import TheModel, TheService

router = APIRouter(prefix="/models/{model_id}", tags=["Newsroom"], route_class=JsonRoute)


@router.post("/similar", summary="Find related coverage")
def read_similar(served: TheModel, body: SimilarRequest, request: Request, service: TheService) -> Similar:
    if request.query_params:
        raise ApiError(422, "invalid_request", "Send `limit` and filters in the body, and not in the URL.")
    return find_similar(service, served, body)


@router.get(
    "/trends", summary="Topics' shares by period or group", description=TrendsQuery.__doc__, response_model=Trends
)
def read_trends(served: TheModel, query: Annotated[TrendsQuery, Query()], service: TheService) -> Response:
    trends = find_trends(service.indexes.get(served), served, query)
    return Response(orjson.dumps(trends), media_type="application/json")


@router.get(
    "/emerging",
    summary="Groups of new documents that no topic explains",
    description=f"Among the last {MOST_DOCUMENTS:,} that were added since training and pass the filters.",
)
def read_emerging(served: TheModel, query: Annotated[DocumentsQuery, Query()], service: TheService) -> EmergingPage:
    return find_emerging(service.indexes.get(served), served, query)
