"""A model's answers about new documents."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from app.corpora.documents import DocumentFields
from app.errors import ApiError
from app.inference.schemas import InferOptions
from app.models.cache import Served
from app.models.vectors import check_given, vectors_for
from app.settings import Settings
from core.attribution import supporting_words
from core.compute.arrays import Floats, offsets_of
from core.compute.parallel import ALONE, Threads, row_blocks
from core.lda.fold_in import MOST_ITERATIONS
from core.model.inference import FEWEST_WORDS, Model

_MOST_TAGS, _LEAST_TAG_WEIGHT = 5, 0.1
_LEAST_FIRST_SHARE = 0.5
"""Of the strongest topic's weight, for the first tag."""
_BLOCK_CHARACTERS, _CHARACTERS_FOR_A_RESULT = 40_000, 200
_MOST_WORK = 1_000_000_000
"""Characters × iterations in one request, beyond the default number of iterations."""
NO_SHARES = "`theta` is null: this algorithm gives signed `scores`, which are not shares."
_THIN = f"`topics` is empty: a tag needs {FEWEST_WORDS} known words."
_FOREIGN = "`topics` is empty: the document fits none of them nearly as well as the corpus's own documents do."
_NO_CLEAR_TOPIC = "`topics` is empty: the document's main topic is hidden."
_NO_KNOWN_WORDS = {
    "status": "no_known_words",
    "theta": None,
    "scores": None,
    "topics": [],
    "novelty": None,
    "notes": ["`theta` and `novelty` are null: the model knows none of the document's words."],
}


def infer(
    served: Served,
    documents: Sequence[DocumentFields],
    options: InferOptions,
    settings: Settings,
    threads: Threads,
) -> bytes:
    """`InferResult`s in JSON, with commas between. One thread reads text, under the GIL, while another samples."""
    offsets = offsets_of(np.array([document.length + _CHARACTERS_FOR_A_RESULT for document in documents], np.int64))
    most = max(MOST_ITERATIONS, _MOST_WORK // max(1, int(offsets[-1])))
    if options.iterations and options.iterations > most:
        raise ApiError(422, "too_much_work", f"For this much text, `iterations` can be at most {most:,}.")
    vectors = read_vectors(served.model, documents, settings, threads)

    def answer(rows: slice) -> bytes:
        own = None if vectors is None else vectors[rows]
        return b",".join(map(orjson.dumps, _results(served, documents[rows], own, options)))

    return b",".join(filter(None, threads.map(answer, row_blocks(offsets, _BLOCK_CHARACTERS))))


def read_vectors(
    model: Model, documents: Sequence[DocumentFields], settings: Settings, threads: Threads
) -> Floats | None:
    if not model.manifest.vector_size:
        return None
    contents = [document.content for document in documents]
    given = [document.vector for document in documents]
    vectors = vectors_for(model.manifest, contents, given, settings, threads)
    if vectors is not None and model.manifest.config.takes_vectors:
        check_given(vectors, given, contents, [document.id for document in documents])
    return vectors


def _results(
    served: Served, documents: Sequence[DocumentFields], vectors: Floats | None, options: InferOptions
) -> Iterator[dict[str, Any]]:
    """Dictionaries, since building and dumping pydantic models would cost more than the sampling."""
    model, topics = served.model, served.topics
    inference = model.infer([document.content for document in documents], ALONE, vectors, options.iterations)
    corpus = inference.corpus
    prediction = inference.prediction
    offsets = inference.corpus.offsets.tolist()
    ids, vocabulary, has_shares = topics.ids, model.pipeline.vocabulary, model.algorithm.has_shares
    weights = topics.pool(prediction.theta) if has_shares or prediction.scores is None else prediction.scores
    tags = topics.ranked_shown(prediction)[:, : options.top_k or (_MOST_TAGS if has_shares else 1)].copy()
    support = supporting_words(corpus, inference.attribution, tags, model.topics, topics.owners)
    takes_all = bool(options.top_k) or not has_shares
    strongest = weights.max(axis=1)
    least = np.minimum(strongest, -np.inf if takes_all else _LEAST_TAG_WEIGHT)

    def tags_of(row: int) -> tuple[list[dict[str, Any]], str | None]:
        """Or none, and the reason."""
        if inference.is_thin[row]:
            return [], _THIN
        if inference.is_foreign[row]:
            return [], _FOREIGN
        own = [tag(row, rank, at) for rank, at in enumerate(tags[row].tolist()) if weights[row, at] >= least[row]]
        # The strongest topic is always worth showing, but a weak one does not come first because that one is hidden.
        if own and (takes_all or own[0]["weight"] >= _LEAST_FIRST_SHARE * strongest[row]):
            return own, None
        return [], _NO_CLEAR_TOPIC

    def tag(row: int, rank: int, topic: int) -> dict[str, Any]:
        words = (vocabulary[word] for word in support[row, rank].tolist() if word >= 0)
        shown = [word for word in words if word.casefold() not in topics.barred[topic]]
        return {"id": ids[topic], "label": topics.labels[topic], "weight": float(weights[row, topic]), "words": shown}

    for row, document in enumerate(documents):
        own, doubt = tags_of(row)
        result = {
            "id": document.id,
            "model_id": served.id,
            "status": "ok",
            "topic_ids": ids,
            "theta": prediction.theta[row].tolist() if has_shares else None,
            "scores": None if prediction.scores is None else prediction.scores[row].tolist(),
            "topics": own,
            "coverage": float(inference.coverage[row]),
            "novelty": float(inference.novelty[row]),
            "notes": [note for note in (doubt, None if has_shares else NO_SHARES) if note],
        }
        if options.assignments:
            tokens = slice(offsets[row], offsets[row + 1])
            owners = topics.owners[inference.attribution.topics[tokens]]
            pairs = zip(corpus.words[tokens].tolist(), owners.tolist(), strict=True)
            result["assignments"] = [{"word": vocabulary[word], "topic": ids[topic]} for word, topic in pairs]
        yield result if prediction.placed[row] else result | _NO_KNOWN_WORDS
