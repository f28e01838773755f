"""The long-lived process in which jobs run. It cannot slow or crash the API, and it can be killed.

This module imports nothing slow, so that a command can start its child first, and the two can load side by side.
"""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from app.loading import begin_loading


class Child:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_run, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()
        self.is_warm = False

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


def _run(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the supervisor decides.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    begin_loading()
    from app.jobs.serving import serve_jobs

    with suppress(EOFError, ConnectionError):  # The supervisor has gone.
        serve_jobs(pipe)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
