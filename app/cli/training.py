"""`topicdesk train`: from files to topics."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.session import AsJson, Local, connected

if TYPE_CHECKING:
    from topicdesk import Client
    from topicdesk.replies import Model

commands = typer.Typer()
Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="Found if not given. `-` means that there is none.")]


@commands.command()
def train(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", exists=True, help="Files of any format, or folders.")
    ],
    topics: Annotated[
        str | None, typer.Option(metavar="N", help="A number, several with commas, or auto (the default).")
    ] = None,
    algorithm: Annotated[
        str | None, typer.Option(metavar="A", help="lda (the default), or another such as kmeans, nmf or classifier.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="By default, the first file's.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="Any other field of the request, such as text.min_df=3."),
    ] = None,
    text_field: Column = None,
    id_field: Column = None,
    title_field: Column = None,
    date_field: Column = None,
    label_field: Column = None,
    encoding: Annotated[str | None, typer.Option(help="Detected if not given.")] = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    one_per_line: Annotated[
        bool, typer.Option("--one-per-line", help="Each line of a text file is a document.")
    ] = False,
    as_json: AsJson = False,
    local: Local = False,
) -> None:
    """Upload files, train a model on them, and print its topics."""
    from app.cli import output

    name = name or files[0].resolve().name.encode(errors="replace").decode()
    request = {"name": name, "num_topics": _parse_topics(topics), "algorithm": algorithm}
    request |= _parse_settings(settings or [])
    reading = {
        "text_field": text_field,
        "id_field": id_field,
        "title_field": title_field,
        "date_field": date_field,
        "label_field": label_field,
        "encoding": encoding,
        "day_first": day_first,
        "one_per_line": one_per_line,
    }
    with connected(local, with_worker=True) as client:
        model = _train(client, files, reading, request)
        for note in model["notes"]:
            output.tell(note)
        output.print_reply(dict(model, topics=client.topics(model)), output.print_trained, as_json)


def _train(client: Client, files: list[Path], reading: dict[str, Any], request: dict[str, Any]) -> Model:
    """Unless it ends with a model, it leaves nothing behind."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from app.cli.output import tell_upload
    from topicdesk import TopicdeskError

    corpus = client.create_corpus(request["name"])
    model = None
    columns = (TextColumn("{task.description:<13}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    try:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("uploading", total=None)
            for file in files:
                with _as_one_file(file) as sent:
                    tell_upload(str(file), client.upload(corpus, sent, **reading))
            model = client.train(corpus, wait=False, **request)

            def show(now: Model) -> None:
                bar.update(task, description=now["progress"]["stage"], total=1, completed=now["progress"]["fraction"])

            return client.wait(model, on_progress=show)
    except BaseException as error:
        if isinstance(error, TopicdeskError) and error.code == "unreachable" and model:
            raise TopicdeskError(error.code, f"{error.detail} Model {model['id']} will still be trained.") from error
        with suppress(TopicdeskError):
            if model:
                client.delete_model(model, corpus=True)
            else:
                client.delete_corpus(corpus)
        raise


@contextmanager
def _as_one_file(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder, f"{path.resolve().name}.zip")
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            for file in sorted(filter(Path.is_file, path.rglob("*"))):
                archive.write(file, file.relative_to(path))
        yield packed


def _parse_topics(written: str | None) -> int | list[int] | str | None:
    if written in (None, "auto"):
        return written
    try:
        numbers = [int(part) for part in str(written).split(",")]
    except ValueError as error:
        raise typer.BadParameter("give a number, several with commas, or auto", param_hint="--topics") from error
    return numbers if len(numbers) > 1 else numbers[0]


def _parse_settings(settings: list[str]) -> dict[str, Any]:
    """A value is JSON if it can be, and otherwise a string."""
    request: dict[str, Any] = {}
    for setting in settings:
        field, equals, value = setting.partition("=")
        group, _, inner = field.partition(".")
        if not equals or not group or (inner and not isinstance(request.get(group, {}), dict)):
            raise typer.BadParameter("write FIELD=VALUE, such as params.iterations=200", param_hint="--set")
        with suppress(ValueError):
            value = json.loads(value)
        request[group] = request.get(group, {}) | {inner: value} if inner else value
    if reserved := request.keys() & {"corpus", "corpus_id", "documents", "wait"}:
        raise typer.BadParameter(f"{reserved.pop()} cannot be set here", param_hint="--set")
    return request
