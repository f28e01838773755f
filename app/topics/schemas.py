"""Queries and replies of the routes that read a model's topics and documents."""

from datetime import datetime

from pydantic import BaseModel, Field

from app.http.schemas import EXAMPLE_DATE, Paging, example, example_of
from app.models.schemas import EditedDiagnostics
from core.analysis.junk import Junk
from core.model.edits import Edit
from core.options import Options


class WordChoice(Options):
    top_n: int = Field(10, ge=1, le=10_000)
    relevance: float = Field(1, ge=0, le=1, description="Sievert and Shirley's λ: 1 ranks by φ, and 0 by lift.")


class TopicsQuery(WordChoice, Paging):
    pass


class Word(BaseModel):
    word: str
    weight: float = Field(description="For LDA, φ: its probability in the topic. `relevance` does not change it.")


class TopicView(BaseModel):
    model_config = example(
        id=0, label="inflation, prices, bank", share=0.07, hidden=False, words=[{"word": "inflation", "weight": 0.02}]
    )

    id: int
    label: str
    share: float = Field(description="Of the training documents: of their words for LDA, otherwise their mean θ.")
    hidden: bool = False
    merged_into: int | None = Field(None, description="The topic that now has its share and its documents.")
    hidden_words: list[str] = []
    junk: Junk | None = Field(None, description="Why it may be worth hiding.")
    words: list[Word]
    negative_words: list[Word] | None = Field(None, description="For LSA: the other pole.")


class Representative(BaseModel):
    id: str
    title: str | None
    date: datetime | None
    weight: float
    excerpt: str


class TopicDetail(TopicView):
    model_config = example(
        **example_of(TopicView),
        diagnostics={
            "id": 0,
            "label": "Inflation",
            "hidden": False,
            "share": 0.07,
            "num_documents": 150,
            "exclusivity": 0.6,
            "effective_words": 320.0,
            "corpus_distance": 1.5,
        },
        documents=[
            {"id": "story/1", "title": "Rates rise", "date": EXAMPLE_DATE, "weight": 0.98, "excerpt": "The bank…"}
        ],
    )

    diagnostics: EditedDiagnostics
    documents: list[Representative] = Field(description="Strongest first, no two alike. An imported model has none.")


class TopicChange(Edit):
    model_config = example(label="Cost of living", hidden_words=["per cent"])


class Place(BaseModel):
    """A topic that was merged away has none."""

    model_config = example(id=0, x=0.3, y=-0.8, nearest=[4, 2])

    id: int
    x: float
    y: float
    nearest: list[int] = Field(description="The topics that share most of its words, if any do.")
