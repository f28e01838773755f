"""RSS and Atom."""

import io
from typing import Any

from app.files.columns import ROLES
from app.files.decoding import Text
from app.files.source import Table


def read_feed(text: Text) -> Table:
    import feedparser  # type: ignore[import-untyped]

    with text.source.parsing("a feed"):
        # Given a string, feedparser would open it as a path or a URL. The header overrides the XML declaration.
        feed = feedparser.parse(
            io.BytesIO(text.whole().strip().encode()),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    table = Table(
        text.part("atom" if feed.get("version", "").startswith("atom") else "rss"),
        lambda: enumerate(map(_row, feed.entries), 1),
        "item",
        roles={role: role for role in ROLES} | {"label": "category"},
    )
    if feed.bozo:
        table.notes.append(f"{text.source.name} is not well-formed XML, so check that no item is missing.")
    return table


def _row(entry: Any) -> dict[str, Any]:
    texts = [content.get("value", "") for content in entry.get("content", [])] + [entry.get("summary", "")]
    categories = [tag["term"] for tag in entry.get("tags", []) if tag.get("term")]
    row = {
        "id": entry.get("id") or entry.get("link"),
        "title": entry.get("title"),
        "text": max(texts, key=len),
        "date": entry["published"] if "published" in entry else entry.get("updated"),
        "category": categories[0] if categories else None,
        "categories": categories if len(categories) > 1 else None,
        "author": entry.get("author"),
        "url": entry.get("link") if "/" in entry.get("link", "") else None,  # feedparser offers any id as a link.
    }
    return {name: value for name, value in row.items() if value}
