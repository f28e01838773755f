"""Backing a database up and restoring it, as the manual says to."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from sqlalchemy import make_url


def back_up(url, path):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(make_url(url).database)) as connection:
            connection.execute("VACUUM INTO ?", [str(path)])
    else:
        subprocess.run(["pg_dump", "--format", "custom", "--file", path, url], check=True)


def restore(path, url):
    if url.startswith("sqlite"):
        target = Path(make_url(url).database)
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(path.read_bytes())
    else:
        subprocess.run(["pg_restore", "--no-owner", "--single-transaction", "--dbname", url, path], check=True)
