"""Requests and replies of the model routes."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, Field, model_validator

from app.corpora.documents import NewDocuments
from app.corpora.schemas import EXAMPLE_ID
from app.schemas import Title, example
from core.analysis.selection import Selection
from core.config import Config
from core.lda.params import Priors
from core.metrics.report import Metrics
from core.progress import StopReason


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    READY = "ready"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class NewModel(Config):
    model_config = example(corpus_id=EXAMPLE_ID, num_topics=20)

    name: Title | None = None
    corpus_id: Title | None = None
    documents: NewDocuments | None = Field(None, description="In place of `corpus_id`. They become a corpus.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.corpus_id is None) == (self.documents is None):
            raise ValueError("give either `corpus_id` or `documents`")
        return self


class ProgressView(BaseModel):
    stage: str
    fraction: float = 0.0
    eta_seconds: float | None = None


class Failure(BaseModel):
    code: str
    detail: str


class Timings(BaseModel):
    """Wall seconds. `fit` covers features, choosing the number of topics, initialisation and every sweep."""

    prepare: float
    fit: float
    evaluate: float
    store: float


class ModelView(BaseModel):
    model_config = example(
        id=EXAMPLE_ID,
        name="January",
        lineage_id=EXAMPLE_ID,
        corpus_id=EXAMPLE_ID,
        algorithm="lda",
        status="queued",
        progress={"stage": "queued", "fraction": 0.0},
        num_topics=20,
        config={"num_topics": 20},
        created_at="2027-01-31T09:30:00Z",
    )

    id: str
    name: str | None
    lineage_id: str
    corpus_id: str | None = Field(description="Null for an imported model.")
    algorithm: str
    status: Status
    progress: ProgressView
    error: Failure | None = None
    notes: list[str] = []
    num_topics: int | None = Field(description="Null until it has been chosen.")
    topic_ids: list[int] | None = None
    num_documents: int | None = None
    vocabulary_size: int | None = None
    num_tokens: int | None = Field(None, description="Those that were sampled, so not those of near-copies.")
    pending_documents: int = Field(0, description="Added or corrected since training, and not yet folded in.")
    deleted_since_training: int = Field(0, description="Their words stay in φ until a retrain.")
    iterations: int | None = None
    stop_reason: StopReason | None = None
    priors: Priors | None = Field(None, description="As learned.")
    timings: Timings | None = None
    config: Config = Field(description="The request. Once the model is ready, every default is resolved.")
    created_at: datetime
    finished_at: datetime | None = None


class MetricsView(Metrics):
    model_config = example(
        coherence={"npmi": 0.13, "umass": -1.9, "c_v": 0.66},
        diversity=0.8,
        heldout_perplexity=2150.0,
        heldout_documents=205,
        log_likelihood=-8.2,
        trace=[{"iteration": 5, "log_likelihood": -8.4}],
        priors={"alpha": [0.05], "beta": 0.07},
        per_topic=[],
        notes=[],
    )


class SelectionView(Selection):
    model_config = example(
        chosen=5,
        criterion="bic",
        reason="It has the lowest Bayesian information criterion.",
        candidates=[{"num_topics": 5, "bic": -4200.0}, {"num_topics": 10, "bic": -3900.0}],
    )
