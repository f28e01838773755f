"""Record what this release stores, for every later one to open.

    python -m tests.stored.record FOLDER EMPTY_DATABASE_URL

Run it once for SQLite and once for PostgreSQL, into a new folder, whenever the tables or the model format change.
"""

import gzip
import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

from core.registry import ALGORITHMS
from tests.api.servers import Server
from tests.samples import BRIEFS
from tests.stored.backups import back_up

PROBE = {"text": f"{BRIEFS[1]['text']} {BRIEFS[70]['title']}", "assignments": True}


def fill(api):
    """Some of everything that can be stored. Returns each algorithm's model."""
    corpus = api.corpus(BRIEFS[::3])
    models = {name: api.train(corpus, algorithm=name, name=name) for name in ALGORITHMS}
    api.patch(f"{models['lda']}/topics/0", json={"label": "Renamed", "hidden_words": ["week"]}).raise_for_status()
    api.patch(f"{models['lda']}/topics/2", json={"merged_into": 1}).raise_for_status()
    api.delete(f"{corpus}/documents/{BRIEFS[3]['id']}").raise_for_status()
    added = [
        BRIEFS[4],
        BRIEFS[0] | {"title": "Corrected"},
        {"id": "given", "tokens": ["storm", "flood"], "vector": [1.5]},
    ]
    for model in models.values():
        api.add_and_wait(corpus, model, added)
    api.put("/aliases/live", json={"model_id": api.retrain(models["lda"]).rpartition("/")[2]}).raise_for_status()
    return models


def everything_in(api):
    paths = ["/corpora", "/models", "/aliases", "/models/live/changes"]
    paths += [f"/corpora/{corpus['id']}/documents" for corpus in api.read("/corpora")["items"]]
    for model in api.read("/models")["items"]:
        paths += [f"/models/{model['id']}/{view}" for view in ("topics", "documents", "metrics", "selection")]
    return {path: api.read(path) for path in paths}


def essence_of(api, model):
    """What a later release must keep exactly, and θ, which it must keep within sampling noise."""
    answer, topics = api.send_json(f"{model}/infer", PROBE), api.read(f"{model}/topics")["items"]
    with zipfile.ZipFile(io.BytesIO(api.get(f"{model}/export").content)) as archive:
        phi = np.load(io.BytesIO(archive.read("topic_word.npy")))
    exact = {
        "phi": xxh3_64_hexdigest(phi.astype(np.float32).tobytes()),
        "topic_ids": answer["topic_ids"],
        "labels": [topic["label"] for topic in topics],
        "tokens": [each["word"] for each in answer["assignments"]],
    }
    return {"exact": exact, "theta": answer["theta"] or answer["scores"]}


def record(folder, url):
    backend, server = url.partition(":")[0], Server(url)
    try:
        models = fill(server.api)
        essences = {name: essence_of(server.api, model) for name, model in models.items()}
        answers = {"models": models, "essences": essences, "views": everything_in(server.api)}
        (folder / f"{backend}.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))
        back_up(url, backup := folder / f"{backend}.backup")
        backup.with_suffix(".backup.gz").write_bytes(gzip.compress(backup.read_bytes()))
        backup.unlink()
        for name, model in models.items() if backend == "sqlite" else ():
            (folder / f"{name}.zip").write_bytes(server.api.get(f"{model}/export").content)
    finally:
        server.stop()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    record(Path(sys.argv[1]), sys.argv[2])
