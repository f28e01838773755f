"""RSS and Atom."""

import io
import re
from collections import Counter
from typing import Any

import orjson
from xxhash import xxh3_64_hexdigest

from app.files.columns import ROLES
from app.files.decoding import Text
from app.files.source import Table

# feedparser would take a photo's caption, title and category for the story's own.
_ABOUT_MEDIA = re.compile(r"(</?)media:(description|title|category|keywords)\b[^<>]*?(/?>)")


def read_feed(text: Text) -> Table:
    import feedparser  # type: ignore[import-untyped]

    with text.source.parsing("a feed"):
        # Given a string, feedparser would open it as a path or a URL. The header overrides the XML declaration.
        feed = feedparser.parse(
            io.BytesIO(_ABOUT_MEDIA.sub(r"\1attached_\2\3", text.whole().strip()).encode()),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    links = Counter(entry.get("link") for entry in feed.entries)
    table = Table(
        text.part("atom" if feed.get("version", "").startswith("atom") else "rss"),
        lambda: enumerate((_row(entry, links) for entry in feed.entries), 1),
        "item",
        roles={role: role for role in ROLES} | {"label": "category"},
    )
    if feed.bozo:
        table.notes.append(f"{text.source.name} is not well-formed XML, so check that no item is missing.")
    return table


def _row(entry: Any, links: Counter[str]) -> dict[str, Any]:
    texts = [content.get("value", "") for content in entry.get("content", [])] + [entry.get("summary", "")]
    categories = [tag["term"] for tag in entry.get("tags", []) if tag.get("term")]
    row = {
        "id": entry.get("id") or entry.get("link"),
        "title": entry.get("title") or entry.get("attached_title"),
        "text": max(texts, key=len) or entry.get("attached_description"),
        "date": entry["published"] if "published" in entry else entry.get("updated"),
        "category": categories[0] if categories else None,
        "categories": categories if len(categories) > 1 else None,
        "author": entry.get("author"),
        "url": entry.get("link") if "/" in entry.get("link", "") else None,  # feedparser offers any id as a link.
    }
    if not entry.get("id") and row["id"] and links[row["id"]] > 1:  # Alerts often all link to one page.
        row["id"] += f"~{xxh3_64_hexdigest(orjson.dumps(row))}"
    return {name: value for name, value in row.items() if value}
