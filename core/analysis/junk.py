"""Topics that an editor would probably want to hide."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from core.arrays import Floats
from core.metrics.report import TopicDiagnostics

Junk = Literal["empty", "few_documents", "vague", "incoherent"]

_EMPTY, _FEW, _VAGUE = 0.02, 0.02, 0.4
"""Of a usual topic's share, documents and distance from the corpus."""
_FEWEST_DOCUMENTS, _LEAST_USUAL_DOCUMENTS = 3, 15
_NPMI_SHORTFALL = 0.15


def find_junk(per_topic: Sequence[TopicDiagnostics], effective_documents: Floats) -> list[Junk | None]:
    """Each is judged beside the model's other topics, since the scales differ from corpus to corpus."""
    documents = float(np.median(effective_documents))
    distance = float(np.median([topic.corpus_distance or 0 for topic in per_topic]))
    npmi = float(np.median([topic.npmi or 0 for topic in per_topic]))

    def judge(topic: TopicDiagnostics, own_documents: float) -> Junk | None:
        if topic.share < _EMPTY / len(per_topic):
            return "empty"
        if documents >= _LEAST_USUAL_DOCUMENTS and own_documents < max(_FEWEST_DOCUMENTS, _FEW * documents):
            return "few_documents"
        if (topic.corpus_distance or 0) < _VAGUE * distance:
            return "vague"
        return "incoherent" if (topic.npmi or 0) < min(0.0, npmi - _NPMI_SHORTFALL) else None

    return list(map(judge, per_topic, effective_documents.tolist()))
