"""Commands that read, use and manage models."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli.session import AsJson, Local, ModelName, connected

commands = typer.Typer()


@commands.command()
def infer(
    model: ModelName,
    text: Annotated[str, typer.Argument(help="An article, or `-` to read one from standard input.")],
    top_k: Annotated[int | None, typer.Option(min=1, help="Show this many topics.")] = None,
    as_json: AsJson = False,
    local: Local = False,
) -> None:
    """Print an article's topics."""
    from app.cli import output

    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig") if text == "-" else text
    except UnicodeDecodeError as error:
        raise typer.BadParameter("standard input is not UTF-8; convert it, as with iconv", param_hint="TEXT") from error
    with connected(local) as client:
        result = client.infer(model, text, top_k=top_k)
    output.print_reply(result, output.print_inference, as_json)


@commands.command("list")
def list_models(as_json: AsJson = False, local: Local = False) -> None:
    """List models, oldest first."""
    from app.cli import output

    with connected(local) as client:
        models = list(client.models())
    output.print_reply(models, output.print_models, as_json)


@commands.command()
def topics(
    model: ModelName,
    top_n: Annotated[int, typer.Option(min=1, help="Words for each topic.")] = 10,
    relevance: Annotated[float, typer.Option(min=0, max=1, help="Lower it for words that are special to a topic.")] = 1,
    as_json: AsJson = False,
    local: Local = False,
) -> None:
    """Print a model's topics."""
    from app.cli import output

    with connected(local) as client:
        found = client.topics(model, top_n, relevance)
    output.print_reply(found, output.print_topics, as_json)


@commands.command()
def metrics(model: ModelName, as_json: AsJson = False, local: Local = False) -> None:
    """Print a model's scores."""
    from app.cli import output

    with connected(local) as client:
        found = client.metrics(model)
    output.print_reply(found, output.print_metrics, as_json)


@commands.command()
def export(
    model: ModelName,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    local: Local = False,
) -> None:
    """Save a model as a zip."""
    if file.exists() and not (force and file.is_file()):
        raise typer.BadParameter("it exists; add --force to replace a file", param_hint="FILE")
    if not file.parent.is_dir():
        raise typer.BadParameter("its folder does not exist", param_hint="FILE")
    with connected(local) as client:
        client.export_model(model, file)


@commands.command("import")
def import_model(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A zip from `export`.")],
    name: str | None = None,
    as_json: AsJson = False,
    local: Local = False,
) -> None:
    """Load an exported model, and print its new id."""
    from app.cli import output

    with connected(local) as client:
        model = client.import_model(file, name)
    output.print_reply(model, lambda model: output.show(model["id"]), as_json)


@commands.command()
def delete(
    model: Annotated[str, typer.Argument(help="A model's id.")],
    corpus: Annotated[bool, typer.Option("--corpus", help="Delete its corpus too.")] = False,
    local: Local = False,
) -> None:
    """Delete a model."""
    with connected(local) as client:
        client.delete_model(model, corpus)
