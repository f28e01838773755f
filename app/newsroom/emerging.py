"""New stories: groups of documents, added since training, that no topic explains."""

import numpy as np
from pydantic import BaseModel, Field

from app.corpora.documents import content_of
from app.corpora.store import CONTENTS
from app.documents.filters import DocumentsQuery
from app.documents.index import PENDING, DocumentIndex
from app.http.schemas import example, example_of
from app.models.cache import Served
from app.storage.tables import document_topics, documents
from core.analysis.emerging import Arrivals, Group, distinctive_words, find_groups
from core.compute.parallel import ALONE

MOST_DOCUMENTS = 3_000
"""The work grows with the square of this."""
_DOCUMENTS_FOR_WORDS, _TITLES = 100, 5


class Emerging(BaseModel):
    model_config = example(
        words=["volcano", "ash"],
        unseen_words=["volcano"],
        document_ids=["story/7"],
        titles=["Ash grounds flights"],
        novelty=0.97,
    )

    words: list[str] = Field(description="What sets it apart from the rest of the corpus.")
    unseen_words: list[str] = Field(description="Those of `words` that the model does not know.")
    document_ids: list[str] = Field(description="The most typical first.")
    titles: list[str] = Field(description="Of the first few.")
    novelty: float = Field(description="The mean. Documents like those of training average 0.5.")


class EmergingPage(BaseModel):
    model_config = example(items=[example_of(Emerging)], total=1, num_documents=240, notes=[])

    items: list[Emerging]
    total: int
    num_documents: int = Field(description="The new documents that were examined.")
    notes: list[str]


def find_emerging(index: DocumentIndex, served: Served, query: DocumentsQuery) -> EmergingPage:
    trained_on = index.alive & np.isnan(index.novelty)
    new = index.in_order(query.matches(index, served) & ~trained_on)
    notes = [PENDING] if index.is_behind else []
    if len(new) > MOST_DOCUMENTS:
        notes.append(
            f"Only the last {MOST_DOCUMENTS:,} of {len(new):,} new documents were examined. Reach the others with"
            " `from` and `to`, or retrain."
        )
    found = index.fetch(new[-MOST_DOCUMENTS:], *documents.c["id", "title"], document_topics.c.terms)
    found = [(row, fields) for row, fields in found if fields.terms]
    rows = np.array([row for row, _ in found], np.int64)
    arrivals = Arrivals(
        terms=[fields.terms for _, fields in found],
        novelty=index.novelty[rows],
        rows=rows,
        corpus=index.searchable,
        trained_on=trained_on,
        share=1 - int(trained_on.sum()) / max(1, int(index.alive.sum())),
    )
    groups = find_groups(arrivals)
    pipeline = served.model.pipeline

    def describe(group: Group) -> Emerging:
        members = [found[at][1] for at in group.rows]
        typical = documents.c.version.in_([member.version for member in members[:_DOCUMENTS_FOR_WORDS]])
        with index.database.read() as connection:
            contents = [
                content_of(*row) for row in connection.execute(CONTENTS.where(typical).order_by(documents.c.position))
            ]
        words = distinctive_words(*pipeline.read_terms(contents, ALONE), index.searchable)
        return Emerging(
            words=words,
            unseen_words=[word for word in words if not pipeline.knows(word)],
            document_ids=[member.id for member in members],
            titles=list(dict.fromkeys(member.title for member in members if member.title))[:_TITLES],
            novelty=group.novelty,
        )

    items = [describe(group) for group in groups[query.offset : query.offset + query.limit]]
    return EmergingPage(items=items, total=len(groups), num_documents=len(found), notes=notes)
