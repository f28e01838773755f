"""A model's answers about new documents."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from app.corpora.documents import DocumentFields
from app.errors import ApiError
from app.inference.schemas import Evaluation, InferOptions
from core.arrays import offsets_of
from core.attribution import supporting_words
from core.lda.fold_in import MOST_ITERATIONS
from core.metrics.external import external_scores
from core.metrics.held_out import complete
from core.metrics.report import NO_LABELS
from core.model import Model, strongest_topics
from core.parallel import ALONE, Threads, row_blocks

_MOST_TAGS, _LEAST_TAG_WEIGHT = 5, 0.1
_BLOCK_CHARACTERS, _CHARACTERS_FOR_A_RESULT = 40_000, 200
_MOST_WORK = 1_000_000_000
"""Characters × iterations in one request, beyond the default number of iterations."""
_NO_KNOWN_WORDS = {
    "status": "no_known_words",
    "theta": None,
    "topics": [],
    "novelty": None,
    "notes": ["`theta` and `novelty` are null: the model knows none of the document's words."],
}


def infer(
    model: Model, model_id: str, documents: Sequence[DocumentFields], options: InferOptions, threads: Threads
) -> bytes:
    """`InferResult`s in JSON, with commas between. One thread reads text, under the GIL, while another samples."""
    offsets = offsets_of(np.array([document.length + _CHARACTERS_FOR_A_RESULT for document in documents], np.int64))
    most = max(MOST_ITERATIONS, _MOST_WORK // max(1, int(offsets[-1])))
    if options.iterations and options.iterations > most:
        raise ApiError(422, "too_much_work", f"For this much text, `iterations` can be at most {most:,}.")

    def answer(rows: slice) -> bytes:
        return b",".join(map(orjson.dumps, _results(model, model_id, documents[rows], options)))

    return b",".join(filter(None, threads.map(answer, row_blocks(offsets, _BLOCK_CHARACTERS))))


def _results(
    model: Model, model_id: str, documents: Sequence[DocumentFields], options: InferOptions
) -> Iterator[dict[str, Any]]:
    """Dictionaries, since building and dumping pydantic models would cost more than the sampling."""
    inference = model.infer([document.content for document in documents], ALONE, options.iterations)
    corpus, theta, offsets = inference.corpus, inference.theta, inference.corpus.offsets.tolist()
    ids, labels, vocabulary = model.manifest.topic_ids, model.labels, model.pipeline.vocabulary
    tags = np.ascontiguousarray((-theta).argsort(axis=1, kind="stable")[:, : options.top_k or _MOST_TAGS])
    support = supporting_words(corpus, inference.attribution, tags, model.lda.topics)
    least_weight = 0 if options.top_k else _LEAST_TAG_WEIGHT

    for row, document in enumerate(documents):
        shares, tokens = theta[row].tolist(), slice(offsets[row], offsets[row + 1])
        result = {
            "id": document.id,
            "model_id": model_id,
            "status": "ok",
            "topic_ids": ids,
            "theta": shares,
            "topics": [
                {
                    "id": ids[topic],
                    "label": labels[topic],
                    "weight": shares[topic],
                    "words": [vocabulary[word] for word in support[row, rank].tolist() if word >= 0],
                }
                for rank, topic in enumerate(tags[row].tolist())
                if rank == 0 or shares[topic] >= least_weight
            ],
            "coverage": float(inference.coverage[row]),
            "novelty": float(inference.novelty[row]),
        }
        if options.assignments:
            pairs = zip(corpus.words[tokens].tolist(), inference.attribution.topics[tokens].tolist(), strict=True)
            result["assignments"] = [{"word": vocabulary[word], "topic": ids[topic]} for word, topic in pairs]
        yield result if tokens.start < tokens.stop else result | _NO_KNOWN_WORDS


def evaluate(model: Model, documents: Sequence[DocumentFields], threads: Threads) -> Evaluation:
    corpus = model.pipeline.encode([document.content for document in documents], threads).corpus
    completion = complete(corpus, model.lda, threads)
    labels, external = [document.label for document in documents], None
    if any(labels):
        external = external_scores(labels, strongest_topics(model.lda.theta(corpus, threads), corpus.lengths))
    gaps = {
        "`heldout_perplexity` is null: no document has two known words.": completion.perplexity,
        NO_LABELS: external,
    }
    return Evaluation(
        num_documents=len(documents),
        num_tokens=completion.num_tokens,
        heldout_perplexity=completion.perplexity,
        external=external,
        notes=[note for note, value in gaps.items() if value is None],
    )
