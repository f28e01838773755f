"""Replies as a terminal shows them."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.cli.session import printable
from topicdesk.replies import Inference, Model, Topic, Upload


def show(text: str) -> None:
    """A reader that has had enough, as `head` may, is no failure. Nor is a letter that the terminal lacks."""
    try:
        print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_reply[Reply](reply: Reply, for_people: Callable[[Reply], None], as_json: bool) -> None:
    if as_json:
        show(json.dumps({"items": reply, "total": len(reply)} if isinstance(reply, list) else reply))
    else:
        for_people(reply)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Into a pipe, a row stays on one line."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold", min_width=24 if header == "Model" else None)
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    with (console := Console(width=None if sys.stdout.isatty() else 100_000)).capture() as captured:
        console.print(table)
    show("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_topics(topics: Sequence[Topic]) -> None:
    def row(topic: Topic) -> tuple[object, ...]:
        words = ", ".join(each["word"] for each in topic["words"])
        if topic["negative_words"]:
            words += " vs " + ", ".join(each["word"] for each in topic["negative_words"])
        state = "hidden" if topic["hidden"] else topic["junk"] and topic["junk"].replace("_", " ")
        state = state if topic["merged_into"] is None else f"merged into {topic['merged_into']}"
        return topic["id"], f"{topic['share']:6.1%}", topic["label"] + (f" ({state})" if state else ""), words

    print_table(("Topic", "Share", "Label", "Words"), map(row, sorted(topics, key=lambda topic: -topic["share"])))


def print_trained(model: dict[str, Any]) -> None:
    sizes = f"{_counted(len(model['topics']), 'topic')} in {_counted(model['num_documents'], 'document')}"
    show(f"Model {model['id']}: {sizes}\n")
    print_topics(model["topics"])


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def print_models(models: Iterable[Model]) -> None:
    rows = (
        (
            each["id"],
            each["name"],
            ", ".join(each["aliases"]),
            each["algorithm"],
            each["num_topics"],
            each["num_documents"],
            each["status"],
            each["created_at"][:10],
        )
        for each in models
    )
    print_table(("Model", "Name", "Aliases", "Algorithm", "Topics", "Documents", "Status", "Created"), rows)


def print_inference(result: Inference) -> None:
    if result["topics"]:
        weight = "6.1%" if result["theta"] else "+.3f"
        rows = (
            (tag["id"], format(tag["weight"], weight), tag["label"], ", ".join(tag["words"]))
            for tag in result["topics"]
        )
        print_table(("Topic", "Weight", "Label", "Because of"), rows)
    else:
        tell(f"No topic: {result['notes'][0].partition(': ')[2]}")


def print_metrics(metrics: dict[str, Any]) -> None:
    scores = metrics["coherence"] | metrics | (metrics["external"] or {})
    print_table(
        ("Metric", "Value"), ((name, f"{value:,.3f}") for name, value in scores.items() if isinstance(value, float))
    )
    for note in metrics["notes"]:
        tell(note)


def tell_upload(name: str, upload: Upload) -> None:
    how = [
        " of ".join(dict.fromkeys([upload["format"], upload["parts"][0]["format"]])),
        upload["encoding"],
        *(f"{role} from {column!r}" for role, column in upload["fields"].items()),
    ]
    counts = {"documents": upload["added"], "replaced": upload["updated"], "skipped": upload["num_skipped"]}
    outcome = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    tell(f"{name}: {outcome} ({'; '.join(filter(None, how))})")
    for note in [*(f"{each['place']}: {each['reason']}" for each in upload["skipped"][:3]), *upload["notes"]]:
        tell(f"  {note}")
