"""Bytes to text."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from app.errors import ApiError
from app.files.report import Part
from app.files.source import Source

_SAMPLE_BYTES = 1_000_000
_BLOCK_BYTES = 4096


@dataclass
class Text:
    """A source with its encoding. Line ends of every kind read as a line feed."""

    source: Source
    encoding: str

    def part(self, format: str) -> Part:
        return Part(name=self.source.name, format=format, encoding=self.encoding)

    def lines(self) -> Iterator[str]:
        limit = self.source.limits.max_parsed_bytes
        with self._open() as stream:
            try:
                while line := stream.readline(limit + 1):
                    self.source.check_parsed_size(len(line))
                    # Files that were joined together carry a byte-order mark at each seam.
                    yield line.removeprefix("\ufeff")
            except UnicodeError as error:
                raise self._wrong_encoding() from error

    def head(self, characters: int) -> str:
        with self._open() as stream:
            try:
                return stream.read(characters).removeprefix("\ufeff")
            except UnicodeError as error:
                raise self._wrong_encoding() from error

    def whole(self) -> str:
        self.source.check_parsed_size(self.source.size)
        return self.head(-1)

    def _open(self) -> io.TextIOWrapper:
        try:
            return io.TextIOWrapper(self.source.open(), self.encoding)
        except (LookupError, ValueError) as error:
            detail = f"The encoding {self.encoding!r} is not known. Use a name such as utf-8, cp1252 or gb18030."
            raise ApiError(422, "unknown_encoding", detail) from error

    def _wrong_encoding(self) -> ApiError:
        return ApiError(
            422,
            "wrong_encoding",
            f"{self.source.name} is not valid {self.encoding} throughout. "
            "Give its real encoding in `encoding`, or save it again as UTF-8.",
        )


def as_text(source: Source) -> Text | None:
    """None for a binary file."""
    import chardet

    encoding = source.options.encoding
    if not encoding:
        detected = chardet.detect(_sample(source), max_bytes=_SAMPLE_BYTES, prefer_superset=True, compat_names=False)
        encoding = detected["encoding"]
    return Text(source, encoding) if encoding else None


def _sample(source: Source) -> bytes:
    """The start of the file and the stretches that are not ASCII, since a first accent may come after 400 MB.

    The block after such a stretch comes too, so no character is cut in two. Only the end may be cut, and that
    lies beyond the `max_bytes` that chardet examines.
    """
    sample = bytearray()
    wanted = True
    with source.open() as stream:
        while len(sample) <= _SAMPLE_BYTES and (block := stream.read(_BLOCK_BYTES)):
            telling = not block.isascii()
            if wanted or telling:
                sample += block
            wanted = telling
    return bytes(sample)
