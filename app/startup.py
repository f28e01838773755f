"""What can stop a start. It is checked before the slow imports, so that a mistake is reported at once."""

import socket
import sys

from pydantic import ValidationError

from app.settings import Settings, is_loopback


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        reasons = (f"TOPICDESK_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        sys.exit("\n".join(reasons).replace("Value error, ", ""))


def bind(host: str, port: int, settings: Settings) -> socket.socket:
    if not settings.api_key and not is_loopback(host):
        sys.exit(f"Refusing to serve on {host!r} without a key. Set TOPICDESK_API_KEY, or use --host 127.0.0.1.")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
        listener.listen()  # Until then another process could bind it too.
    except OSError as error:
        sys.exit(f"Cannot serve on {host}, port {port}: {error.strerror}. Choose another with --host or --port.")
    return listener
