"""From what a caller sent to running text with spaces between its words."""

import html
import re
from functools import cache
from importlib import import_module
from types import ModuleType

from selectolax.lexbor import LexborHTMLParser

HAN = re.compile("([\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af]+)")
_NEVER_OPENS_HAN = bytes(range(0xE3))
"""In UTF-8. Deleting these is several times quicker than searching for Chinese."""

# Wire copy writes <Acme Corp> and x < y, which a parser would swallow. So only certain markup counts.
_MARKUP = re.compile(r"</[a-z]\w*\s*>|<(?:br|hr|p|li|div)\s*/?>|<\w+\s+[\w:-]+\s*=|<!--|<!doctype", re.IGNORECASE)
_BLOCK_TAG = re.compile(
    r"(?=</?(?:address|article|aside|blockquote|br|button|caption|dd|div|dt|figcaption|figure|footer|h[1-6]|header"
    r"|hr|img|label|li|main|ol|option|p|pre|section|table|td|th|title|tr|ul)\b)",
    re.IGNORECASE,
)
_UNREAD_TAGS = ["script", "style", "noscript", "template", "svg", "nav", "iframe"]
_MOST_TAGS_AT_ONCE = 5_000  # The parser's time grows with the square of the nesting depth.
_ENTITY = re.compile(r"&#?\w{1,32};|&nbsp")
# Each pattern opens with a literal, which lets the search skip ahead. An address's first part is cut separately.
_ADDRESS_TAILS = {
    "://": re.compile(r"://[!-~]+"),
    "www.": re.compile(r"www\.[!-~]+"),
    "@": re.compile(r"@[\w-]+\.[a-z][a-z\d.-]+", re.A),
}
_ADDRESS_HEAD = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"


def visible_text(text: str) -> str:
    """What a reader would see. Plain text passes through, except that entities are decoded."""
    if "<" in text and _MARKUP.search(text):
        before, *tags = _BLOCK_TAG.sub("\n\n", text).split("<")
        starts = range(0, len(tags), _MOST_TAGS_AT_ONCE)
        pieces = ("<".join(["" if at else before, *tags[at : at + _MOST_TAGS_AT_ONCE]]) for at in starts)
        return "\n".join(map(_page_text, pieces)).strip()
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _page_text(markup: str) -> str:
    page = LexborHTMLParser(markup)
    page.strip_tags(_UNREAD_TAGS)
    return page.text()


def without_addresses(text: str) -> str:
    """Web and e-mail addresses become a full stop."""
    for marker, tail in _ADDRESS_TAILS.items():
        if marker in text:
            *before, last = tail.split(text)
            text = " . ".join([*(piece.rstrip(_ADDRESS_HEAD) for piece in before), last])
    return text


def segmented(text: str) -> str:
    """Spaces between Chinese words. The segmenter sees Chinese alone, so it cannot shred COVID-19 or don't."""
    if text.isascii() or not text.encode(errors="ignore").translate(None, _NEVER_OPENS_HAN):
        return text
    pieces = HAN.split(text)
    if len(pieces) > 1:
        pieces[1::2] = f" {' '.join(_jieba().cut('|'.join(pieces[1::2])))} ".split("|")
    return "".join(pieces)


def is_chinese_noun(word: str) -> bool:
    return bool(_jieba().tag(word)[0][1].startswith("n"))


@cache
def _jieba() -> ModuleType:
    return import_module("rjieba")  # It loads a dictionary, which most services never need.


def join_title(title: str | None, text: str | None) -> str:
    """One text to model. The blank line keeps a phrase from spanning the two."""
    return "\n\n".join(visible_text(part) for part in (title, text) if part)
