"""What an editor should know about a corpus before training on it."""

import re
from collections import Counter

import numpy as np
from pydantic import BaseModel, Field

from app.corpora.snapshot import Snapshot
from app.http.schemas import Paging, example
from app.service import Service
from core.compute.arrays import Ints
from core.compute.parallel import ALONE
from core.progress import unreported
from core.text.boilerplate import Boilerplate
from core.text.languages import language_of
from core.text.options import TextOptions
from core.text.survey import Survey, is_first
from core.text.terms import Document, TermReader

_LANGUAGE_SAMPLE = 1_000
_MOST_IDS_IN_GROUP = 1_000
_LONGEST_QUOTE = 1_000
_SENTENCE_END = re.compile(r"(?<=[.!?|])\s+|(?<=[。！？])|\n\s*")


class Language(BaseModel):
    language: str | None = Field(description="Null for texts that are too short or too mixed to tell.")
    share: float = Field(description=f"Of an even sample of up to {_LANGUAGE_SAMPLE:,} documents.")


class Lengths(BaseModel):
    """In content words: those left without stop words, numbers, markup and boilerplate."""

    total: int
    mean: float
    min: int
    median: float
    max: int


class CopyGroup(BaseModel):
    num_documents: int
    document_ids: list[str] = Field(description=f"Up to {_MOST_IDS_IN_GROUP:,}. Training reads only the first.")


class RepeatedText(BaseModel):
    text: str
    num_documents: int = Field(description="Not counting near-copies.")
    example_id: str


class CorpusReport(BaseModel):
    """`limit` and `offset` apply to each of the three long lists."""

    model_config = example(
        num_documents=2425,
        languages=[{"language": "en", "share": 1.0}],
        lengths={"total": 410000, "mean": 169.1, "min": 0, "median": 151, "max": 1800},
        num_empty_documents=1,
        empty_documents=["story/7"],
        num_near_duplicates=1,
        num_near_duplicate_groups=1,
        near_duplicate_groups=[{"num_documents": 2, "document_ids": ["story/1", "story/9"]}],
        num_boilerplate=1,
        boilerplate=[{"text": "Sign up for our morning newsletter.", "num_documents": 1100, "example_id": "story/2"}],
    )

    num_documents: int
    languages: list[Language]
    lengths: Lengths | None
    num_empty_documents: int
    empty_documents: list[str] = Field(description="The ids of documents with no content word.")
    num_near_duplicates: int = Field(description="Documents that are a near-copy of an earlier one.")
    num_near_duplicate_groups: int
    near_duplicate_groups: list[CopyGroup] = Field(description="Largest first.")
    num_boilerplate: int
    boilerplate: list[RepeatedText] = Field(description="Commonest first.")


def report_on(service: Service, corpus_id: str, paging: Paging) -> CorpusReport:
    page = slice(paging.offset, paging.offset + paging.limit)
    # One at a time, since a survey holds the whole corpus's terms.
    with service.surveying, service.database.read() as connection:
        snapshot = Snapshot(connection, corpus_id)
        survey = snapshot.survey(TextOptions(), snapshot.reading(service.threads, unreported))
        sample = snapshot.sample(_LANGUAGE_SAMPLE)
        repeated = [
            RepeatedText(
                text=_quote(found, snapshot.contents([found.example])[0], survey)[:_LONGEST_QUOTE],
                num_documents=found.num_documents,
                example_id=snapshot.ids[found.example],
            )
            for found in survey.boilerplate[page]
        ]
    ids = snapshot.ids
    lengths = survey.stream.lengths
    groups = _groups(survey.first_copy)
    languages = Counter(language_of(text if isinstance(text, str) else " ".join(text)) for text in sample)
    empty = np.flatnonzero(lengths == 0)
    return CorpusReport(
        num_documents=len(ids),
        languages=[Language(language=name, share=count / len(sample)) for name, count in languages.most_common()],
        lengths=_summarise(lengths) if ids else None,
        num_empty_documents=len(empty),
        empty_documents=[ids[row] for row in empty[page]],
        num_near_duplicates=sum(len(group) - 1 for group in groups),
        num_near_duplicate_groups=len(groups),
        near_duplicate_groups=[
            CopyGroup(num_documents=len(group), document_ids=[ids[row] for row in group[:_MOST_IDS_IN_GROUP]])
            for group in groups[page]
        ],
        num_boilerplate=len(survey.boilerplate),
        boilerplate=repeated,
    )


def _summarise(lengths: Ints) -> Lengths:
    least, most, total = int(lengths.min()), int(lengths.max()), int(lengths.sum())
    return Lengths(total=total, mean=total / len(lengths), min=least, median=float(np.median(lengths)), max=most)


def _groups(first_copy: Ints) -> list[list[int]]:
    members: dict[int, list[int]] = {}
    for row in np.flatnonzero(~is_first(first_copy)).tolist():
        members.setdefault(int(first_copy[row]), [int(first_copy[row])]).append(row)
    return sorted(members.values(), key=len, reverse=True)


def _quote(boilerplate: Boilerplate, document: Document, survey: Survey) -> str:
    """The passage as it was written: the sentences and lines of its example that hold its terms."""
    terms = [survey.terms[term] for term in boilerplate.terms]
    pieces = _SENTENCE_END.split(str(document))
    reader = TermReader(survey.lexicon, list(dict.fromkeys(terms)))
    read = reader.read(pieces, ALONE).terms
    wanted = [reader.numbers[term] for term in terms]
    numbers = read.words.tolist()
    starts = [at for at in range(len(numbers)) if numbers[at] == wanted[0] and numbers[at : at + len(wanted)] == wanted]
    spans = [read.offsets.searchsorted([at, at + len(wanted) - 1], side="right") - 1 for at in starts]
    return min((" ".join(pieces[first : last + 1]) for first, last in spans), key=len, default=" ".join(terms))
