"""Bytes to text."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from app.errors import ApiError
from app.files.report import Part
from app.files.source import Source

_SAMPLE_BYTES = 1_000_000
_DECLARATION_BYTES = 128  # A byte-order mark or an XML declaration.
_BLOCK_BYTES = 4096
_PIECE_BYTES = 32
_BLOCK_CHARACTERS = 65_536
_DOUBTFUL_BELOW = 0.2


@dataclass
class Text:
    """A source with its encoding. Line ends of every kind read as a line feed, and NUL padding is dropped."""

    source: Source
    encoding: str
    is_doubtful: bool = False

    def part(self, format: str) -> Part:
        return Part(name=self.source.name, format=format, encoding=self.encoding)

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(map(io.StringIO, self._blocks_of_lines()))

    def _blocks_of_lines(self) -> Iterator[str]:
        limit = self.source.limits.max_parsed_bytes
        with self._open() as stream:
            try:
                while block := stream.read(min(limit, _BLOCK_CHARACTERS)):
                    block += stream.readline(limit + 1)
                    self.source.check_parsed_size(len(block) - block.rfind("\n", 0, -1) - 1)
                    # Files that were joined together carry a byte-order mark at each seam.
                    yield block.removeprefix("\ufeff").replace("\n\ufeff", "\n").replace("\0", "")
            except UnicodeError as error:
                raise self._wrong_encoding(error) from error

    def head(self, characters: int) -> str:
        with self._open() as stream:
            try:
                return stream.read(characters).removeprefix("\ufeff").replace("\0", "")
            except UnicodeError as error:
                raise self._wrong_encoding(error) from error

    def whole(self) -> str:
        self.source.check_parsed_size(self.source.size)
        return self.head(-1)

    def _open(self) -> io.TextIOWrapper:
        try:
            return io.TextIOWrapper(self.source.open(), self.encoding)
        except (LookupError, ValueError) as error:
            detail = f"The encoding {self.encoding!r} is not known. Use a name such as utf-8, cp1252 or gb18030."
            raise ApiError(422, "unknown_encoding", detail) from error

    def _wrong_encoding(self, error: UnicodeError) -> ApiError:
        place = ""
        if isinstance(error, UnicodeDecodeError) and error.start:
            place = f", as after {error.object[: error.start].decode(self.encoding, 'ignore')[-40:]!r}"
        return ApiError(
            422,
            "wrong_encoding",
            f"{self.source.name} is not valid {self.encoding} throughout{place}. "
            "Mend it there, give its real encoding in `encoding`, or save it again as UTF-8.",
        )


def as_text(source: Source) -> Text | None:
    """None for a binary file."""
    import chardet

    if source.options.encoding:
        return Text(source, source.options.encoding)
    sample = _sample(source)
    if _is_damaged_utf8(sample):
        return Text(source, "utf-8")  # Reading it names the damage. Any other encoding would garble every story.
    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        prefer_superset=not sample.isascii(),  # Latin-1 as cp1252, which also has curly quotes.
        compat_names=False,
        exclude_encodings=["hz", "utf-7"],  # Plain ASCII can look like either.
    )
    if found["encoding"] is None:
        return None
    return Text(source, found["encoding"], is_doubtful=found["confidence"] < _DOUBTFUL_BELOW)


def _is_damaged_utf8(sample: bytes) -> bool:
    """Older encodings form few valid characters by chance."""
    text = sample.decode(errors="replace")
    broken = text.count("\ufffd")
    return 0 < 3 * broken <= len(text) - len(text.encode("ascii", "ignore"))


def _sample(source: Source) -> bytes:
    """The start of the file, then only its stretches that are not ASCII.

    A first accent may come after 400 MB, and chardet misjudges a few foreign words in a sea of English. The piece
    after each stretch comes too, so no character is cut in two, except beyond the `max_bytes` that chardet examines.
    """
    with source.open() as stream:
        sample = bytearray(stream.read(_DECLARATION_BYTES))
        in_stretch = True
        while len(sample) <= _SAMPLE_BYTES and (block := stream.read(_BLOCK_BYTES)):
            if block.isascii() and not in_stretch:
                continue
            for start in range(0, len(block), _PIECE_BYTES):
                piece = block[start : start + _PIECE_BYTES]
                if in_stretch or not piece.isascii():
                    sample += piece
                    in_stretch = not piece.isascii()
    return bytes(sample)
