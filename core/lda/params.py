"""What a caller can say about LDA."""

from typing import Literal

from pydantic import Field

from core.options import Count, Options
from core.topics import Prior


class LdaParams(Options):
    method: Literal["collapsed_gibbs", "gibbs", "em"] = Field(
        "collapsed_gibbs", description="`gibbs` also draws θ and φ, and `em` is variational."
    )
    iterations: Count | None = Field(
        None, ge=1, le=100_000, description="Run exactly this many sweeps. By default, sample until converged."
    )
    alpha: Prior | list[Prior] = Field(
        0.1,
        description="The prior on a document's topics: per topic, not their sum. One number, or one for each topic.",
    )
    beta: Prior = Field(0.01, description="The prior on a topic's words.")
    optimize_priors: bool = Field(True, description="Learn an asymmetric α and a symmetric β, starting from these.")
    init: Literal["warm", "random"] = Field("warm", description="`warm` starts each document in its k-means cluster.")
