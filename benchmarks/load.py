"""Many clients tagging single articles at once. They share the machine's cores with the service."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
import orjson

from benchmarks.data import Dataset, Row
from benchmarks.service import Running, running_service

CLIENTS, NUM_TOPICS, STEADY_RATE = 32, 50, 200
_SECONDS, _SOAK_MINUTES = 20, 10


@dataclass
class _Outcome:
    seconds: list[float] = field(default_factory=list)
    errors: int = 0


def measure(dataset: Dataset) -> Iterator[Row]:
    with running_service() as service:
        corpus_id = service.add_corpus(dataset.training)
        path = service.train(corpus_id, NUM_TOPICS)
        yield _row(dataset, "As fast as it answers", _drive(service, path, dataset, _SECONDS), _SECONDS)
        endless = {"corpus_id": corpus_id, "num_topics": 100, "params": {"iterations": 100_000}}
        training = "/models/" + service.call("/models", endless)["id"]
        outcome = _drive(service, path, dataset, _SECONDS, STEADY_RATE)
        if service.call(training)["status"] != "running":
            raise RuntimeError("The training ended too soon. Use a larger corpus.")
        yield _row(dataset, f"{STEADY_RATE} a second, while a model trains", outcome, _SECONDS)


def measure_soak(dataset: Dataset) -> Iterator[Row]:
    with running_service() as service:
        path = service.train(service.add_corpus(dataset.training), NUM_TOPICS)
        sizes = []
        answered = 0
        errors = 0
        for _ in range(_SOAK_MINUTES):
            outcome = _drive(service, path, dataset, 60)
            answered, errors = answered + len(outcome.seconds), errors + outcome.errors
            sizes.append(f"{service.process.memory_info().rss / 1e6:.0f}")
    yield {
        "Corpus": dataset.name,
        "Requests": f"{answered:,}",
        "Errors": errors,
        "MB after each minute": ", ".join(sizes),
    }


def _row(dataset: Dataset, load: str, outcome: _Outcome, seconds: float) -> Row:
    times = ", ".join(f"{1e3 * each:.1f}" for each in np.quantile(outcome.seconds, [0.5, 0.99]))
    rate = f"{len(outcome.seconds) / seconds:,.0f}"
    return {"Corpus": dataset.name, "Load": load, "A second": rate, "Errors": outcome.errors, "ms: median, p99": times}


def _drive(service: Running, path: str, dataset: Dataset, seconds: float, rate: float | None = None) -> _Outcome:
    """At a given `rate`, a request's time counts from when it was due, so that a stall cannot hide."""
    head = f"POST {path}/infer HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n".encode()
    bodies = map(orjson.dumps, dataset.articles)
    requests = cycle([head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body) for body in bodies])
    outcome, began = _Outcome(), time.perf_counter()

    async def client(number: int) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", service.port)
        due = began + number / rate if rate else time.perf_counter()
        while due < began + seconds:
            await asyncio.sleep(max(0.0, due - time.perf_counter()))
            writer.write(next(requests))
            headers = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(headers.partition(b"content-length: ")[2].partition(b"\r")[0]))
            outcome.seconds.append(time.perf_counter() - due)
            outcome.errors += not headers.startswith(b"HTTP/1.1 200")
            due = due + CLIENTS / rate if rate else time.perf_counter()
        writer.close()

    async def run() -> None:
        await asyncio.gather(*map(client, range(CLIENTS)))

    asyncio.run(run())
    return outcome
