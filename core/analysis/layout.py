"""Topics on a plane, near each other where their words are alike."""

import numpy as np
import scipy  # It loads a part when that is first used, which spares every start.
from scipy.sparse import csr_array

from core.compute.arrays import Floats, offsets_of
from core.compute.parallel import ALONE
from core.compute.points import unit_rows
from core.features.svd import truncated_svd
from core.topics import Topics

_WORDS, _NEIGHBOURS = 100, 4
_WORK, _MOST_STEPS = 30_000_000, 200
"""Pairs of topics × steps."""


def topic_similarities(topics: Topics) -> Floats:
    """The cosines between the roots of their leading weights."""
    words = [topics.top_words(topic, _WORDS, 0.6) for topic in range(len(topics))]
    values = [unit_rows(np.sqrt(topics.weights[topic, own])[None])[0] for topic, own in enumerate(words)]
    starts = offsets_of(np.array([len(own) for own in words]))
    rows = csr_array((np.concatenate(values), np.concatenate(words), starts), shape=topics.weights.shape)
    return np.asarray((rows @ rows.T).toarray())


def lay_out(similarities: Floats) -> Floats:
    """Points within the unit circle, by stress majorisation (de Leeuw, 1977) from classical scaling.

    Most topics share no words, so their distance is that of the shortest chain of neighbours, as in Isomap.
    """
    count = len(similarities)
    if count < 2:
        return np.zeros((count, 2))
    direct = -np.log(np.clip(similarities, 1e-3, 0.9)).astype(np.float64)
    np.fill_diagonal(direct, np.inf)
    is_near = direct <= np.sort(direct, axis=1)[:, [min(_NEIGHBOURS, count - 1) - 1]]
    wanted = scipy.sparse.csgraph.shortest_path(csr_array(np.where(is_near, direct, 0)), directed=False)
    wanted = np.minimum(wanted, 1.1 * wanted[np.isfinite(wanted)].max())

    squares = np.square(wanted).astype(np.float32)
    random = np.random.default_rng(0)
    centred = squares - squares.mean(axis=1, keepdims=True)
    axes = truncated_svd(centred, 2, random, ALONE, means=squares.mean(axis=0) - squares.mean()).vectors
    points = np.pad(axes, ((0, 0), (0, 2 - axes.shape[1]))) + random.normal(0, 1e-3, (count, 2))
    for _ in range(min(_MOST_STEPS, 1 + _WORK // count**2)):
        pulls = wanted / np.maximum(scipy.spatial.distance.cdist(points, points), 1e-9)
        points = (pulls.sum(axis=1, keepdims=True) * points - pulls @ points) / count
    scaled: Floats = points / np.linalg.norm(points, axis=1).max()
    return scaled
