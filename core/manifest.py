"""What was asked for, and the plain facts of the model that came of it."""

from importlib.metadata import version
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core.lda.params import LdaParams, Prior
from core.options import Count, Name, Options
from core.text.options import TextOptions

FORMAT_VERSION = 1
PRODUCT_VERSION = version("topicdesk")
MOST_TOPICS = 5_000


class Config(Options):
    algorithm: Literal["lda"] = "lda"
    num_topics: Count = Field(ge=1, le=MOST_TOPICS, description="How many topics to find.")
    seed: Count = Field(0, ge=0, description="The same documents, request and seed give the same model.")
    text: TextOptions = TextOptions()
    params: LdaParams = LdaParams()

    @model_validator(mode="after")
    def _has_alpha_for_each_topic(self) -> Self:
        if isinstance(self.params.alpha, list) and len(self.params.alpha) != self.num_topics:
            raise ValueError(f"give `params.alpha` as one number, or as a list of {self.num_topics}")
        return self


class Priors(Options):
    alpha: list[Prior] = Field(description="One for each topic, in `topic_ids` order.")
    beta: Prior


Size = Annotated[int, Field(ge=0, lt=2**31 - 1)]


class Manifest(Options):
    format_version: int = FORMAT_VERSION
    product_version: Name = PRODUCT_VERSION
    config: Config
    topic_ids: list[Size]
    priors: Priors
    num_documents: Size
    vocabulary_size: Size
    num_tokens: Size
    iterations: Size
    notes: list[Name]
    typical_fits: list[float] = Field(min_length=1, description="Of corpus documents, ascending: novelty's scale.")
