"""Topics that an editor would probably want to hide."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from core.compute.arrays import Floats
from core.metrics.report import TopicDiagnostics

Junk = Literal["empty", "few_documents", "vague", "incoherent"]

_EMPTY, _FEW, _VAGUE = 0.02, 0.05, 0.5
"""Of a usual topic's share, documents and distance from the corpus."""
_FEWEST_DOCUMENTS, _LEAST_USUAL_DOCUMENTS = 5, 15
_NPMI_SHORTFALL, _C_V_SHARE = 0.1, 0.6


def find_junk(per_topic: Sequence[TopicDiagnostics], effective_documents: Floats) -> list[Junk | None]:
    """Each is judged beside the model's other topics, since the scales differ from corpus to corpus."""
    documents = float(np.median(effective_documents))
    distance, npmi, c_v = (
        float(np.median([getattr(topic, name) or 0 for topic in per_topic]))
        for name in ("corpus_distance", "npmi", "c_v")
    )

    def judge(topic: TopicDiagnostics, own_documents: float) -> Junk | None:
        if topic.share < _EMPTY / len(per_topic):
            return "empty"
        if documents >= _LEAST_USUAL_DOCUMENTS and own_documents < max(_FEWEST_DOCUMENTS, _FEW * documents):
            return "few_documents"
        if (topic.corpus_distance or 0) < _VAGUE * distance:
            return "vague"
        # A small topic's words may well never stand side by side, but they do share documents.
        is_incoherent = (topic.npmi or 0) < min(0.0, npmi - _NPMI_SHORTFALL) and (topic.c_v or 0) < _C_V_SHARE * c_v
        return "incoherent" if is_incoherent else None

    return list(map(judge, per_topic, effective_documents.tolist(), strict=True))
