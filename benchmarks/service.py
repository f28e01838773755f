"""A real service on a fresh database, and a thin client that adds little time of its own."""

import http.client
import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
import psutil

from benchmarks.data import THREADS, Article
from core.model.files import read_model
from core.model.inference import Model

_IDLE_SECONDS = 30


class Running:
    def __init__(self, process: subprocess.Popen[str], port: int) -> None:
        self.process = psutil.Process(process.pid)
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._last_used = time.monotonic()

    def wait_until_idle(self) -> None:
        """After a start, the service loads the kernels of the rarer algorithms."""
        processes = [self.process, *self.process.children()]
        while max(process.cpu_percent(0.15) for process in processes) > 15:
            pass

    def fetch(self, path: str, body: object = None) -> bytes:
        if time.monotonic() - self._last_used > _IDLE_SECONDS:  # The service closes a connection that stands idle.
            self._connection.close()
        self._last_used = time.monotonic()
        method, content = ("GET", None) if body is None else ("POST", orjson.dumps(body))
        self._connection.request(method, path, content, {"Content-Type": "application/json"})
        reply = self._connection.getresponse()
        if reply.status >= 300:
            raise RuntimeError(reply.read())
        return reply.read()

    def call(self, path: str, body: object = None) -> Any:
        return orjson.loads(self.fetch(path, body))

    def add_corpus(self, articles: Sequence[Article]) -> str:
        return str(self.call("/corpora", {"documents": articles})["id"])

    def train(self, corpus_id: str, num_topics: int | str, **request: object) -> str:
        """The path of the model, once it is ready."""
        path = "/models/" + self.call("/models", {"corpus_id": corpus_id, "num_topics": num_topics, **request})["id"]
        while (model := self.call(f"{path}?wait=60"))["status"] != "ready":
            if model["error"]:
                raise RuntimeError(model["error"])
        return str(path)

    def add_and_wait(self, corpus_id: str, articles: Sequence[Article], path: str) -> None:
        """Until the model has folded them in."""
        self.call(f"/corpora/{corpus_id}/documents", {"documents": articles})
        while self.call(path)["pending_documents"]:
            time.sleep(0.005)

    def tags(self, path: str) -> dict[str, int | None]:
        lines = map(orjson.loads, self.fetch(f"{path}/documents.jsonl").splitlines())
        return {line["id"]: line["topic"] for line in lines}

    def export(self, path: str) -> Model:
        with zipfile.ZipFile(io.BytesIO(self.fetch(f"{path}/export"))) as archive:
            return read_model(archive.read)

    @contextmanager
    def watching_memory(self) -> Iterator[dict[str, float]]:
        """Peak resident megabytes, sampled every 10 ms."""
        peaks = dict.fromkeys(("api", "worker", "both"), 0.0)
        done = threading.Event()
        children = self.process.children()

        def watch() -> None:
            while not done.wait(0.01):
                with suppress(psutil.NoSuchProcess):
                    api = self.process.memory_info().rss
                    worker = sum(child.memory_info().rss for child in children)
                    for name, size in (("api", api), ("worker", worker), ("both", api + worker)):
                        peaks[name] = max(peaks[name], size / 1e6)

        threading.Thread(target=watch, daemon=True).start()
        yield peaks
        done.set()


@contextmanager
def running_service(variables: Mapping[str, str] | None = None, **settings: object) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "database_url": os.environ.get("BENCH_DATABASE_URL", f"sqlite:///{folder}/bench.db"),
            "threads": THREADS,
        } | settings
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TOPICDESK_")}
        environment |= {f"TOPICDESK_{name.upper()}": str(value) for name, value in settings.items()} | dict(
            variables or {}
        )
        command = [str(Path(sys.executable).with_name("topicdesk")), "serve", "--port", "0"]
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
            try:
                ports = (re.search(r"Serving at http://[\d.]+:(\d+)", line) for line in process.stderr or ())
                port = int(next(filter(None, ports))[1])
                threading.Thread(target=sys.stderr.writelines, args=(process.stderr,), daemon=True).start()
                yield Running(process, port)
            finally:
                process.terminate()
