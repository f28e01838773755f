"""Requests, their errors, and when one may be tried again."""

import ipaddress
import random
import time
from contextlib import suppress
from typing import Any

import httpx

_PASSING = frozenset({429, 502, 503, 504})
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0


class TopicdeskError(Exception):
    """`code` is the service's, or else `unreachable`, `bad_reply`, `cancelled` or `timeout`."""

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail, status)
        self.code, self.detail, self.status = code, detail, status

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise TopicdeskError("unreachable", "The service's address must look like http://127.0.0.1:8000.")
        headers = {b"Authorization": f"Bearer {api_key.strip()}".encode()} if api_key and api_key.strip() else {}
        is_local = _is_local(parsed.host)
        self.http = httpx.Client(
            base_url=parsed,
            headers=headers,
            timeout=timeout,
            trust_env=not is_local,  # A proxy could not reach this machine, and should not see its key.
            verify=parsed.scheme == "https" or not is_local,  # Plain HTTP need not wait for certificates to load.
        )
        self._retries = retries

    def send(self, method: str, path: str, *, repeatable: bool, stream: bool = False, **content: Any) -> httpx.Response:
        """A request that is not `repeatable` is tried again only if it cannot have arrived."""
        attempt = 0
        while True:
            pause = _FIRST_PAUSE * 2**attempt * random.uniform(0.5, 1)
            try:
                reply = self.http.send(self.http.build_request(method, path, **content), stream=stream)
            except httpx.TransportError as error:
                if attempt == self._retries or not (repeatable or isinstance(error, _NEVER_SENT)):
                    raise self.unreachable(error) from error
            else:
                if reply.is_success:
                    return reply
                reply.read()
                if attempt == self._retries or not repeatable or reply.status_code not in _PASSING:
                    raise _error_of(reply)
                with suppress(ValueError):
                    pause = max(0.0, float(reply.headers.get("Retry-After", "")))
            time.sleep(min(pause, _LONGEST_PAUSE))
            attempt += 1

    def json(self, method: str, path: str, *, repeatable: bool, **content: Any) -> Any:
        reply = self.send(method, path, repeatable=repeatable, **content)
        try:
            return reply.json() if reply.content else None
        except ValueError as error:
            raise _error_of(reply) from error

    def unreachable(self, error: Exception) -> TopicdeskError:
        address = self.http.base_url.copy_with(userinfo=b"")
        return TopicdeskError("unreachable", f"No answer from {address}: {str(error) or type(error).__name__}.")


def _error_of(reply: httpx.Response) -> TopicdeskError:
    with suppress(ValueError, LookupError, TypeError):
        problem = reply.json()
        return TopicdeskError(problem["code"], problem["detail"], reply.status_code)
    detail = f"The answer was {reply.status_code} {reply.reason_phrase}, and not Topicdesk's. Check the address."
    return TopicdeskError("bad_reply", detail, reply.status_code)


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
