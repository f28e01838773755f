"""One method for each thing that the service does."""

import json
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import quote

import httpx

from topicdesk.replies import Changes, Corpus, DocumentTopics, Inference, Model, Topic, Upload
from topicdesk.transport import TopicdeskError, Transport

DEFAULT_URL = "http://127.0.0.1:8000"
_PAGE, _BATCH_DOCUMENTS, _BATCH_BYTES = 1_000, 1_000, 8_000_000
_JSON = {"Content-Type": "application/json"}

Document = str | Mapping[str, Any]
Json = dict[str, Any]
Named = str | Model | Corpus
"""An id, an alias, or the reply that holds the id."""
FilePath = str | os.PathLike[str]


class Client:
    """`url` defaults to TOPICDESK_URL or the local service, and `api_key` to TOPICDESK_API_KEY.

    Keyword options are the API's own fields. Write `from_` for `from`, and `metadata={...}` for filters on metadata.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, timeout: float = 600, retries: int = 3
    ) -> None:
        url = url or os.environ.get("TOPICDESK_URL") or DEFAULT_URL
        api_key = api_key or os.environ.get("TOPICDESK_API_KEY")
        self._transport = Transport(url, api_key, timeout, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def get(self, path: str, **query: Any) -> Any:
        """Any route that has no method here."""
        params = {name: _plain(value) if isinstance(value, date) else value for name, value in _filters(query).items()}
        return self._transport.json("GET", path, repeatable=True, params=params or None)

    def pages(self, path: str, **query: Any) -> Iterator[Any]:
        """Every item of a list, fetched as it is needed."""
        offset = 0
        while True:
            page = self.get(path, limit=_PAGE, offset=offset, **query)
            yield from page["items"]
            offset += len(page["items"])
            if offset >= page["total"] or not page["items"]:
                return

    # Corpora

    def create_corpus(self, name: str | None = None, documents: Iterable[Document] = ()) -> Corpus:
        body = {"name": name, "documents": _listed(documents)}
        return cast(Corpus, self._send("POST", "/corpora", body, repeatable=False))

    def add_documents(self, corpus: Named, documents: Iterable[Document]) -> Changes:
        """In one request, so all or nothing. For more than a request holds, `upload` a file."""
        sent = _listed(documents)
        has_ids = all(isinstance(document, Mapping) and document.get("id") is not None for document in sent)
        return cast(Changes, self._send("POST", _path("corpora", corpus, "documents"), {"documents": sent}, has_ids))

    def upload(self, corpus: Named, file: FilePath, **options: str | bool | None) -> Upload:
        """Options are `text_field`, `encoding` and so on."""
        fields = {name: value for name, value in options.items() if value is not None}
        return cast(Upload, self._send_file(_path("corpora", corpus, "files"), file, fields))

    def corpora(self) -> Iterator[Corpus]:
        return self.pages("/corpora")

    def delete_document(self, corpus: Named, document_id: str) -> None:
        self._transport.send("DELETE", _path("corpora", corpus, "documents", document_id), repeatable=False)

    def delete_corpus(self, corpus: Named) -> None:
        self._transport.send("DELETE", _path("corpora", corpus), repeatable=False)

    # Models

    def train(
        self,
        corpus: Named | None = None,
        num_topics: int | Sequence[int] | str | None = None,
        *,
        parent: Named | None = None,
        documents: Iterable[Document] | None = None,
        wait: bool = True,
        **request: Any,
    ) -> Model:
        """On a corpus, on `documents`, or from a `parent`. With `wait`, the model comes back ready."""
        body = {
            "corpus_id": corpus and _id(corpus),
            "parent": parent and _id(parent),
            "num_topics": num_topics,
            **request,
        }
        body["documents"] = None if documents is None else _listed(documents)
        given = {name: value for name, value in body.items() if value is not None}
        key = {"Idempotency-Key": uuid.uuid4().hex}
        model: Model = self._send("POST", "/models", given, repeatable=True, headers=key)
        return self.wait(model) if wait else model

    def wait(
        self, model: Named, timeout: float | None = None, on_progress: Callable[[Model], object] | None = None
    ) -> Model:
        """Until it is ready. It raises if training fails or is cancelled."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            seconds = max(0, min(0.2 if on_progress else 30, deadline - time.monotonic()))
            found: Model = self.get(_path("models", model), wait=seconds)
            if on_progress:
                on_progress(found)
            if found["status"] == "ready":
                return found
            if found["error"]:
                raise TopicdeskError(found["error"]["code"], found["error"]["detail"])
            if found["status"] == "cancelled":
                raise TopicdeskError("cancelled", f"The training of model {found['id']} was cancelled.")
            if time.monotonic() >= deadline:
                raise TopicdeskError("timeout", f"Model {found['id']} is still {found['status']}.")

    def model(self, model: Named) -> Model:
        return cast(Model, self.get(_path("models", model)))

    def models(self) -> Iterator[Model]:
        return self.pages("/models")

    def cancel(self, model: Named) -> Model:
        return cast(Model, self._transport.json("POST", _path("models", model, "cancel"), repeatable=True))

    def delete_model(self, model: Named, corpus: bool = False) -> None:
        self._transport.send("DELETE", _path("models", model), repeatable=False, params={"corpus": corpus})

    def export_model(self, model: Named, file: FilePath) -> None:
        """The file is replaced only once the whole export has arrived."""
        target = Path(file)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            reply = self._transport.send("GET", _path("models", model, "export"), repeatable=True, stream=True)
            try:
                with Path(folder, "export").open("wb") as part:
                    part.writelines(reply.iter_bytes())
            except httpx.TransportError as error:
                raise self._transport.unreachable(error) from error
            finally:
                reply.close()
            Path(folder, "export").replace(target)

    def import_model(self, file: FilePath, name: str | None = None) -> Model:
        return cast(Model, self._send_file("/models/import", file, {"name": name} if name else {}))

    # Reading a model

    def infer(self, model: Named, document: Document, **options: Any) -> Inference:
        fields = {"text": document} if isinstance(document, str) else document
        path = _path("models", model, "infer")
        return cast(Inference, self._send("POST", path, {**fields, **options}, repeatable=True))

    def infer_batch(self, model: Named, documents: Iterable[Document], **options: Any) -> list[Inference]:
        """Any number of them, in order. They are all read by one model, even if an alias moves meanwhile."""
        results: list[Inference] = []
        for batch in _batches(_listed(documents)):
            path = _path("models", results[0]["model_id"] if results else model, "infer", "batch")
            results += self._send("POST", path, {"documents": batch, **options}, repeatable=True)["results"]
        return results

    def evaluate(self, model: Named, documents: Iterable[Document]) -> Json:
        body = {"documents": _listed(documents)}
        return cast(Json, self._send("POST", _path("models", model, "evaluate"), body, repeatable=True))

    def topics(self, model: Named, top_n: int = 10, relevance: float = 1) -> list[Topic]:
        return list(self.get(_path("models", model, "topics"), top_n=top_n, relevance=relevance, limit=10_000)["items"])

    def documents(self, model: Named, **filters: Any) -> Iterator[DocumentTopics]:
        return self.pages(_path("models", self.model(model), "documents"), **filters)

    def metrics(self, model: Named) -> Json:
        return cast(Json, self.get(_path("models", model, "metrics")))

    # Editorial work

    def edit_topic(self, model: Named, topic_id: int, **change: Any) -> Topic:
        path = _path("models", model, "topics", str(topic_id))
        return cast(Topic, self._send("PATCH", path, change, repeatable=True))

    def changes(self, model: Named) -> Json:
        return cast(Json, self.get(_path("models", model, "changes")))

    def set_alias(self, name: str, model: Named, force: bool = False) -> Json:
        body = {"model_id": _id(model), "force": force}
        return cast(Json, self._send("PUT", _path("aliases", name), body, repeatable=True))

    def similar(self, model: Named, **query: Any) -> Json:
        """Give one of `text`, `document_id` and `document_ids`."""
        return cast(Json, self._send("POST", _path("models", model, "similar"), _filters(query), repeatable=True))

    def trends(self, model: Named, **query: Any) -> Json:
        return cast(Json, self.get(_path("models", model, "trends"), **query))

    def emerging(self, model: Named, **filters: Any) -> list[Json]:
        return list(self.pages(_path("models", model, "emerging"), **filters))

    def _send(self, method: str, path: str, body: Json, repeatable: bool, headers: Mapping[str, str] = {}) -> Any:
        return self._transport.json(
            method, path, repeatable=repeatable, content=_encoded(body), headers={**_JSON, **headers}
        )

    def _send_file(self, path: str, file: FilePath, fields: Mapping[str, object]) -> Any:
        name = Path(file).name.encode(errors="replace").decode()
        with Path(file).open("rb") as content:
            return self._transport.json("POST", path, repeatable=False, data=fields, files={"file": (name, content)})


def _id(named: Named) -> str:
    return named if isinstance(named, str) else named["id"]


def _path(*parts: Named) -> str:
    """Dots are escaped too, or a document called `..` would name its corpus."""
    if not all(map(_id, parts)):
        raise ValueError("An id cannot be empty.")
    return "".join("/" + quote(_id(part), safe="").replace(".", "%2E") for part in parts)


def _filters(query: Json) -> Json:
    given = {name.removesuffix("_"): value for name, value in query.items() if value is not None and name != "metadata"}
    return given | {f"metadata.{key}": value for key, value in (query.get("metadata") or {}).items()}


def _listed(documents: Iterable[Document]) -> list[Document]:
    if isinstance(documents, str | Mapping):
        raise TypeError("Give a list of documents, even for one.")
    return list(documents)


def _plain(value: Any) -> Any:
    """Dates, and NumPy's arrays and numbers."""
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping | range):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _encoded(body: object) -> bytes:
    return json.dumps(body, default=_plain, separators=(",", ":")).encode()


def _batches(documents: list[Document]) -> Iterator[list[Document]]:
    start = size = 0
    for end, document in enumerate(documents, start=1):
        size += len(document) if isinstance(document, str) else len(_encoded(document))
        if size >= _BATCH_BYTES or end - start == _BATCH_DOCUMENTS or end == len(documents):
            yield documents[start:end]
            start, size = end, 0
