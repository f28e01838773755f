"""A model as named files of JSON and arrays: the one form in which it is stored and exported.

Kernels check no bounds, so files from outside pass `check_files` before anything else reads them.
"""

import io
import zipfile
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError
from scipy.sparse import csr_array, load_npz, save_npz

from core.arrays import Floats
from core.capacity import check_memory
from core.errors import InputError
from core.lda.counts import smoothed
from core.lda.model import Lda
from core.manifest import FORMAT_VERSION, Manifest
from core.metrics.report import Metrics
from core.model import Model
from core.text.pipeline import Pipeline, Tokenizer
from core.training import Trained

MANIFEST, VOCABULARY, TOKENIZER = "manifest.json", "vocabulary.json", "tokenizer.json"
METRICS, DOCUMENT_IDS = "metrics.json", "document_ids.json"
TOPIC_WORD_COUNTS, TOPIC_WORD_AVERAGE = "topic_word_counts.npz", "topic_word_average.npz"
DOC_TOPIC_COUNTS, DOC_TOPIC_AVERAGE = "doc_topic_counts.npz", "doc_topic_average.npz"
PHI = "topic_word.npy"
"""Exported for other programs, and never stored: it follows from the counts."""
FOR_INFERENCE = (MANIFEST, VOCABULARY, TOKENIZER, TOPIC_WORD_AVERAGE)
STORED = (*FOR_INFERENCE, METRICS, DOCUMENT_IDS, TOPIC_WORD_COUNTS, DOC_TOPIC_COUNTS, DOC_TOPIC_AVERAGE)

Files = Mapping[str, bytes]
_STRINGS, _TOKENIZER = TypeAdapter(list[str]), TypeAdapter(Tokenizer)


def write_files(trained: Trained, document_ids: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    model = trained.model
    yield MANIFEST, model.manifest.model_dump_json().encode()
    yield VOCABULARY, orjson.dumps(model.pipeline.vocabulary)
    yield TOKENIZER, _TOKENIZER.dump_json(model.pipeline.tokenizer)
    yield METRICS, trained.metrics.model_dump_json().encode()
    yield DOCUMENT_IDS, orjson.dumps(document_ids)
    yield TOPIC_WORD_COUNTS, _packed(trained.last.topic_word)
    yield TOPIC_WORD_AVERAGE, _packed(trained.average.topic_word)
    yield DOC_TOPIC_COUNTS, _packed(trained.last.doc_topic)
    yield DOC_TOPIC_AVERAGE, _packed(trained.average.doc_topic)


def read_model(files: Files) -> Model:
    manifest = Manifest.model_validate_json(files[MANIFEST])
    pipeline = Pipeline(_TOKENIZER.validate_json(files[TOKENIZER]), _STRINGS.validate_json(files[VOCABULARY]))
    priors = manifest.priors
    lda = Lda(_unpacked(files[TOPIC_WORD_AVERAGE]), np.array(priors.alpha), priors.beta, manifest.config.seed)
    return Model(manifest, pipeline, lda)


def read_phi(files: Files) -> Floats:
    return smoothed(_unpacked(files[TOPIC_WORD_AVERAGE]), Manifest.model_validate_json(files[MANIFEST]).priors.beta)


def only_documents(files: Files, kept: Container[str]) -> Files:
    """The files without the ids and rows of the other documents."""
    ids = orjson.loads(files[DOCUMENT_IDS])
    rows = np.array([row for row, document_id in enumerate(ids) if document_id in kept], np.int64)
    if len(rows) == len(ids):
        return files
    matrices = {name: _packed(_unpacked(files[name])[rows]) for name in (DOC_TOPIC_COUNTS, DOC_TOPIC_AVERAGE)}
    return {**files, **matrices, DOCUMENT_IDS: orjson.dumps([ids[row] for row in rows])}


def check_files(files: Files, memory_limit: int) -> Manifest:
    with _blaming(MANIFEST):
        version = orjson.loads(files[MANIFEST])["format_version"]
        _require(version == FORMAT_VERSION, f"this release reads format {FORMAT_VERSION}; import it into a newer one")
        manifest = Manifest.model_validate_json(files[MANIFEST])
        num_topics, size = manifest.config.num_topics, manifest.vocabulary_size
        lengths = {len(manifest.topic_ids), len(set(manifest.topic_ids)), len(manifest.priors.alpha)}
        _require(lengths == {num_topics}, "each topic needs one id of its own, and one α")
        _require(manifest.typical_fits == sorted(manifest.typical_fits), "`typical_fits` must ascend")
    check_memory(num_topics, size, 0, 0, memory_limit)
    with _blaming(VOCABULARY):
        vocabulary = _STRINGS.validate_json(files[VOCABULARY])
        _require(0 < size == len(vocabulary) == len(set(vocabulary)), f"it must list {size:,} different words")
    with _blaming(TOKENIZER):
        _TOKENIZER.validate_json(files[TOKENIZER])
    with _blaming(METRICS):
        described = [topic.id for topic in Metrics.model_validate_json(files[METRICS]).per_topic]
        _require(described == manifest.topic_ids, "it describes other topics")
    with _blaming(DOCUMENT_IDS):
        num_documents = len(_STRINGS.validate_json(files[DOCUMENT_IDS]))
    for name in (TOPIC_WORD_COUNTS, TOPIC_WORD_AVERAGE, DOC_TOPIC_COUNTS, DOC_TOPIC_AVERAGE):
        with _blaming(name):
            by_topic = name in (TOPIC_WORD_COUNTS, TOPIC_WORD_AVERAGE)
            shape = (num_topics, size) if by_topic else (num_documents, num_topics)
            total = _checked_total(files[name], shape, memory_limit)
            _require(not by_topic or total > 0.5, "it is empty")
            _require(not by_topic or abs(total / max(1, manifest.num_tokens) - 1) < 1e-3, "it counts other tokens")
    with _blaming(PHI):
        given, phi = np.load(io.BytesIO(files[PHI]), allow_pickle=False), read_phi(files)
        _require(given.shape == phi.shape and np.allclose(given, phi, 1e-5, 0), "it does not follow from the counts")
    return manifest


def _checked_total(data: bytes, shape: tuple[int, int], memory_limit: int) -> float:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _require(sum(member.file_size for member in archive.infolist()) <= memory_limit, "it unpacks to too much")
    matrix = load_npz(io.BytesIO(data))
    _require(matrix.format == "csr" and matrix.shape == shape, f"it must be a CSR matrix of shape {shape}")
    counts = csr_array(matrix)
    # SciPy's own check skips the row starts of a matrix with no entries.
    _require(bool((np.diff(counts.indptr) >= 0).all()), "its rows are out of order")
    counts.check_format(full_check=True)
    _require(counts.dtype.kind in "iuf" and bool(((counts.data >= 0) & (counts.data < 2**31)).all()), "bad counts")
    return float(counts.data.sum(dtype=np.float64))


def _require(holds: bool, reason: str) -> None:
    if not holds:
        raise ValueError(reason)


_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, EOFError, OSError, OverflowError, MemoryError)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (*_UNREADABLE, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        reason = str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            reason = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
        raise InputError("invalid_export", f"{name} is not valid: {reason}. Export the model again.") from error


def _packed(matrix: csr_array) -> bytes:
    buffer = io.BytesIO()
    save_npz(buffer, matrix, compressed=False)
    return buffer.getvalue()


def _unpacked(data: bytes) -> csr_array:
    return csr_array(load_npz(io.BytesIO(data)))
