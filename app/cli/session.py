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
_HINTS = {
    "unreachable": " Start it with `topicdesk serve`, set TOPICDESK_URL, or add --local.",
    "unauthorized": " Set TOPICDESK_API_KEY.",
}
_READING_OPTION = re.compile(r"`(\w+_field|encoding|day_first|one_per_line)`")

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model's id, or an alias.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
Local = Annotated[bool, typer.Option("--local", help="Need no running service: use TOPICDESK_DATABASE_URL directly.")]


@contextmanager
def connected(local: bool, with_worker: bool = False) -> Iterator[Client]:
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
        message = f"Error: {_in_our_terms(error.detail)}{_HINTS.get(error.code, '')} [{error.code}]"
        print(printable(message), file=sys.stderr)
        raise typer.Exit(_exit_code(error.code)) from error
    except (OSError, ValueError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        raise typer.Exit(FAILED) from error
    except KeyboardInterrupt as error:
        raise typer.Exit(INTERRUPTED) from error


def _exit_code(code: str) -> int:
    if code in ("unreachable", "bad_reply"):
        return NO_SERVICE
    return NOT_FOUND if code.endswith("not_found") else FAILED


def _in_our_terms(detail: str) -> str:
    detail = _READING_OPTION.sub(lambda name: f"--{name[1].replace('_', '-')}", detail)
    return detail.replace("`num_topics`", "--topics").replace("GET /models.", "`topicdesk list`.")


def printable(text: str) -> str:
    """A label or a file name must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
