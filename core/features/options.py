"""What a caller can say about features."""

from typing import Literal, Self

from pydantic import Field, model_validator

from core.options import Count, Options

Kind = Literal["tfidf", "lsa", "pca", "nmf", "word2vec", "embedding", "given"]

MOST_DIMENSIONS = 2_000


class FeatureOptions(Options):
    kind: Kind | None = Field(None, description="By default `lsa`, and `tfidf` for a classifier.")
    dimensions: Count | None = Field(
        None, ge=1, le=MOST_DIMENSIONS, description="For `embedding` and `given`, it reduces the vectors by PCA."
    )

    @model_validator(mode="after")
    def _can_be_reduced(self) -> Self:
        if self.kind == "tfidf" and self.dimensions:
            raise ValueError("`tfidf` has a dimension for each word: set `text.max_vocabulary`, or use the kind `lsa`")
        return self

    @property
    def needs_vectors(self) -> bool:
        return self.kind in ("embedding", "given")
