"""/models/{id}: reading new documents."""

from collections.abc import Sequence

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from app.corpora.documents import DocumentFields, check_lengths
from app.corpora.schemas import DocumentBatch
from app.errors import ApiError
from app.inference.evaluation import evaluate
from app.inference.results import infer
from app.inference.schemas import BatchRequest, BatchResult, Evaluation, InferRequest, InferResult
from app.routing import JsonRoute
from app.service import Service, TheService
from core.lda.fold_in import FEWEST_ITERATIONS
from core.model import Model
from core.parallel import ALONE

_MOST_SHARES = 20_000_000
"""Documents × topics in one request."""
_MOST_DOCUMENTS = 100_000
_QUICK_WORK, _DRAW_OVERHEAD = 100_000_000, 100
"""A few milliseconds of sampling. Less is done on the event loop, since waking a thread would cost as much."""

router = APIRouter(prefix="/models/{model_id}", tags=["Inference"], route_class=JsonRoute)


@router.post("/infer", response_model=InferResult, summary="Fold in one document")
async def infer_one(model_id: str, request: InferRequest, service: TheService) -> Response:
    def answer(model: Model) -> Response:
        return Response(
            infer(model, model_id, [request], request, service.settings, ALONE), media_type="application/json"
        )

    check_lengths([request], service.settings.max_document_characters)
    model = service.models.peek(model_id) or await run_in_threadpool(service.models.get, model_id)
    iterations = request.iterations or FEWEST_ITERATIONS
    is_quick = request.length * iterations * (len(model.labels) + _DRAW_OVERHEAD) < _QUICK_WORK
    return answer(model) if is_quick and not model.manifest.embedder else await run_in_threadpool(answer, model)


@router.post("/infer/batch", response_model=BatchResult, summary="Fold in many documents")
def infer_batch(model_id: str, request: BatchRequest, service: TheService) -> Response:
    model = _model_for(service, model_id, request.documents)
    results = infer(model, model_id, request.documents, request, service.settings, service.threads)
    return Response(b'{"results":[%b]}' % results, media_type="application/json")


@router.post("/evaluate", summary="Score the model on other documents")
def evaluate_model(model_id: str, request: DocumentBatch, service: TheService) -> Evaluation:
    return evaluate(
        _model_for(service, model_id, request.documents), request.documents, service.settings, service.threads
    )


def _model_for(service: Service, model_id: str, documents: Sequence[DocumentFields]) -> Model:
    model = service.models.get(model_id)
    check_lengths(documents, service.settings.max_document_characters)
    most = min(_MOST_DOCUMENTS, _MOST_SHARES // len(model.topics))
    if len(documents) > most:
        raise ApiError(413, "batch_too_large", f"This model takes at most {most:,} documents at once. Split the batch.")
    return model
