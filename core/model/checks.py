"""Checking a model's files. Kernels check no bounds, so those from outside pass here first."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from typing import Any

import numpy as np
import orjson
from pydantic import ValidationError
from scipy.sparse import csr_array, load_npz

from core.errors import InputError
from core.metrics.report import Metrics
from core.model.capacity import check_memory
from core.model.files import (
    DOCUMENT_IDS,
    MANIFEST,
    METRICS,
    STRINGS,
    TOKENIZER,
    TOKENIZERS,
    VOCABULARY,
    Read,
    array_shapes,
    derived_phi,
    read_manifest,
    unpacked,
)
from core.model.manifest import FORMAT_VERSION, Manifest
from core.shapes import TOPIC_WORD_COUNTS, Shape
from core.topics import WORD_WEIGHTS

DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, ZstdError, EOFError, OSError, RuntimeError, ValueError)
"""`zipfile` passes on each decompressor's own error."""
_UNREADABLE = (*DAMAGED_ZIP, TypeError, LookupError, AttributeError, OverflowError, MemoryError)


def check_files(read: Read, memory_limit: int) -> Manifest:
    with blaming(MANIFEST):
        version = orjson.loads(read(MANIFEST))["format_version"]
        _require(version == FORMAT_VERSION, f"this release reads format {FORMAT_VERSION}; import it into a newer one")
        manifest = read_manifest(read)
        _check_manifest(manifest)
    config, size = manifest.config, manifest.vocabulary_size
    check_memory(config.build(), config.read_as, manifest.sizes(0), 0, memory_limit)
    with blaming(VOCABULARY):
        vocabulary = STRINGS.validate_json(read(VOCABULARY))
        _require(size == len(vocabulary) == len(set(vocabulary)), f"it must list {size:,} different words")
    with blaming(TOKENIZER):
        TOKENIZERS.validate_json(read(TOKENIZER))
    with blaming(METRICS):
        described = [topic.id for topic in Metrics.model_validate_json(read(METRICS)).per_topic]
        _require(described == manifest.topic_ids, "it describes other topics")
    with blaming(DOCUMENT_IDS):
        sizes = manifest.sizes(len(STRINGS.validate_json(read(DOCUMENT_IDS))))
    for name, shape in array_shapes(manifest).items():
        with blaming(name):
            values = _checked_values(name, read(name), tuple(sizes[axis] for axis in shape.axes), shape, memory_limit)
            if shape is TOPIC_WORD_COUNTS and manifest.priors:
                total = values.sum(dtype=np.float64)
                _require(abs(total / max(1, manifest.num_tokens) - 1) < 1e-3, "it counts other tokens")
    with blaming(WORD_WEIGHTS):
        if (phi := derived_phi(read)) is not None:
            given = unpacked(WORD_WEIGHTS, read(WORD_WEIGHTS))
            _require(
                given.shape == phi.shape and np.allclose(given, phi, 1e-5, 0), "it does not follow from the counts"
            )
    return manifest


def _check_manifest(manifest: Manifest) -> None:
    config, ids, features = manifest.config, manifest.topic_ids, manifest.config.read_as
    _require(config.num_topics == len(ids) == len(set(ids)), "each topic needs one id of its own")
    alphas = len(manifest.priors.alpha) if manifest.priors else 0
    _require(alphas == len(ids) * config.build().predicts_words, "LDA, and no other, needs one α for each topic")
    _require(len(manifest.topic_labels) == len(manifest.junk) == len(ids), "each topic needs a label and a flag")
    _require(all(position < len(ids) for position in manifest.named), "`named` is out of range")
    changes = manifest.changes
    _require(not changes or len(changes.ended) == len(changes.ended_labels), "each ended topic needs a label")
    _require(manifest.typical_fits == sorted(manifest.typical_fits), "`typical_fits` must ascend")
    _require(manifest.vocabulary_size > 0 or config.takes_vectors, "it has no words")
    _require(bool(features and features.needs_vectors) == (manifest.vector_size > 0), "`vector_size` is wrong")
    if features:
        unreduced = manifest.vector_size or (manifest.vocabulary_size if features.kind == "tfidf" else 0)
        fits = bool(features.dimensions) or manifest.dimensions == unreduced
        _require(manifest.dimensions > 0 and fits, "`dimensions` is wrong")


def _checked_values(name: str, data: bytes, sizes: tuple[int, ...], shape: Shape, memory_limit: int) -> Any:
    if name.endswith(".npz"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _require(sum(member.file_size for member in archive.infolist()) <= memory_limit, "it unpacks to too much")
        matrix = load_npz(io.BytesIO(data))
        _require(matrix.format == "csr" and matrix.shape == sizes, f"it must be a CSR matrix of shape {sizes}")
        counts = csr_array(matrix)
        # SciPy's own check skips the row starts of a matrix with no entries.
        _require(bool((np.diff(counts.indptr) >= 0).all()), "its rows are out of order")
        counts.check_format(full_check=True)
        values = counts.data
        _require(values.dtype in (np.int32, np.int64, np.float32, np.float64), "it must hold numbers")
    else:
        values = unpacked(name, data)
        _require(
            values.shape == sizes and values.dtype in (np.float32, np.float64), f"it must be floats of shape {sizes}"
        )
    _require(bool(((values >= shape.least) & (values <= shape.most)).all()), "its values are out of range")
    return values


def _require(holds: bool, reason: str) -> None:
    if not holds:
        raise ValueError(reason)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        reason = str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            reason = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
        raise InputError("invalid_export", f"{name} is not valid: {reason}. Export the model again.") from error
