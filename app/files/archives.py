"""Zip and gzip, unpacked one file at a time within the limits of a whole upload."""

import gzip
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, cast

from app.errors import ApiError
from app.files.options import ReadLimits
from app.files.report import Skipped
from app.files.source import Source

_CHUNK_BYTES = 1 << 20
_SPOOL_BYTES = 16 << 20
_TOOLS_FOLDERS = frozenset({"__MACOSX", ".git", ".svn", ".hg", ".ipynb_checkpoints", ".obsidian"})
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # Flag bits of a zip member.


class Unpacker:
    """A member is valid until the next one is asked for. Its name is never used as a path on disk."""

    def __init__(self, limits: ReadLimits) -> None:
        self._limits = limits
        self._bytes = self._members = 0

    def members(self, source: Source, format: str, depth: int) -> Iterator[Source | Skipped]:
        if depth >= self._limits.max_nesting:
            raise _over(source, f"is an archive inside {depth} others", "max_nesting")
        if format == "zip":
            yield from self._zip_members(source)
        else:
            inner = replace(source, path=source.path[:-3] if source.suffix == ".gz" else source.path)
            yield from self._unpacked(inner, lambda: cast(IO[bytes], gzip.GzipFile(fileobj=source.open())))

    def _zip_members(self, source: Source) -> Iterator[Source | Skipped]:
        with source.parsing("a zip archive"):
            archive = zipfile.ZipFile(source.open())
        with archive:
            members = [info for info in archive.infolist() if info.filename and _is_content(info)]
            self._members += len(members)
            if self._members > self._limits.max_archive_members:
                raise _over(source, f"holds over {self._limits.max_archive_members:,} files", "max_archive_members")
            self._check_size(source, self._bytes + sum(info.file_size for info in members))
            for info in members:
                path = _path_of(info)
                member = replace(source, path=path, name=f"{path} in {source.name}", in_zip=True)
                if info.flag_bits & _ENCRYPTED:
                    yield Skipped(place=member.name, reason="It has a password. Zip it again without one.")
                else:
                    yield from self._unpacked(member, partial(archive.open, info))

    def _unpacked(self, member: Source, open_packed: Callable[[], IO[bytes]]) -> Iterator[Source]:
        # Readers make several passes, and seeking back in a compressed stream means unpacking it again.
        with SpooledTemporaryFile(_SPOOL_BYTES) as file:
            for chunk in _chunks(member, open_packed):
                self._bytes += len(chunk)
                self._check_size(member, self._bytes)
                file.write(chunk)
            yield replace(member, file=file)

    def _check_size(self, source: Source, size: int) -> None:
        if size > self._limits.max_unpacked_bytes:
            raise _over(source, f"unpacks to over {self._limits.max_unpacked_bytes:,} bytes", "max_unpacked_bytes")


def _chunks(member: Source, open_packed: Callable[[], IO[bytes]]) -> Iterator[bytes]:
    with member.parsing("a compressed file"), open_packed() as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk


def _is_content(info: zipfile.ZipInfo) -> bool:
    """Not a folder, nor a file that an operating system or a tool leaves behind."""
    path = PurePosixPath(info.filename)
    is_litter = path.name.startswith(("._", "~$")) or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")
    return not (info.is_dir() or is_litter or not _TOOLS_FOLDERS.isdisjoint(path.parts))


def _path_of(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so, and zipfile then reads them as cp437."""
    try:
        path = info.filename if info.flag_bits & _UTF8_NAME else info.filename.encode("cp437").decode()
    except UnicodeError:
        path = info.filename
    return path.replace("\\", "/")


def _over(source: Source, cause: str, limit: str) -> ApiError:
    return ApiError(
        413, "archive_too_large", f"{source.name} {cause}. Upload it in parts, or raise TOPICDESK_{limit.upper()}."
    )
