"""/models/{id}: reading new documents."""

from collections.abc import Sequence

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.corpora.documents import DocumentFields, check_lengths
from app.corpora.schemas import DocumentBatch
from app.errors import ApiError
from app.http.routing import JsonRoute
from app.inference.evaluation import evaluate
from app.inference.results import infer
from app.inference.schemas import BatchRequest, BatchResult, Evaluation, InferRequest, InferResult
from app.models.cache import Served
from app.service import ModelName, Service, TheModel, TheService, ready_model
from core.compute.parallel import ALONE
from core.lda.fold_in import FEWEST_ITERATIONS

_MOST_SHARES = 20_000_000
"""Documents × topics in one request."""
_MOST_DOCUMENTS = 100_000
_QUICK_WORK, _DRAW_OVERHEAD = 100_000_000, 100
"""A few milliseconds of sampling. Less is done on the event loop, since waking a thread would cost as much."""

router = APIRouter(prefix="/models/{model_id}", tags=["Inference"], route_class=JsonRoute)


@router.post("/infer", response_model=InferResult, summary="Fold in one document")
async def infer_one(model_id: ModelName, request: InferRequest, http: Request) -> Response:
    service: Service = http.app.state.service  # FastAPI would solve a dependency anew on every call.

    def answer() -> Response:
        return Response(infer(served, [request], request, service.settings, ALONE), media_type="application/json")

    check_lengths([request], service.settings.max_document_characters)
    served = await ready_model(model_id, service)
    work = request.length * (request.iterations or FEWEST_ITERATIONS) * (len(served.topics) + _DRAW_OVERHEAD)
    return answer() if work < _QUICK_WORK and not served.model.manifest.embedder else await run_in_threadpool(answer)


@router.post("/infer/batch", response_model=BatchResult, summary="Fold in many documents")
def infer_batch(served: TheModel, request: BatchRequest, service: TheService) -> Response:
    _check_batch(service, served, request.documents)
    results = infer(served, request.documents, request, service.settings, service.threads)
    return Response(b'{"results":[%b]}' % results, media_type="application/json")


@router.post("/evaluate", summary="Score the model on other documents")
def evaluate_model(served: TheModel, request: DocumentBatch, service: TheService) -> Evaluation:
    _check_batch(service, served, request.documents)
    return evaluate(served, request.documents, service.settings, service.threads)


def _check_batch(service: Service, served: Served, documents: Sequence[DocumentFields]) -> None:
    check_lengths(documents, service.settings.max_document_characters)
    most = min(_MOST_DOCUMENTS, _MOST_SHARES // len(served.topics))
    if len(documents) > most:
        raise ApiError(413, "batch_too_large", f"This model takes at most {most:,} documents at once. Split the batch.")
