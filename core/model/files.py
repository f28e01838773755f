"""A model as named files of JSON and arrays: the one form in which it is stored and exported."""

import io
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from pydantic import TypeAdapter
from scipy.sparse import csr_array, load_npz, save_npz

from core.compute.arrays import Floats
from core.features.space import FeatureSpace, feature_shapes
from core.fitting.algorithm import Arrays, Fitted
from core.metrics.report import Metrics
from core.model.inference import Model
from core.model.manifest import Manifest
from core.shapes import Shape
from core.text.pipeline import Pipeline, Tokenizer
from core.topics import WORD_WEIGHTS

MANIFEST, VOCABULARY, TOKENIZER = "manifest.json", "vocabulary.json", "tokenizer.json"
METRICS, DOCUMENT_IDS = "metrics.json", "document_ids.json"
STRINGS, TOKENIZERS = TypeAdapter(list[str]), TypeAdapter(Tokenizer)

type Read = Callable[[str], bytes]
"""A file's content, by name."""


def array_shapes(manifest: Manifest) -> dict[str, Shape]:
    return manifest.config.build().shapes() | feature_shapes(manifest.config.read_as)


def stored_names(manifest: Manifest) -> list[str]:
    return [MANIFEST, VOCABULARY, TOKENIZER, METRICS, DOCUMENT_IDS, *array_shapes(manifest)]


def write_files(
    model: Model, arrays: Arrays, metrics: Metrics, document_ids: Sequence[str]
) -> Iterator[tuple[str, bytes]]:
    yield MANIFEST, model.manifest.model_dump_json().encode()
    yield VOCABULARY, orjson.dumps(model.pipeline.vocabulary)
    yield TOKENIZER, TOKENIZERS.dump_json(model.pipeline.tokenizer)
    yield METRICS, metrics.model_dump_json().encode()
    yield DOCUMENT_IDS, orjson.dumps(document_ids)
    for name in array_shapes(model.manifest):
        yield name, packed(arrays[name])


def read_manifest(read: Read) -> Manifest:
    return Manifest.model_validate_json(read(MANIFEST))


def read_model(read: Read) -> Model:
    """It reads only the files that inference needs."""
    pipeline = Pipeline(TOKENIZERS.validate_json(read(TOKENIZER)), STRINGS.validate_json(read(VOCABULARY)))
    manifest = read_manifest(read)
    arrays = _LazyArrays(read)
    config = manifest.config
    space = FeatureSpace(config.read_as, {name: arrays[name] for name in feature_shapes(config.read_as)})
    return Model(manifest, pipeline, space, *config.build().load(Fitted(arrays, manifest.priors, config.seed)))


def derived_phi(read: Read) -> Floats | None:
    """`WORD_WEIGHTS`, where they follow from other arrays. They are exported for other programs, but not stored."""
    manifest = read_manifest(read)
    if WORD_WEIGHTS in array_shapes(manifest):
        return None
    return manifest.config.build().word_weights(Fitted(_LazyArrays(read), manifest.priors, manifest.config.seed))


def only_documents(files: Mapping[str, bytes], kept: Container[str]) -> Mapping[str, bytes]:
    """The files without the ids and rows of the other documents."""
    ids = orjson.loads(files[DOCUMENT_IDS])
    rows = np.array([row for row, document_id in enumerate(ids) if document_id in kept], np.int64)
    if len(rows) == len(ids):
        return files
    names = [
        name for name, shape in array_shapes(read_manifest(files.__getitem__)).items() if "documents" in shape.axes
    ]
    matrices = {name: packed(unpacked(name, files[name])[rows]) for name in names}
    return {**files, **matrices, DOCUMENT_IDS: orjson.dumps([ids[row] for row in rows])}


def packed(array: Floats | csr_array) -> bytes:
    buffer = io.BytesIO()
    if isinstance(array, csr_array):
        save_npz(buffer, array, compressed=False)
    else:
        np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getvalue()


def unpacked(name: str, data: bytes) -> Any:
    if name.endswith(".npz"):
        return csr_array(load_npz(io.BytesIO(data)))
    return np.load(io.BytesIO(data), allow_pickle=False)


class _LazyArrays(dict[str, Any]):
    def __init__(self, read: Read) -> None:
        self._read = read

    def __missing__(self, name: str) -> Any:
        return unpacked(name, self._read(name))
