"""A model's topics, as callers see them."""

import numpy as np
from sqlalchemy import select

from app.documents.index import DocumentIndex
from app.models.cache import Served
from app.storage.database import Database
from app.storage.tables import bodies, document_topics, documents
from app.topics.schemas import Place, Representative, TopicView, Word, WordChoice
from core.analysis.bags import Bags, first_unlike
from core.analysis.layout import lay_out, topic_similarities
from core.text.clean import visible_text

_REPRESENTATIVES, _CANDIDATES = 10, (40, 1_000)
_MOST_OVERLAP = 0.5
"""Representative documents share less than this of their terms."""
_EXCERPT_CHARACTERS, _NEAREST = 240, 4


def describe_topic(served: Served, position: int, choice: WordChoice) -> TopicView:
    topics, model = served.topics, served.model

    def words_at(pole: int) -> list[Word]:
        return [
            Word(word=word, weight=weight)
            for word, weight in topics.words(position, choice.top_n, choice.relevance, pole)
        ]

    return TopicView(
        id=topics.ids[position],
        **served.edited_fields(position),
        share=topics.shares[position],
        hidden_words=topics.edits[position].hidden_words or [],
        junk=model.manifest.junk[position],
        words=words_at(1),
        negative_words=None if model.algorithm.has_shares else words_at(-1),
    )


def place_topics(served: Served) -> list[Place]:
    """The places are those of the topics as fitted, so that an edit moves no other."""
    topics = served.topics
    similarities = topic_similarities(served.model.topics)
    kept = np.flatnonzero(topics.owners == np.arange(len(topics)))

    def nearest(position: int) -> list[int]:
        others = kept[(kept != position) & (similarities[position, kept] > 0)]
        return [topics.ids[at] for at in others[np.argsort(-similarities[position, others], kind="stable")[:_NEAREST]]]

    points = lay_out(similarities)
    return [Place(id=topics.ids[at], x=points[at, 0], y=points[at, 1], nearest=nearest(at)) for at in kept.tolist()]


def representatives(index: DocumentIndex, served: Served, position: int) -> list[Representative]:
    topics = served.topics
    rows = index.in_order(index.alive & (index.strongest(topics) == topics.owners[position]))
    shares = np.concatenate(
        [topics.pool(index.values(rows[block]))[:, topics.owners[position]] for block in index.blocks(rows)]
    )
    best = np.lexsort((-index.weights[rows], -np.abs(shares)))
    for count in _CANDIDATES:
        found = index.fetch(rows[best[:count]], *documents.c["id", "title", "date"], document_topics.c.terms)
        shared, sizes = Bags.from_bytes([fields.terms for _, fields in found]).overlaps()
        chosen = first_unlike(shared > _MOST_OVERLAP * (np.add.outer(sizes, sizes) - shared), _REPRESENTATIVES)
        if len(chosen) == _REPRESENTATIVES or count >= len(rows):
            break
    weights = dict(zip(rows[best[:count]].tolist(), shares[best[:count]].tolist(), strict=True))
    texts = _excerpts(index.database, [found[at][1].version for at in chosen])
    return [
        Representative(**fields._asdict(), weight=weights[row], excerpt=texts[fields.version])
        for row, fields in map(found.__getitem__, chosen)
        if fields.version in texts
    ]


def _excerpts(database: Database, versions: list[int]) -> dict[int, str]:
    query = select(*bodies.c["version", "text", "tokens"]).where(bodies.c.version.in_(versions))
    with database.read() as connection:
        return {
            version: " ".join(tokens or visible_text(text or "").split())[:_EXCERPT_CHARACTERS]
            for version, text, tokens in connection.execute(query)
        }
