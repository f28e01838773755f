"""The plain facts of a fitted model."""

from importlib.metadata import version
from typing import Annotated

from pydantic import Field

from core.analysis.junk import Junk
from core.analysis.succession import Changes
from core.fitting.selection import Selection
from core.model.config import Config
from core.options import Name, Options
from core.progress import StopReason
from core.shapes import Sizes
from core.topics import Priors

FORMAT_VERSION = 1
PRODUCT_VERSION = version("topicdesk")

Size = Annotated[int, Field(ge=0, lt=2**31 - 1)]


class Provenance(Options):
    """With the request, this is what it takes to make the same model again."""

    product_version: Name = PRODUCT_VERSION
    corpus_fingerprint: Name = Field("", description="Of the documents' contents, in order.")
    embedder: Name | None = Field(None, description="A fingerprint of the model that made the vectors.")


class Manifest(Provenance):
    format_version: int = FORMAT_VERSION
    config: Config
    topic_ids: list[Size]
    topic_labels: list[Name]
    named: list[Size] = Field(description="The positions of topics whose label the caller gave.")
    junk: list[Junk | None]
    changes: Changes | None
    priors: Priors | None
    num_documents: Size
    vocabulary_size: Size
    num_tokens: Size
    dimensions: Size = 0
    vector_size: Size = 0
    iterations: Size
    stop_reason: StopReason
    selection: Selection
    notes: list[Name]
    typical_fits: list[float] = Field(min_length=1, description="Of corpus documents, ascending: novelty's scale.")

    def sizes(self, num_documents: int) -> Sizes:
        return {
            "topics": len(self.topic_ids),
            "words": self.vocabulary_size,
            "documents": num_documents,
            "dimensions": self.dimensions,
            "vector": self.vector_size,
        }
