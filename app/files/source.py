"""What every format's reader takes (a `Source`) and gives (`Table`s)."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO, TYPE_CHECKING, Any

from app.errors import ApiError
from app.files.options import ReadLimits, ReadOptions
from app.files.report import Part

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# A row's number, then its values by column or else the reason why it cannot be read.
type Row = tuple[int, dict[str, Any] | str]


@dataclass
class Table:
    """Rows with named values, whatever format they came in."""

    part: Part
    rows: Callable[[], Iterator[Row]]  # Each call starts a pass of its own, with fresh dicts.
    unit: str | None = "row"  # What a row's number counts. None when the whole file is one document.
    names: list[str] = field(default_factory=list)  # Columns known without looking at rows.
    roles: dict[str, str] | None = None  # Set where the format itself says which column is which.
    untyped: bool = False  # Every value is a string, numbers included.
    notes: list[str] = field(default_factory=list)

    def place(self, number: int) -> str:
        return f"{self.unit} {number} of {self.part.name}" if self.unit else self.part.name


@dataclass
class Source:
    """An upload, or a file unpacked from one."""

    file: IO[bytes]
    path: str  # Its own name, with its folders if it came from a zip.
    name: str  # For messages: "a.csv in x.zip".
    options: ReadOptions
    limits: ReadLimits
    in_zip: bool = False

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def size(self) -> int:
        return self.file.seek(0, io.SEEK_END)

    def open(self) -> IO[bytes]:
        """A stream from the start. Several may be in use at once, and closing one leaves the file open."""
        return io.BufferedReader(_Cursor(self.file), 1 << 16)

    def check_parsed_size(self, size: int) -> None:
        if size > self.limits.max_parsed_bytes:
            raise ApiError(
                413,
                "file_too_large",
                f"{self.name} needs over {self.limits.max_parsed_bytes:,} bytes parsed in one piece. "
                "Split it, save it as CSV or JSON Lines with a document to a row, or raise TOPICDESK_MAX_PARSED_BYTES.",
            )

    @contextmanager
    def parsing(self, kind: str) -> Iterator[None]:
        """Around a library's parser. On damaged input these raise errors of every type, few of them documented."""
        try:
            yield
        except ApiError, KeyboardInterrupt, SystemExit, GeneratorExit:
            raise
        except BaseException as error:  # A panic in a Rust library is not an `Exception`.
            raise ApiError(
                422,
                "unreadable_file",
                f"{self.name} cannot be read as {kind}: {str(error)[:200].rstrip('.') or 'it is damaged'}. "
                "Save it again, whole and without a password.",
            ) from error


class _Cursor(io.RawIOBase):
    """A position of its own in a shared file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        self._file.seek(self._position)
        data = self._file.read(len(view))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
