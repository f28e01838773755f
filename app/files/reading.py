"""An upload in any format, as a stream of documents."""

from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO

import orjson

from app.errors import ApiError
from app.files.archives import Unpacker
from app.files.formats import ARCHIVES, container_format, read_tables
from app.files.ids import GuessedIds
from app.files.options import ReadLimits, ReadOptions
from app.files.records import Record, TableRecords
from app.files.report import FileReport, Skipped
from app.files.source import Source, Table

__all__ = ["FileReport", "ReadLimits", "ReadOptions", "Reading", "Record"]

# One photo or scan among a thousand stories should not fail them all. Any other error does, as it has a fix.
_SKIPPABLE = {"unknown_format", "unreadable_file", "empty_file", "no_text", "no_text_field"}


class Reading:
    """Iterate for the records, then look at `report`. Bad input raises `ApiError`, possibly after some records.

    `file` must be seekable. It is read from its start and left open.
    """

    def __init__(self, file: BinaryIO, filename: str | None, options: ReadOptions, limits: ReadLimits) -> None:
        self._upload = Source(file, filename or "", filename or "the file", options, limits)
        self.report = FileReport()

    def __iter__(self) -> Iterator[Record]:
        self.report = FileReport()
        try:
            yield from self._records()
        except (RecursionError, orjson.JSONEncodeError) as error:
            detail = f"{self._upload.name} holds a value that cannot be stored ({error}). Flatten or remove it."
            raise ApiError(422, "unreadable_file", detail) from error
        if self.report.rows_read == self.report.num_skipped:
            raise self._no_documents()

    def _records(self) -> Iterator[Record]:
        upload, report = self._upload, self.report
        with closing(GuessedIds()) as ids:
            for table in self._tables(upload, Unpacker(upload.limits), depth=0):
                if isinstance(table, Skipped):
                    report.skip(table.place, table.reason)
                    continue
                try:
                    records = TableRecords(table, upload.options, upload.limits, report, ids)
                except ApiError as error:
                    if error.code not in _SKIPPABLE or table.part.name == upload.name:
                        raise
                    report.skip(table.part.name, error.detail)
                    continue
                report.format = report.format or table.part.format
                report.add_part(table.part)
                yield from records

    def _tables(self, source: Source, unpacker: Unpacker, depth: int) -> Iterator[Table | Skipped]:
        try:
            format = container_format(source)
            if format not in ARCHIVES:
                yield from read_tables(source, format)
                return
            self.report.format = self.report.format or format
            for member in unpacker.members(source, format, depth):
                yield from [member] if isinstance(member, Skipped) else self._tables(member, unpacker, depth + 1)
        except ApiError as error:
            if error.code not in _SKIPPABLE or not source.in_zip:
                raise
            yield Skipped(place=source.name, reason=error.detail)

    def _no_documents(self) -> ApiError:
        cause = "It has no rows. Export it again."
        if self.report.skipped:
            first = self.report.skipped[0]
            cause = f"Everything in it was skipped, starting with {first.place}. {first.reason}"
        return ApiError(422, "no_documents", f"No document was found in {self._upload.name}. {cause}")
