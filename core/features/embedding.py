"""Sentence embeddings from a BERT-like model in ONNX form: the mean of its last layer, at unit length."""

import mmap
import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from xxhash import xxh3_64

from core.compute.arrays import Floats
from core.compute.parallel import Threads
from core.compute.points import unit_rows
from core.errors import InputError
from core.text.terms import Document

MOST_PIECES = 256
"""What all-MiniLM-L6-v2 was made to read: about 200 words. The rest of a document is left out."""
_MOST_CHARACTERS = 100 * MOST_PIECES
_WORD = re.compile(r"[^\W\d\u3040-\u9fff]{4,}|[\u3040-\u9fff]")
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


def check_installed() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise InputError(
            "missing_extra",
            'Embeddings need an extra. In a clone of Topicdesk, run `pip install ".[embeddings]"` on Python 3.14,'
            " then restart the service and its workers. Or choose another `features.kind`.",
        )


class Embedder:
    def __init__(self, source: str) -> None:
        """`source` is a folder, or the name of a model on the Hugging Face hub."""
        check_installed()
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Our own threads take a document each.
        try:
            network, tokenizer = _find_files(source)
            cutter = Tokenizer.from_file(str(tokenizer))
            cutter.padding = None
            cutter.truncation = Truncation(MOST_PIECES)
            self._tokenizer = cutter.compile()
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
            self.size = len(self._embed("a"))
        except Exception as error:  # These libraries share no narrower class.
            raise InputError(
                "embedder_unavailable",
                f"The embedding model could not be loaded ({type(error).__name__}). Have the operator set"
                f" TOPICDESK_EMBEDDING_MODEL to a model on the hub, or a folder, with {_NETWORKS[0]} and {_TOKENIZER}.",
            ) from error
        self.fingerprint = _fingerprint([network, tokenizer])

    def __call__(self, documents: Sequence[Document], threads: Threads) -> Floats:
        """One at a time, since padding to a batch's longest would change a document's rounding."""
        texts = [document if isinstance(document, str) else " ".join(document) for document in documents]
        return unit_rows(np.array(threads.map(self._embed, texts), np.float32).reshape(len(texts), self.size))

    def _embed(self, text: str) -> Floats:
        """NaN if the embedder knows none of its words whole."""
        ids = np.array([self._tokenizer.encode(text := text[:_MOST_CHARACTERS]).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (pieces,) = self._session.run(None, {each.name: feed[each.name] for each in self._session.get_inputs()})[0]
        mean: Floats = pieces.mean(axis=0)
        known = {piece.lstrip("▁Ġ").lower() for piece in self._tokenizer.decode_tokens(ids[0].tolist())}
        return np.full_like(mean, np.nan) if known.isdisjoint(_WORD.findall(text.lower())) else mean


def _find_files(source: str) -> tuple[Path, Path]:
    if (folder := Path(source).expanduser()).is_dir():
        return next(folder / name for name in _NETWORKS if (folder / name).exists()), folder / _TOKENIZER
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(name: str) -> Path:
        # A copy already here comes first: a newer one would not match the models that were trained with it.
        cached = try_to_load_from_cache(source, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(source, name))

    return fetch(_NETWORKS[0]), fetch(_TOKENIZER)


def _fingerprint(paths: Sequence[Path]) -> str:
    digest = xxh3_64()
    for path in paths:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            digest.update(content)
    return digest.hexdigest()
