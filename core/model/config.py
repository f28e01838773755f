"""A request to train, apart from its documents."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, ValidationInfo, WrapValidator, field_validator, model_validator

from core.analysis.seeds import SeedTopic
from core.features.options import FeatureOptions
from core.fitting.algorithm import Algorithm
from core.options import Count, Options
from core.registry import ALGORITHMS
from core.text.options import TextOptions

MOST_TOPICS, MOST_CANDIDATES, MOST_SEEDS = 5_000, 50, 200
_FEATURE_TAKERS = ", ".join(f"`{name}`" for name, each in ALGORITHMS.items() if each.takes_features)

if TYPE_CHECKING:
    AlgorithmName = str
    AnyParams = Options
else:
    AlgorithmName = Literal[tuple(ALGORITHMS)]
    AnyParams = reduce(or_, (algorithm.params_type for algorithm in ALGORITHMS.values()))


def _with_one_message(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        detail = f'give a whole number from 1 to {MOST_TOPICS:,}, a list of up to {MOST_CANDIDATES} of them, or "auto"'
        raise ValueError(detail) from error


TopicCount = Annotated[Count, Field(ge=1, le=MOST_TOPICS)]
Candidates = Annotated[list[TopicCount], Field(min_length=1, max_length=MOST_CANDIDATES)]


class Config(Options):
    algorithm: AlgorithmName = "lda"
    num_topics: Annotated[TopicCount | Candidates | Literal["auto"], WrapValidator(_with_one_message)] = Field(
        "auto", description="A number, a list of numbers to choose from, or `auto`."
    )
    seed: Count = Field(0, ge=0, description="The same documents, request and seed give the same model.")
    text: TextOptions = TextOptions()
    features: FeatureOptions | None = Field(None, description=f"For {_FEATURE_TAKERS}.")
    params: AnyParams = Field(default_factory=dict, validate_default=True, description="Those of the `algorithm`.")
    seed_topics: list[SeedTopic] = Field([], max_length=MOST_SEEDS, description="Topics that must exist.")

    @field_validator("params", mode="wrap")
    @classmethod
    def _of_the_algorithm(cls, params: Any, _: Any, info: ValidationInfo) -> Any:
        if "algorithm" not in info.data:  # That error is enough.
            return params
        return ALGORITHMS[info.data["algorithm"]].params_type.model_validate({} if params is None else params)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        algorithm = self.build()
        if self.features and not algorithm.takes_features:
            raise ValueError(f"`{self.algorithm}` takes no `features`: remove them, or use one of {_FEATURE_TAKERS}")
        if algorithm.learns_labels and isinstance(self.num_topics, list):
            raise ValueError("a classifier has a topic for each label: leave `num_topics` out")
        if self.seed_topics:
            self._check_seeds(algorithm)
        algorithm.check(self.num_topics if isinstance(self.num_topics, int) else None, self.read_as)
        return self

    def _check_seeds(self, algorithm: Algorithm[Any]) -> None:
        if not algorithm.takes_seeds:
            raise ValueError(f"the topics of `{self.algorithm}` cannot be steered: remove `seed_topics`, or use `lda`")
        if len({seed.label for seed in self.seed_topics}) < len(self.seed_topics):
            raise ValueError("give each of `seed_topics` a label of its own")
        if self.num_topics != "auto" and np.min(self.num_topics) < len(self.seed_topics):
            raise ValueError(f"`num_topics` counts the seeded topics too: make it {len(self.seed_topics)} or more")

    def build(self) -> Algorithm[Any]:
        return ALGORITHMS[self.algorithm](self.params)

    @property
    def read_as(self) -> FeatureOptions | None:
        """The features, with the algorithm's default kind."""
        usual = ALGORITHMS[self.algorithm].features
        if usual is None or self.features is None or self.features.kind:
            return self.features or usual
        kind = "lsa" if self.features.dimensions else usual.kind
        return FeatureOptions(kind=kind, dimensions=self.features.dimensions)

    @property
    def takes_vectors(self) -> bool:
        """Whether it reads the caller's own."""
        return self.features is not None and self.features.kind == "given"

    @property
    def most_topics(self) -> int | None:
        """The largest number that was named."""
        if isinstance(self.num_topics, list):
            return max(self.num_topics)
        return None if self.num_topics == "auto" else self.num_topics
