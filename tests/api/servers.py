"""The real service, in its own process, and a client with a few shortcuts."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil

COMMAND = str(Path(sys.executable).with_name("topicdesk"))


def environment(database_url, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TOPICDESK_")}
    settings = {"database_url": database_url, "threads": 2} | settings
    return inherited | {f"TOPICDESK_{name.upper()}": str(value) for name, value in settings.items()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def problem(reply, status, code):
    """The `detail` of an error that must have this status and code."""
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), reply.text
    assert (reply.json()["status"], reply.json()["code"]) == (status, code)
    return reply.json()["detail"]


class Process:
    def __init__(self, database_url, *arguments, **settings):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [COMMAND, *arguments],
            env=environment(database_url, **settings),
            cwd=tempfile.gettempdir(),
            stdout=self._log,
            stderr=self._log,
        )

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(60)


class Server(Process):
    def __init__(self, database_url, *arguments, command="serve", **settings):
        port = free_port()
        super().__init__(database_url, command, "--port", str(port), *arguments, **settings)
        self.api = Api(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        eventually(self._is_up, 300)

    def _is_up(self):
        assert self.process.poll() is None, self.output
        return "Serving at" in self.output


class Api(httpx.Client):
    def read(self, path, **params):
        return self._json(self.get(path, params=params or None), 200)

    def send_json(self, path, body, status=200):
        return self._json(self.post(path, json=body), status)

    def corpus(self, documents=()):
        return "/corpora/" + self.send_json("/corpora", {"documents": list(documents)}, 201)["id"]

    def submit(self, corpus, **request):
        """The path of a new model, on a corpus given as a path or as documents."""
        source = {"corpus_id": corpus.rpartition("/")[2]} if isinstance(corpus, str) else {"documents": corpus}
        return "/models/" + self.send_json("/models", {"num_topics": 6} | source | request, 202)["id"]

    def train(self, corpus, **request):
        path = self.submit(corpus, **request)
        model = self.read(path, wait=60)
        assert model["status"] == "ready", model
        return path

    def retrain(self, parent, **request):
        path = "/models/" + self.send_json("/models", {"parent": parent.rpartition("/")[2]} | request, 202)["id"]
        assert self.read(path, wait=60)["status"] == "ready", self.read(path)
        return path

    def add_and_wait(self, corpus, model, documents):
        self.send_json(f"{corpus}/documents", {"documents": documents})
        eventually(lambda: self.read(model)["pending_documents"] == 0)

    def infer(self, model, text, **options):
        return self.send_json(f"{model}/infer", {"text": text} | options)

    @staticmethod
    def _json(reply, status):
        assert reply.status_code == status, reply.text
        return reply.json()
