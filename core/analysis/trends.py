"""Topics' shares within buckets of documents, with intervals, and whether they are rising or fading."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from core.compute.arrays import Floats, Ints
from core.compute.groups import cluster_totals
from core.compute.shards import Additive

_Z = float(ndtri(0.975))
_LEAST_CHANGE = 1.2
METHOD = (
    "`share` is the mean of the documents' θ, over the `num_documents` that have a topic, and `count` is how many of"
    " them have this one strongest. `lower` and `upper` are a 95% Wilson interval at the effective sample size of"
    " Korn and Graubard. It treats documents as independent, and leaves out the model's own error. A topic is rising"
    " or fading if its share in the last quarter of the periods differs by a fifth or more from its share before,"
    " and significantly so at 5% after Bonferroni's correction."
)


@dataclass(frozen=True)
class Tally(Additive):
    """Buckets × topics."""

    sizes: Ints
    """For each bucket."""
    sums: Floats
    squares: Floats
    counts: Ints

    @classmethod
    def of(cls, theta: Floats, strongest: Ints, buckets: Ints, num_buckets: int) -> Tally:
        shape = (num_buckets, theta.shape[1])
        counts = np.bincount(buckets * shape[1] + strongest, minlength=shape[0] * shape[1]).reshape(shape)
        sums, squares = (cluster_totals(values, buckets, num_buckets) for values in (theta, np.square(theta)))
        return cls(counts.sum(axis=1), sums, squares, counts)

    def regrouped(self, groups: Ints, num_groups: int) -> Tally:
        """Buckets added up, by the group of each."""
        members = np.equal.outer(range(num_groups), groups).astype(np.int64)
        return Tally(members @ self.sizes, members @ self.sums, members @ self.squares, members @ self.counts)

    @property
    def shares(self) -> Floats:
        shares: Floats = np.minimum(self.sums / np.maximum(self.sizes, 1)[:, None], 1)
        return shares

    @property
    def effective_sizes(self) -> Floats:
        """How many all-or-nothing documents would pin a share down as well. Mixed ones vary less than those do."""
        sizes = np.maximum(self.sizes, 1)[:, None]
        shares = self.shares
        # One more document, wholly unlike the mean, keeps a few similar ones from passing for certainty.
        spread = np.maximum(self.squares - sizes * np.square(shares), 0) + np.square(np.maximum(shares, 1 - shares))
        effective: Floats = sizes * np.maximum(sizes * shares * (1 - shares) / spread, 1)
        return effective

    def intervals(self) -> tuple[Floats, Floats]:
        shares = self.shares
        pull = _Z**2 / self.effective_sizes
        centres = shares + pull / 2
        reach = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
        return np.clip((centres - reach) / (1 + pull), 0, shares), np.clip((centres + reach) / (1 + pull), shares, 1)

    def directions(self) -> Ints:
        """For each topic 1, -1 or 0. The buckets must be periods, in order."""
        filled = np.flatnonzero(self.sizes)
        if len(filled) < 2:
            return np.zeros(self.sums.shape[1], np.int64)
        halves = self.regrouped(np.arange(len(self.sizes)) >= filled[-max(1, len(filled) // 4)], 2)
        (before, lately), sizes = halves.shares, halves.effective_sizes
        overall = (halves.shares * sizes).sum(axis=0) / sizes.sum(axis=0)
        error = np.sqrt(overall * (1 - overall) * (1 / sizes).sum(axis=0))
        is_clear = np.abs(lately - before) > -ndtri(0.025 / len(before)) * error
        is_large = np.maximum(before, lately) >= _LEAST_CHANGE * np.minimum(before, lately)
        directions: Ints = (np.sign(lately - before) * (is_clear & is_large)).astype(np.int64)
        return directions
