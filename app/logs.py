"""The log: lines of text, or of JSON. It never holds articles, searches or keys."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from app.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class _Formatter(logging.Formatter):
    """A record's `extra={"fields": {...}}` become fields of its line."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = record.getMessage().strip()
        fields: dict[str, Any] = dict(getattr(record, "fields", {}))
        if own := request_id.get():
            fields["request_id"] = own
        trace = _trace(record.exc_info[1]) if record.exc_info and record.exc_info[1] else None
        if self._as_json:
            line = {"time": time, "level": record.levelname.lower(), "message": message, **fields}
            return orjson.dumps(line | ({"error": trace} if trace else {})).decode()
        words = [time, record.levelname, message, *(f"{name}={value}" for name, value in fields.items())]
        return " ".join(words) + (f"\n{trace}" if trace else "")


def _trace(error: BaseException) -> str:
    """Where it happened and its kind, but not its message, which may quote a document."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    cause = f"{_trace(error.__cause__)}\n" if error.__cause__ else ""
    return f"{cause}Traceback (most recent call last):\n{frames}{type(error).__module__}.{type(error).__qualname__}"


def start_logging(settings: Settings, level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.log_format == "json"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("topicdesk").setLevel(level)
