"""Which column is the text, id, title, date and label: by the caller's word, then by name, then by content."""

from collections import defaultdict
from itertools import islice
from statistics import fmean
from typing import Any

from app.errors import ApiError
from app.files.dates import readings
from app.files.names import named_for, plain, role_of
from app.files.options import NO_FIELD, ReadOptions
from app.files.source import Table

ROLES = ("text", "id", "title", "date", "label")
METADATA_PREFIX = "metadata."
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2000

type Sample = dict[str, list[Any]]  # The first values of each column, without the empty ones.


def choose_columns(table: Table, options: ReadOptions) -> dict[str, str]:
    """Column names by role. A role that no column plays is absent."""
    sample = _sample(table)
    chosen = {}
    for role, wanted in options.named_fields().items():
        if wanted == NO_FIELD:
            chosen[role] = NO_FIELD
        elif name := _find_named(table, sample, role, wanted):
            chosen[role] = name
    guessed = table.roles if table.roles is not None else _guess(sample, chosen)
    chosen |= {role: name for role, name in guessed.items() if role not in chosen and name not in chosen.values()}
    chosen = {role: chosen[role] for role in ROLES if chosen.get(role, NO_FIELD) != NO_FIELD}
    if sample and not {"text", "title"} & chosen.keys() and "tokens" not in sample:
        detail = f"No column of {table.part.name} looks like text. Set `text_field` to one of: {_listed(sample)}."
        raise ApiError(422, "no_text_field", detail)
    return chosen


def _sample(table: Table) -> Sample:
    sample: Sample = defaultdict(list, {name: [] for name in table.names})
    for _, row in islice(table.rows(), _SAMPLE_ROWS):
        for name, value in row.items() if isinstance(row, dict) else ():
            values = sample[name]
            if value not in (None, "", []):
                value = joined_paragraphs(value) or value
                values.append(value[:_SAMPLE_CHARACTERS] if isinstance(value, str | list) else value)
    return dict(sample)


def joined_paragraphs(value: Any) -> str:
    """A story that comes as a list of paragraphs, or of blocks that each have a text. Otherwise nothing."""
    if not isinstance(value, list):
        return ""
    pieces = [piece for item in value for piece in (_texts_of(item) if isinstance(item, dict) else [item])]
    return "\n\n".join(pieces) if is_prose(pieces) else ""


def _texts_of(block: dict[str, Any]) -> list[str]:
    return [text for name, text in block.items() if isinstance(text, str) and role_of(name) == "text"]


def _find_named(table: Table, sample: Sample, role: str, wanted: str) -> str | None:
    if wanted in sample:
        return wanted
    if alike := [name for name in sample if plain(name) == plain(wanted) != ""]:
        return alike[0]
    if table.unit is None:
        return None  # In a mixed archive the option is meant for the tables.
    if not table.names and any(isinstance(row, dict) and wanted in row for _, row in table.rows()):
        return wanted
    detail = f"{table.part.name} has no field {wanted!r}. Set `{role}_field` to one of: {_listed(sample)}."
    raise ApiError(422, "no_text_field" if role == "text" else "unknown_field", detail)


def _listed(sample: Sample) -> str:
    return ", ".join(name[:60] for name in islice(sample, 50))


def _guess(sample: Sample, chosen: dict[str, str]) -> dict[str, str]:
    free = [name for name in sample if name not in chosen.values() and not name.startswith(METADATA_PREFIX)]
    guessed = {}
    for role in ("id", "title", "date", "label"):
        names = [name for name in named_for(role, free) if role != "date" or _may_be_dates(name, sample[name])]
        if names and role not in chosen:
            guessed[role] = next((name for name in names if sample[name]), names[0])
    free = [name for name in free if name not in guessed.values() and name not in ("tokens", "vector")]

    title = chosen.get("title") or guessed.get("title")
    if "text" not in chosen and (text := _text_column(sample, free, title)):
        guessed["text"] = text
        free.remove(text)
        if title is None and role_of(text) is None and (title := _title_column(sample, free, text)):
            guessed["title"] = title
    if "date" not in guessed and (dated := [name for name in free if _are_written_dates(sample[name])]):
        guessed["date"] = dated[0]
    return guessed


def _text_column(sample: Sample, free: list[str], title: str | None) -> str | None:
    def length(name: str) -> int:
        return sum(len(str(value)) for value in sample[name] if isinstance(value, str | list))

    full, summaries = named_for("text", free), named_for("summary", free)
    if full and plain(full[0]) == "text" and (sample[full[0]] or not any(map(length, full + summaries))):
        return full[0]
    named = max(full + summaries, key=length, default=None)
    # An unknown name must show by its content that it holds the story, and not a byline or a caption.
    rivals = [name for name in (named, title) if name in sample]
    bar = 2 * max(map(length, rivals), default=0)
    prose = [name for name in free if is_prose(sample[name]) and length(name) > bar and "tokens" not in sample]
    return max(prose, key=length, default=named)


def _title_column(sample: Sample, free: list[str], text: str) -> str | None:
    """For a header in an unknown language: the one other column of short, distinct phrases."""
    titles = [
        name
        for name in free
        if is_prose(values := sample[name])
        and len(set(values)) >= 0.9 * len(sample[text])
        and fmean(map(len, values)) < 200
        and not _are_written_dates(values)
    ]
    return titles[0] if len(titles) == 1 else None


def is_prose(values: list[Any]) -> bool:
    return sum(map(_is_phrase, values)) > len(values) / 2 and all(isinstance(value, str) for value in values)


def _is_phrase(value: object) -> bool:
    """Three words or more, or a run of a script that is written without spaces. Not a link or embedded JSON."""
    if not isinstance(value, str) or value.startswith(("{", "['", '["', "[{", "http://", "https://")):
        return False
    return value.count(" ") >= 2 or sum(letter >= "\u0e00" for letter in value[:40]) >= 6


def _may_be_dates(name: str, values: list[Any]) -> bool:
    """`published` may hold yes and no, and `data` is a date only in some languages."""
    return name == "date" or not values or any(any(readings(value)) for value in values)


def _are_written_dates(values: list[Any]) -> bool:
    """A bare number could count anything, so without a name to go by it is not taken for a date."""
    return bool(values) and all(
        len(text := str(value)) >= 8 and not text.replace(".", "", 1).isdigit() and any(readings(value))
        for value in values[:20]
    )
