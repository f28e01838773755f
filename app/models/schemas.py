"""Requests and replies of the model routes."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from app.corpora.documents import NewDocuments
from app.http.schemas import EXAMPLE_DATE, EXAMPLE_ID, Title, example
from app.queue.states import Failure, ProgressView, Status
from core.analysis.succession import Changes
from core.fitting.selection import Selection
from core.metrics.report import Metrics, TopicDiagnostics
from core.model.config import Config
from core.progress import StopReason
from core.topics import Priors


class NewModel(Config):
    model_config = example(corpus_id=EXAMPLE_ID, num_topics=20)

    name: Title | None = None
    corpus_id: Title | None = None
    documents: NewDocuments | None = Field(None, description="In place of `corpus_id`. They become a corpus.")

    parent: Title | None = Field(None, description="A model to retrain from. Its corpus and request are the defaults.")
    _written: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _has_one_source(cls, body: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        written = {}
        if isinstance(body, dict) and body.get("parent") is not None:  # These make sense only beside the parent's.
            written = {name: value for name, value in body.items() if name in Config.model_fields}
            body = {name: value for name, value in body.items() if name not in written}
        request = validate(body)
        sources = (request.corpus_id is not None) + (request.documents is not None)
        if sources > 1 or (not sources and request.parent is None):
            raise ValueError("give either `corpus_id` or `documents`")
        request._written = written
        return request

    @property
    def overrides(self) -> dict[str, Any]:
        """A retrain's own settings, not yet validated."""
        return self._written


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
        created_at=EXAMPLE_DATE,
    )

    id: str
    name: str | None
    lineage_id: str
    parent_id: str | None = None
    aliases: list[str] = []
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
    corpus_fingerprint: str | None = Field(None, description="Of the training documents' contents, in order.")
    product_version: str | None = Field(None, description="The release that trained it.")
    created_at: datetime
    finished_at: datetime | None = None


class EditedDiagnostics(TopicDiagnostics):
    """The scores are of the topic as it was fitted."""

    label: str
    hidden: bool
    merged_into: int | None = None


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

    per_topic: Sequence[EditedDiagnostics]


class SelectionView(Selection):
    model_config = example(
        chosen=5,
        criterion="bic",
        reason="It has the lowest Bayesian information criterion.",
        candidates=[{"num_topics": 5, "bic": -4200.0}, {"num_topics": 10, "bic": -3900.0}],
    )


class ChangesView(Changes):
    model_config = example(
        parent_id=EXAMPLE_ID,
        continued=[{"id": 0, "similarity": 0.97}],
        new=[2],
        ended=[1],
        split=[],
        merged=[{"ids": [0, 1], "into": 0}],
        kept_tags=0.96,
        labels={"0": "Inflation", "1": "bank, rates, loans", "2": "volcano, ash, flights"},
    )

    ended_labels: list[str] = Field([], exclude=True)
    labels: dict[int, str] = Field(description="Of every topic named here, by id.")
