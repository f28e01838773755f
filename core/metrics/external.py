"""Agreement between documents' strongest topics and their known labels."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from core.compute.arrays import Floats, Ints
from core.options import Options


class ExternalScores(Options):
    purity: float
    homogeneity: float
    completeness: float
    v_measure: float
    ari: float
    num_documents: int


def external_scores(labels: Sequence[str | None], topics: Ints) -> ExternalScores | None:
    """Over documents that have both a label and a topic, which is -1 for none."""
    scored = [row for row, label in enumerate(labels) if label is not None and topics[row] >= 0]
    if not scored:
        return None
    numbers: dict[str | None, int] = {}
    classes = np.array([numbers.setdefault(labels[row], len(numbers)) for row in scored])
    clusters = topics[scored]
    cells, joint = np.unique(clusters.astype(np.int64) * len(numbers) + classes, return_counts=True)
    by_class = np.bincount(classes)
    by_cluster = np.bincount(clusters)
    total = len(scored)
    majorities = np.zeros_like(by_cluster)
    np.maximum.at(majorities, cells // len(numbers), joint)

    class_entropy, cluster_entropy = _entropy(by_class / total), _entropy(by_cluster / total)
    shared = max(0.0, class_entropy + cluster_entropy - _entropy(joint / total))
    homogeneity = min(1.0, shared / class_entropy) if class_entropy else 1.0
    completeness = min(1.0, shared / cluster_entropy) if cluster_entropy else 1.0

    same_class, same_cluster, same_both = _pairs(by_class), _pairs(by_cluster), _pairs(joint)
    by_chance = same_class * same_cluster / max(1, total * (total - 1) // 2)
    agree = same_class == same_cluster == same_both
    return ExternalScores(
        purity=majorities.sum() / total,
        homogeneity=homogeneity,
        completeness=completeness,
        v_measure=2 * homogeneity * completeness / (homogeneity + completeness or 1.0),
        ari=1.0 if agree else (same_both - by_chance) / ((same_class + same_cluster) / 2 - by_chance),
        num_documents=total,
    )


def _entropy(shares: Floats) -> float:
    return float(entr(shares).sum())


def _pairs(sizes: Ints) -> int:
    return int((sizes * (sizes - 1) // 2).sum())
