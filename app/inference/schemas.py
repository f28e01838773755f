"""Requests and replies of the inference routes."""

from pydantic import BaseModel, Field

from app.corpora.documents import DocumentFields, NewDocuments
from app.http.schemas import EXAMPLE_DOCUMENT, EXAMPLE_ID, DocumentStatus, example, example_of
from core.metrics.classification import LabelScores
from core.metrics.external import ExternalScores
from core.options import Count, Options


class InferOptions(Options):
    top_k: Count | None = Field(None, ge=1, description="Show this many topics. By default, those worth showing.")
    iterations: Count | None = Field(
        None, ge=1, le=100_000, description="For LDA: Gibbs sweeps. More give less noise. By default 8 to 24."
    )
    assignments: bool = Field(False, description="Add each known word's topic.")


class InferRequest(DocumentFields, InferOptions):
    model_config = example(text="The central bank raised interest rates.")


class BatchRequest(InferOptions):
    model_config = example(documents=[EXAMPLE_DOCUMENT], top_k=3)

    documents: NewDocuments


class Tag(BaseModel):
    id: int
    label: str
    weight: float
    words: list[str] = Field(description="The document's own words that support it.")


class Assignment(BaseModel):
    word: str
    topic: int


class InferResult(BaseModel):
    model_config = example(
        id="story/1",
        model_id=EXAMPLE_ID,
        status="ok",
        topic_ids=[0, 1, 2],
        theta=[0.94, 0.04, 0.02],
        topics=[{"id": 0, "label": "inflation, prices, bank", "weight": 0.94, "words": ["interest rates"]}],
        coverage=0.93,
        novelty=0.12,
    )

    id: str | None
    model_id: str
    status: DocumentStatus
    topic_ids: list[int]
    theta: list[float] | None = Field(description="One share for each entry of `topic_ids`. They sum to 1.")
    scores: list[float] | None = Field(None, description="The raw distances, weights or coordinates. Not for LDA.")
    topics: list[Tag]
    coverage: float = Field(description="The share of the document's content words that the model knows.")
    novelty: float | None = Field(description="The share of typical corpus documents that fit the model better.")
    assignments: list[Assignment] | None = Field(None, description="On request: the known words, in reading order.")
    notes: list[str] = Field([], description="Why a value is null, if one is.")


class BatchResult(BaseModel):
    model_config = example(results=[example_of(InferResult)])

    results: list[InferResult]


class Evaluation(BaseModel):
    model_config = example(num_documents=300, num_tokens=25000, heldout_perplexity=2150.0, notes=[])

    num_documents: int
    num_tokens: int = Field(description="The known words that were predicted.")
    heldout_perplexity: float | None
    external: ExternalScores | None = None
    accuracy: float | None = Field(None, description="For a classifier. A document with no known word counts as wrong.")
    per_label: list[LabelScores] | None = None
    notes: list[str]
