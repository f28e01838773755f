"""What the commands that are clients share: reaching a service, and ending with a telling exit code."""

import re
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.serving import load_beside

if TYPE_CHECKING:
    from topicdesk import Client

FAILED, NO_SERVICE, NOT_FOUND, INTERRUPTED = 1, 3, 4, 130

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model's id, or an alias.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
Local = Annotated[bool, typer.Option("--local", help="Need no running service: use TOPICDESK_DATABASE_URL directly.")]


@contextmanager
def connected(local: bool, with_worker: bool = False) -> Iterator["Client"]:
    from topicdesk import Client, TopicdeskError

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up as after Ctrl-C.
    try:
        with ExitStack() as stack:
            url = key = None
            if local:
                child = load_beside(with_worker)
                from app.server import private_api

                url, key = stack.enter_context(private_api(child))
            yield stack.enter_context(Client(url, key, retries=1))
    except TopicdeskError as error:
        hint = " Start it with `topicdesk serve`, set TOPICDESK_URL, or add --local." * (error.code == "unreachable")
        hint += " Set TOPICDESK_API_KEY." * (error.status == 401)
        print(printable(f"Error: {_in_our_terms(error.detail)}{hint} [{error.code}]"), file=sys.stderr)
        is_missing = error.code.endswith("not_found")
        raise typer.Exit(
            NO_SERVICE if error.code in ("unreachable", "bad_reply") else NOT_FOUND if is_missing else FAILED
        ) from error
    except (OSError, ValueError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        raise typer.Exit(FAILED) from error
    except KeyboardInterrupt as error:
        raise typer.Exit(INTERRUPTED) from error


def _in_our_terms(detail: str) -> str:
    detail = re.sub(
        r"`(\w+_field|encoding|day_first|one_per_line)`", lambda name: f"--{name[1].replace('_', '-')}", detail
    )
    return detail.replace("`num_topics`", "--topics").replace("GET /models.", "`topicdesk list`.")


def printable(text: str) -> str:
    """A label or a file name must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
