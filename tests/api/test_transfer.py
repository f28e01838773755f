import io
import json
import zipfile

import numpy as np
import pytest
from scipy.sparse import load_npz

from tests.api.servers import problem
from tests.api.test_models import ARTICLE
from tests.core.test_dirt import FOOTER
from tests.files.making import as_zip
from tests.samples import BRIEFS


def exported(api, model):
    with zipfile.ZipFile(io.BytesIO(api.get(f"{model}/export").content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def imported(api, files, pack=as_zip):
    return api.post("/models/import", files={"file": ("model.zip", pack(files))})


def dense(files, name):
    return load_npz(io.BytesIO(files[name])).toarray().astype(float)


def test_phi_and_theta_follow_from_the_exported_counts(api, model):
    files, items = exported(api, model), api.read(f"{model}/documents", limit=1_000)["items"]
    priors, vocabulary = json.loads(files["manifest.json"])["priors"], json.loads(files["vocabulary.json"])
    n_kv, n_dk = dense(files, "topic_word_average.npz"), dense(files, "doc_topic_average.npz")
    phi = (n_kv + priors["beta"]) / (n_kv.sum(axis=1, keepdims=True) + len(vocabulary) * priors["beta"])
    theta = (n_dk + priors["alpha"]) / (n_dk.sum(axis=1, keepdims=True) + sum(priors["alpha"]))
    np.testing.assert_allclose(np.load(io.BytesIO(files["topic_word.npy"])), phi, rtol=1e-12)
    np.testing.assert_allclose([item["theta"] for item in items], theta, rtol=1e-6)
    assert json.loads(files["document_ids.json"]) == [item["id"] for item in items]
    for row, topic in enumerate(api.read(f"{model}/topics")["items"]):
        assert [word["weight"] for word in topic["words"]] == pytest.approx(np.sort(phi[row])[:-11:-1], rel=1e-6)
        assert topic["words"][0]["word"] == vocabulary[phi[row].argmax()]

    last_words, last_documents = dense(files, "topic_word_counts.npz"), dense(files, "doc_topic_counts.npz")
    assert last_words.sum() == api.read(model)["num_tokens"]
    np.testing.assert_array_equal(last_words.sum(axis=1), last_documents.sum(axis=0))


def test_an_imported_model_gives_the_same_answers_without_a_corpus(api):
    documents = [brief | {"text": f"{brief['text']} {FOOTER}"} for brief in BRIEFS]
    model = api.train(documents, text={"stop_words": ["homes"], "keep_words": ["the storm"]}, seed=3)
    files, text = exported(api, model), f"{ARTICLE} {FOOTER}"
    copy = imported(api, {f"folder/{name}": content for name, content in files.items()}).headers["Location"]
    assert api.infer(copy, text) | {"model_id": None} == api.infer(model, text) | {"model_id": None}
    for view in ("topics", "metrics"):
        assert api.read(f"{copy}/{view}") == api.read(f"{model}/{view}")
    assert exported(api, copy) == files
    assert (api.read(copy)["corpus_id"], api.read(f"{copy}/topics/0")["documents"]) == (None, [])
    problem(api.get(f"{copy}/documents"), 409, "no_corpus")
    for passage in (BRIEFS[0]["title"], BRIEFS[0]["text"][:30], "gazette newsletter"):
        assert passage.lower().encode() not in b"".join(files.values()).lower()


def test_a_deleted_document_leaves_the_export(api):
    corpus = api.corpus(BRIEFS)
    model = api.train(corpus)
    before = exported(api, model)
    api.delete(f"{corpus}/documents/brief-001")
    after = exported(api, model)
    assert b"brief-001" not in b"".join(after.values())
    np.testing.assert_array_equal(dense(after, "doc_topic_counts.npz"), dense(before, "doc_topic_counts.npz")[1:])
    assert imported(api, after).status_code == 201


def in_json(change):
    return lambda content: json.dumps(change(json.loads(content)))


def in_arrays(**changes):
    def damage(content):
        arrays, buffer = dict(np.load(io.BytesIO(content))), io.BytesIO()
        np.savez(buffer, **arrays | {name: change(arrays[name]) for name, change in changes.items()})
        return buffer.getvalue()

    return damage


def as_npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return lambda _: buffer.getvalue()


NO_ENTRIES = {"data": lambda old: old[:0], "indices": lambda old: old[:0]}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("manifest.json", lambda _: b"[]"),
        ("manifest.json", in_json(lambda old: old | {"format_version": 2})),
        ("manifest.json", in_json(lambda old: old | {"topic_ids": [0] * 6})),
        ("manifest.json", in_json(lambda old: old | {"priors": {"alpha": [1], "beta": 1}})),
        ("manifest.json", in_json(lambda old: old | {"priors": {"alpha": [1] * 6, "beta": -1}})),
        ("vocabulary.json", in_json(lambda old: [*old, "extra"])),
        ("vocabulary.json", in_json(lambda old: [old[1], *old[1:]])),
        ("tokenizer.json", in_json(lambda old: old | {"lexicon": {"stop_lists": {}}})),
        ("tokenizer.json", in_json(lambda old: old | {"phrases": [["", "x"]]})),
        ("tokenizer.json", in_json(lambda old: old | {"boilerplate": [2**70]})),
        ("metrics.json", in_json(lambda old: old | {"per_topic": []})),
        ("metrics.json", in_json(lambda old: old | {"diversity": float("nan")})),
        ("topic_word_average.npz", in_arrays(indices=lambda old: old + 10**6)),
        ("topic_word_average.npz", in_arrays(indices=lambda old: -old)),
        ("topic_word_average.npz", in_arrays(data=lambda old: old * np.nan)),
        ("topic_word_average.npz", in_arrays(data=lambda old: old * 0)),
        ("topic_word_average.npz", in_arrays(data=lambda old: old.astype(object))),
        ("topic_word_average.npz", in_arrays(indptr=lambda _: np.array([0, 10**9, 0, 0, 0, 0, 0]), **NO_ENTRIES)),
        ("topic_word_counts.npz", lambda old: old[:200]),
        ("doc_topic_counts.npz", in_arrays(shape=lambda old: old + np.array([0, 1]))),
        ("topic_word.npy", as_npy(np.ones((6, 3)))),
        ("topic_word.npy", as_npy(np.array([{}]))),
        ("topic_word.npy", None),
    ],
)
def test_a_damaged_export_is_named_and_stores_nothing(api, model, row_counts, name, damage):
    files, before = exported(api, model), row_counts()
    content = files.pop(name)
    assert name in problem(imported(api, files | ({name: damage(content)} if damage else {})), 422, "invalid_export")
    assert row_counts() == before


@pytest.mark.parametrize("method", ["STORED", "DEFLATED", "BZIP2", "LZMA", "ZSTANDARD"])
def test_a_zip_is_read_however_it_is_compressed_and_refused_when_damaged(api, model, method):
    def whole(files):
        return as_zip(files, getattr(zipfile, f"ZIP_{method}"))

    def damaged(files):
        data, start = whole(files), 30 + len(next(iter(files))) + 4  # Just into the first member's data.
        return data[:start] + b"\xff" * 16 + data[start + 16 :]

    files, name = exported(api, model), "topic_word_counts.npz"
    assert exported(api, imported(api, files, whole).headers["Location"]) == files
    problem(imported(api, files, damaged), 422, "invalid_export")
    with zipfile.ZipFile(io.BytesIO(files[name])) as inner:
        arrays = {member: inner.read(member) for member in inner.namelist()}
    assert name in problem(imported(api, files | {name: damaged(arrays)}), 422, "invalid_export")


def test_what_is_not_a_zip_is_refused(api):
    problem(api.post("/models/import", files={"file": ("model.zip", b"hello")}), 422, "invalid_export")
