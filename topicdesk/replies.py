"""The shapes of the commonest replies. They are plain dictionaries, and a later service may add keys."""

from typing import Any, Literal, NotRequired, TypedDict


class Corpus(TypedDict):
    id: str
    name: str | None
    num_documents: int
    created_at: str


class Changes(TypedDict):
    added: int
    updated: int


class Upload(Changes):
    format: str
    encoding: str | None
    fields: dict[str, str]
    parts: list[dict[str, Any]]
    num_skipped: int
    skipped: list[dict[str, str]]
    notes: list[str]


class Progress(TypedDict):
    stage: str
    fraction: float
    eta_seconds: float | None


class Failure(TypedDict):
    code: str
    detail: str


class Model(TypedDict):
    id: str
    name: str | None
    lineage_id: str
    parent_id: str | None
    corpus_id: str | None
    aliases: list[str]
    algorithm: str
    status: Literal["queued", "running", "ready", "failed", "cancelled"]
    progress: Progress
    error: Failure | None
    notes: list[str]
    num_topics: int | None
    topic_ids: list[int] | None
    num_documents: int | None
    pending_documents: int
    config: dict[str, Any]
    created_at: str


class Word(TypedDict):
    word: str
    weight: float


class Topic(TypedDict):
    id: int
    label: str
    share: float
    hidden: bool
    merged_into: int | None
    junk: str | None
    words: list[Word]
    negative_words: list[Word] | None


class Tag(TypedDict):
    id: int
    label: str
    weight: float
    words: list[str]


class Inference(TypedDict):
    id: str | None
    model_id: str
    status: Literal["ok", "no_known_words"]
    topic_ids: list[int]
    theta: list[float] | None
    scores: list[float] | None
    topics: list[Tag]
    coverage: float
    novelty: float | None
    notes: list[str]
    assignments: NotRequired[list[dict[str, Any]]]


class DocumentTopics(TypedDict):
    id: str
    title: str | None
    date: str | None
    status: Literal["ok", "no_known_words"]
    topic: int | None
    theta: list[float] | None
    scores: list[float] | None
