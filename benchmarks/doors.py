"""The same work through plain HTTP, the Python client and the command line."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import orjson

from benchmarks.data import Dataset, Row, median_seconds, texts_of
from benchmarks.service import running_service
from topicdesk import Client

_ARTICLES = 300


def measure(dataset: Dataset) -> Iterator[Row]:
    count = dataset.natural_topics
    texts = texts_of(dataset.articles[:_ARTICLES])
    with running_service() as service, tempfile.TemporaryDirectory() as folder:
        url = f"http://127.0.0.1:{service.port}"
        file = Path(folder, "articles.jsonl")
        file.write_bytes(b"\n".join(map(orjson.dumps, dataset.articles)))
        path = service.train(service.add_corpus(dataset.articles), count)
        model = path.rpartition("/")[2]
        service.wait_until_idle()

        def command(*arguments: object) -> None:
            words = [str(Path(sys.executable).with_name("topicdesk")), *map(str, arguments)]
            subprocess.run(words, env={"TOPICDESK_URL": url}, check=True, capture_output=True)

        with Client(url) as client:

            def train_by_client() -> None:
                client.upload(corpus := client.create_corpus("Articles"), file)
                client.train(corpus, num_topics=count)

            works: dict[str, dict[str, Callable[[], object]]] = {
                "Upload and train": {
                    "HTTP": lambda: service.train(service.add_corpus(dataset.articles), count),
                    "Client": train_by_client,
                    "Command": lambda: command("train", file, "--topics", count),
                },
                "One article": {
                    "HTTP": lambda: service.call(f"{path}/infer", {"text": texts[0]}),
                    "Client": lambda: client.infer(model, texts[0]),
                    "Command": lambda: command("infer", model, texts[0]),
                },
                f"A batch of {len(texts)}": {
                    "HTTP": lambda: service.call(f"{path}/infer/batch", {"documents": texts}),
                    "Client": lambda: list(client.infer_batch(model, texts)),
                },
            }
            for work, doors in works.items():
                times = {f"{door}, ms": f"{1e3 * median_seconds(run, 3):,.1f}" for door, run in doors.items()}
                yield {"Corpus": dataset.name, "Work": work, **times, "Command, ms": times.get("Command, ms", "")}
