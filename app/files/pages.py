"""Files that are one document each: plain text, HTML, PDF and Word."""

import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import PurePosixPath

from app.errors import ApiError
from app.files.decoding import Text
from app.files.report import Part
from app.files.source import Row, Source, Table

# PDFium is not thread-safe, even across different documents.
_PDFIUM_LOCK = threading.Lock()
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SPACING = {
    _WORD + tag: spacing
    for tag, spacing in {"p": "\n\n", "br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}.items()
}
# A text box is stored twice, once for older readers, and tracked changes keep moved text at its old place too.
_WORD_COPIES = ("{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback", f"{_WORD}moveFrom")


def _one_document(source: Source, part: Part, **found: str | None) -> Table:
    folder = PurePosixPath(source.path).parent.name if source.in_zip else None
    row = {name: value.strip() for name, value in (found | {"file": source.path, "folder": folder}).items() if value}
    roles: dict[str, str] = {"text": "text"} | {role: role for role in ("title", "date") if role in row}
    if source.in_zip:
        roles["id"] = "file"  # A bare file name is too often the same for different documents.
    return Table(part, lambda: iter([(1, dict(row))]), unit=None, roles=roles)


def read_plain(text: Text) -> Table:
    def lines() -> Iterator[Row]:
        return ((number, {"text": line.strip()}) for number, line in enumerate(text.lines(), 1) if line.strip())

    if text.source.options.one_per_line:
        return Table(text.part("text"), lines, "line", roles={"text": "text"})
    return _one_document(text.source, text.part("text"), text=text.whole())


def read_html(text: Text) -> Table:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

    page = LexborHTMLParser(text.whole())

    def meta(name: str) -> str | None:
        tag = page.css_first(f'meta[property="{name}"], meta[name="{name}"]')
        return tag.attributes.get("content") if tag else None

    def prose_length(node: LexborNode) -> int:
        """Menus are links, and a story need not be in <p> tags."""
        return len("".join(node.text().split())) - sum(len("".join(link.text().split())) for link in node.css("a"))

    heading = page.css_first("head > title")
    found = {
        "title": meta("og:title") or (heading.text() if heading else None),
        "date": meta("article:published_time") or meta("date"),
        "author": meta("author"),
        "url": meta("og:url"),
    }
    page.strip_tags(["script", "style", "svg", "template"])
    story = page.body
    if story and story.text().strip():
        # A saved page surrounds its story with menus and teasers, and a teaser may be an <article> too.
        for tag in ("main", "article"):
            candidate = max(story.css(tag), key=prose_length, default=None)
            if candidate and prose_length(candidate) > 0.6 * prose_length(story):
                story = candidate
        found["text"] = story.html
    return _one_document(text.source, text.part("html"), **found)


def read_pdf(source: Source) -> Table:
    import pypdfium2  # type: ignore[import-untyped]

    source.check_parsed_size(source.size)
    pages = []
    with source.parsing("a PDF"), _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(source.open().read())) as pdf:
        for page in pdf:
            with closing(page), closing(page.get_textpage()) as layer:
                # PDFium puts \x02 where a word was hyphenated at the end of a line.
                pages.append(layer.get_text_bounded().replace("\r\n", "\n").replace("\x02", "").strip())
    if not any(pages):
        detail = f"{source.name} has no text: it is probably a scan. Run OCR on it to add a text layer."
        raise ApiError(422, "no_text", detail)
    table = _one_document(source, Part(name=source.name, format="pdf"), text="\n\n".join(filter(None, pages)))
    if blank := pages.count(""):
        table.notes.append(f"{source.name} has no text on {blank} of its {len(pages)} pages. Scanned pages need OCR.")
    return table


def read_docx(source: Source) -> Table:
    import docx

    with source.parsing("a Word document"):
        body = docx.Document(source.open()).element.body
        for copy in list(body.iter(*_WORD_COPIES)):
            copy.clear()
        # `Document.paragraphs` would leave out tables, text boxes and tracked insertions.
        pieces = [_WORD_SPACING.get(node.tag) or node.text or "" for node in body.iter(f"{_WORD}t", *_WORD_SPACING)]
    return _one_document(source, Part(name=source.name, format="docx"), text="".join(pieces))
