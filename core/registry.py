"""Every algorithm, by the name that a request gives."""

from typing import Any

from core.classifier.algorithm import Classifier
from core.fitting.algorithm import Algorithm
from core.gmm.algorithm import Gmm
from core.kmeans.algorithm import KMeans
from core.lda.algorithm import LdaAlgorithm
from core.lsa import Lsa
from core.nmf import Nmf

ALGORITHMS: dict[str, type[Algorithm[Any]]] = {
    "lda": LdaAlgorithm,
    "kmeans": KMeans,
    "gmm": Gmm,
    "nmf": Nmf,
    "lsa": Lsa,
    "classifier": Classifier,
}
