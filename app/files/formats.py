"""Telling a file's format, by its content first because names mislead, and calling its reader."""

import re
import zipfile
from collections.abc import Callable, Iterator

from app.errors import ApiError
from app.files import delimited, feeds, json_records, mallet, pages, spreadsheets
from app.files.decoding import Text, as_text
from app.files.report import Skipped
from app.files.source import Source, Table

ARCHIVES = ("zip", "gzip")

_HEAD_CHARACTERS = 200_000
_OFFICE_MEMBERS = {
    "xl/workbook.xml": "xlsx",
    "xl/workbook.bin": "xlsb",
    "word/document.xml": "docx",
    "word/document2.xml": "docx",  # From Word on the web.
}
_JSON_START = re.compile(r'(?:\[\s*)?\{\s*["}]|\[\s*"(?:[^"\\]|\\.)*+"\s*(?:,|\]\s*$)')
_ROOT_TAG = re.compile(r"(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!doctype (?!html)[^>]*>\s*)*+<(!?[\w:]+)", re.I | re.S)
_OTHER_SUFFIXES = {".xml", ".rss", ".atom", ".svg", ".js", ".css", ".mht", ".mhtml"}
"""Text, but no stories, unless the content has shown otherwise."""
_BINARY_SUFFIXES = {".pdf", ".docx", ".xlsx", ".zip"}


def container_format(source: Source) -> str | None:
    """The format of a file that is not text, from its first bytes."""
    start = source.open().read(1024)
    if not start:
        raise ApiError(422, "empty_file", f"{source.name} is empty. Export it again.")
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_format(source)
    if start.startswith(b"%PDF-") or (source.suffix == ".pdf" and b"%PDF-" in start):
        return "pdf"
    # Word 97 and Outlook use the same container. So does a workbook with a password.
    if start.startswith(b"\xd0\xcf\x11\xe0") and source.suffix in (".xls", ".xlsx", ".xlsb"):
        return "xls"
    return None


def _zip_format(source: Source) -> str:
    with source.parsing("a zip archive"), zipfile.ZipFile(source.open()) as archive:
        names = set(archive.namelist())
        format = next((format for member, format in _OFFICE_MEMBERS.items() if member in names), "zip")
        if {"mimetype", "content.xml"} <= names and b"spreadsheet" in archive.open("mimetype").read(100):
            format = "ods"
        if format != "zip":
            source.check_parsed_size(sum(info.file_size for info in archive.infolist()))
        elif "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= names:
            raise _unknown_format(source)  # Slides and other office files.
    return format


def read_tables(source: Source, format: str | None) -> Iterator[Table | Skipped]:
    """`format` is what `container_format` found."""
    if format == "pdf":
        yield pages.read_pdf(source)
    elif format == "docx":
        yield pages.read_docx(source)
    elif format:
        source.check_parsed_size(source.size)
        yield from spreadsheets.read_workbook(source, format)
    elif text := as_text(source):
        table = _text_reader(text)(text)
        if text.is_doubtful:
            table.notes.append(f"{source.name} was taken for {text.encoding}. If letters look wrong, set `encoding`.")
        yield table
    else:
        raise _unknown_format(source)


def _text_reader(text: Text) -> Callable[[Text], Table]:
    source = text.source
    start = text.head(_HEAD_CHARACTERS).lstrip()
    root = found[1].lower() if (found := _ROOT_TAG.match(start)) else None
    if source.suffix in _BINARY_SUFFIXES:
        detail = f"{source.name} is not a real {source.suffix} file. Save it again, or name it for what it holds."
        raise ApiError(422, "unreadable_file", detail)
    if root in ("rss", "feed", "rdf:rdf", "atom:feed"):
        return feeds.read_feed
    if root in ("!doctype", "html") or source.suffix in (".html", ".htm", ".xhtml"):
        return pages.read_html
    if start.startswith(("<?xml", "{\\rtf")) or source.suffix in _OTHER_SUFFIXES:
        raise _unknown_format(source)
    if source.suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start):
        return json_records.read_json_lines if json_records.is_json_lines(text) else json_records.read_json
    if source.suffix == ".mallet":
        return mallet.read_mallet
    if source.suffix == ".csv":
        return delimited.read_delimited
    if source.options.one_per_line and source.suffix != ".tsv":
        return pages.read_plain
    return _unlabelled_reader(text)


def _unlabelled_reader(text: Text) -> Callable[[Text], Table]:
    """A .txt may be a table that Excel saved, MALLET's format or one story."""
    layout = delimited.find_layout(text)
    is_table = layout.is_tabular and len(layout.rows) > 1
    if is_table and layout.header.known_names:
        return delimited.read_delimited
    if not (is_table and layout.header.number and layout.dialect["delimiter"] == "\t") and mallet.is_mallet(text):
        return mallet.read_mallet
    if text.source.suffix == ".tsv" or (is_table and layout.holds_stories):
        return delimited.read_delimited
    return pages.read_plain


def _unknown_format(source: Source) -> ApiError:
    return ApiError(
        415,
        "unknown_format",
        f"{source.name} is in no format that can be read. Save it as CSV, xlsx, JSON, JSON Lines, RSS, Atom, "
        "plain text, HTML, PDF or docx, alone or in a zip. If it is one of these, give its `encoding`.",
    )
