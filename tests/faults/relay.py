"""A relay to PostgreSQL that dies at a chosen reply. A real restart strikes each of those moments too seldom."""

import select
import socket
import struct
import threading
from contextlib import suppress

from sqlalchemy import make_url


def _message(kind, body):
    return kind + struct.pack("!I", len(body) + 4) + body


_SHUTDOWN = _message(b"E", b"SFATAL\0VFATAL\0C57P01\0Mterminating connection due to administrator command\0\0")
_READY = _message(b"Z", b"I")
LAST_WORDS = {
    "nothing": lambda reply: b"",
    "half of the reply": lambda reply: reply[: len(reply) // 2],
    "a shutdown instead of the reply": lambda reply: _SHUTDOWN,
    "a shutdown before it is ready again": lambda reply: reply[: -len(_READY)] + _SHUTDOWN,
    "a shutdown after the reply": lambda reply: reply + _SHUTDOWN,
}


class Relay:
    def __init__(self, url, last_words):
        self._server, self._last_words = make_url(url), last_words
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = self._server.set(port=self.listener.getsockname()[1]).render_as_string()
        self.replies_left = -1
        """Until it dies. Once below zero it passes everything."""
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._pass_on, args=(self.listener.accept()[0],), daemon=True).start()

    def _pass_on(self, client):
        with suppress(OSError), client, socket.create_connection((self._server.host, self._server.port)) as server:
            while data := (sender := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                if sender is server and data[-len(_READY) : -1] == _READY[:-1]:
                    self.replies_left -= 1
                    if self.replies_left == -1:
                        client.sendall(self._last_words(data))
                        return
                (client if sender is server else server).sendall(data)
