"""Callers that keep working through faults, and note all that the service acknowledges."""

import random
import threading
import time
from collections import Counter
from itertools import count

import httpx

from tests.samples import BRIEFS

SEEDS = range(3)
ENDED = ("ready", "failed", "cancelled")


def training(corpus_id, seed):
    return {"corpus_id": corpus_id, "num_topics": 6, "seed": seed, "params": {"iterations": 3_000}}


class Newsroom:
    def __init__(self, ports, seed):
        self._clients = [
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) for port in ports
        ]
        self._seed, self._turns, self.stopping = seed, count(), threading.Event()
        self.statuses = Counter()
        self.fixed, self.growing = (self.call("POST", "/corpora", {"documents": BRIEFS}, 201)["id"] for _ in range(2))
        self.calm = {seed: self._train(self.fixed, seed, f"calm-{seed}")["id"] for seed in SEEDS}
        self.follower = self._train(self.growing, 0, "follower")["id"]
        self.documents = {brief["id"]: brief["text"] for brief in BRIEFS}
        self.label = None
        self.endings = {}
        """Each model as it was first seen to have ended."""

    def call(self, method, path, body=None, *allowed, key=None):
        """It asks again while the service is away, as a careful client would."""
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                client = self._clients[next(self._turns) % 2]
                reply = client.request(method, path, json=body, headers={"Idempotency-Key": key} if key else None)
            except httpx.TransportError:
                self.statuses["no reply"] += 1
            else:
                self.statuses[reply.status_code] += 1
                if reply.status_code != 503:
                    assert reply.status_code in (allowed or (200,)), (method, path, reply.text)
                    return reply.json() if reply.content else None
            time.sleep(0.1)
        raise AssertionError(f"{method} {path} was never answered")

    def train_models(self):
        for number in self._until_stopped():
            model = self._train(self.fixed, number % len(SEEDS), f"train-{number}")
            self.endings[model["id"]] = model

    def edit_the_corpus(self):
        chance, path = random.Random(self._seed), f"/corpora/{self.growing}/documents"
        for number in self._until_stopped():
            ids = [f"story-{chance.randrange(number + 1)}-{at}" for at in range(chance.choice([1, 5, 30]))]
            sent = {name: f"{chance.choice(BRIEFS)['text']} {number}" for name in ids}
            self.call("POST", path, {"documents": [{"id": name, "text": text} for name, text in sent.items()]})
            self.documents |= sent
            # A repeat of a deletion that was made, but never answered, is a 404.
            self.call("DELETE", f"{path}/{(gone := chance.choice(ids))}", None, 204, 404)
            del self.documents[gone]
            self.call("PATCH", f"/models/{self.follower}/topics/0", {"label": f"Desk {number}"})
            self.label = f"Desk {number}"
            time.sleep(0.3)

    def race_endings(self, pool):
        """Cancel and delete, against training and inference."""
        chance = random.Random(self._seed + 1)
        for number in self._until_stopped():
            request = {"documents": BRIEFS[:60], "num_topics": 3, "params": {"iterations": chance.choice([20, 2_000])}}
            path = "/models/" + self.call("POST", "/models", request, 202, key=f"race-{number}")["id"]
            time.sleep(chance.uniform(0, 0.6))
            rivals = [("POST", f"{path}/cancel", None, 200, 404, 409)] * chance.randrange(2)
            rivals += [("POST", f"{path}/infer", {"text": "storm and flood"}, 200, 404, 409)] * 2
            rivals.insert(chance.randrange(3), ("DELETE", f"{path}?corpus=true", None, 204, 404))
            list(pool.map(lambda rival: self.call(*rival), rivals))

    def _train(self, corpus_id, seed, key):
        model = self.call("POST", "/models", training(corpus_id, seed), 202, key=key)
        while model["status"] not in ENDED:
            model = self.call("GET", f"/models/{model['id']}?wait=5")
        return model

    def _until_stopped(self):
        for number in count():
            if self.stopping.is_set():
                return
            yield number
