"""What every request must pass before a route sees it: its Host, its Origin, its key and its size."""

import hashlib
import hmac
import re

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import ApiError
from app.http.problems import problem_response
from app.settings import Settings, is_loopback

ASSETS = "/static/"
PUBLIC_PATHS = frozenset({"/", "/health", "/docs", "/openapi.json"})
_UPLOAD_PATH = re.compile(r"/models/import|/corpora/[^/]+/files")
_FOR_INFER_KEY = re.compile(r"POST /models/[^/]+/infer(/batch)?|GET /models/[^/]+/topics(\.csv|\.jsonl)?")
_PORT = re.compile(r":\d*$")


def _digest(key: bytes) -> bytes:
    """Digests are of one length, so that comparing them does not show a key's."""
    return hashlib.sha256(key).digest()


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._key, self._infer_key = (
            _digest(key.get_secret_value().encode()) if key else b"" for key in (settings.api_key, settings.infer_key)
        )
        self._allowed_hosts = set(settings.allowed_hosts.lower().replace(",", " ").split())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        setting = "max_upload_bytes" if _UPLOAD_PATH.fullmatch(scope["path"]) else "max_body_bytes"
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received, setting)
            return message

        try:
            self._check_sender(headers)
            if self._key and scope["path"] not in PUBLIC_PATHS and not scope["path"].startswith(ASSETS):
                self._check_key(headers.get(b"authorization", b""), f"{scope['method']} {scope['path']}")
            self._check_size(int(headers.get(b"content-length", 0)), setting)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                raise ApiError(422, "invalid_request", "Remove the NUL character from the URL.")
        except ApiError as error:
            return await problem_response(error.status, error.code, error.detail, error.headers)(scope, receive, send)
        return await self._app(scope, receive_within_limit, send)

    def _check_sender(self, headers: dict[bytes, bytes]) -> None:
        """A hostile web page can reach loopback through its reader's browser, by name or by address."""
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = _PORT.sub("", host)
        if not self._key and name not in self._allowed_hosts and not is_loopback(name):
            detail = "Without TOPICDESK_API_KEY the service answers only as localhost. Set a key, or list this name"
            raise ApiError(403, "host_not_allowed", f"{detail} in TOPICDESK_ALLOWED_HOSTS.")
        origin = headers.get(b"origin", b"").decode("latin-1").lower()
        if origin and origin.partition("://")[2] != host and origin not in self._settings.cors_origins:
            detail = "A page from another origin may call this service only if TOPICDESK_CORS_ORIGINS lists it."
            raise ApiError(403, "origin_not_allowed", detail)

    def _check_key(self, authorization: bytes, request_line: str) -> None:
        scheme, _, given = authorization.partition(b" ")
        is_full, is_limited = (hmac.compare_digest(_digest(given.strip()), key) for key in (self._key, self._infer_key))
        if scheme.lower() != b"bearer" or not (is_full or is_limited):
            detail = "The key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            raise ApiError(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if not is_full and not _FOR_INFER_KEY.fullmatch(request_line):
            raise ApiError(
                403, "forbidden", "This key can only infer and list topics. Use TOPICDESK_API_KEY for the rest."
            )

    def _check_size(self, size: int, setting: str) -> None:
        if size > (limit := getattr(self._settings, setting)):
            detail = f"The body is over {limit:,} bytes. Send less at once, or raise TOPICDESK_{setting.upper()}."
            raise ApiError(413, "body_too_large", detail)
