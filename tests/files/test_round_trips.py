"""Write, then read back."""

import gzip
import json
from datetime import UTC, datetime

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.errors import ApiError
from tests.files.making import as_csv, as_json_lines, as_pdf, as_xlsx, as_zip, documents, read

seeded = settings(
    derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)

anything = st.text(st.characters(codec="utf-8"), max_size=20)
words = anything.filter(str.strip)
numbers = st.floats(allow_nan=False, allow_infinity=False)
moments = st.datetimes(datetime(1800, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
keys = anything | st.sampled_from(["text", "title", "category", "a.b", "metadata.a", "a", "tokens"])
optional = {
    "id": words,
    "title": anything,
    "date": moments,
    "label": words,
    "metadata": st.dictionaries(keys, anything | st.integers(-(2**62), 2**62) | numbers | st.booleans(), min_size=1),
    "vector": st.lists(numbers, min_size=1, max_size=3),
}
api_documents = (
    st.fixed_dictionaries({"text": words}, optional=optional)
    | st.fixed_dictionaries({"tokens": st.lists(words, min_size=1, max_size=3)}, optional=optional)
    | st.fixed_dictionaries({"title": words}, optional={key: optional[key] for key in ("id", "label", "metadata")})
)
cells = st.text(""" ,;|\t\n"'\\=aZ9é語""", max_size=20).map(str.strip).filter(bool)
stories = st.lists(st.tuples(cells, cells), min_size=1, max_size=5)


@seeded
@given(st.lists(api_documents, min_size=1, max_size=4, unique_by=lambda document: document.get("id", object())))
def test_the_api_shape_reads_back_exactly(written):
    records = [
        document | {"date": document["date"].isoformat()} if "date" in document else document for document in written
    ]
    assert documents(as_json_lines(records), "a.jsonl") == written
    assert documents(json.dumps({"documents": records}), "a.json") == written


@seeded
@given(stories, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_csv_reads_back(rows, delimiter, encoding):
    content = as_csv([("title", "text"), *rows], delimiter=delimiter).encode(encoding)
    assert documents(content, "a.csv") == [{"title": title, "text": text} for title, text in rows]


@settings(seeded, max_examples=20)
@given(stories.filter(lambda rows: not any(cell.startswith("=") for row in rows for cell in row)))
def test_a_workbook_reads_back(rows):
    found = documents(as_xlsx(one=[("title", "text"), *rows]), "a.xlsx")
    assert found == [{"title": title, "text": text} for title, text in rows]


SOUND_FILES = [
    ("a.csv", b'id,text,date\n1,"One, two",25/03/2024\n2,Three,5 Mar 2024 10:00 EST\n'),
    ("a.txt", b"doc1\tsport\tThe cup was won\ndoc2\tcity\tThe bridge opened\n"),
    ("a.json", b'{"items": [{"id": 1, "text": "One", "date": 1709596800, "tags": ["a"], "by": {"desk": "b"}}]}'),
    ("a.rss", b"<rss><channel><item><title>One</title><pubDate>5 Mar 2024</pubDate></item></channel></rss>"),
    ("a.html", b"<html><title>One</title><p>Two</p>"),
    ("a.pdf", as_pdf(["One"])),
    ("a.xlsx", as_xlsx(one=[["text"], ["One"]])),
    ("a.zip", as_zip({"a.csv": "text\nOne\n"})),
    ("a.gz", gzip.compress(b"text\nOne\n")),
]


@settings(seeded, max_examples=300)
@given(st.sampled_from(SOUND_FILES), st.floats(0, 1), st.integers(0, 8), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(file, position, lost, noise):
    name, content = file
    start = int(position * len(content))
    try:
        found, report = read(content[:start] + noise + content[start + lost :], name)
    except ApiError as error:
        outcome = error.status
    else:
        outcome = report.rows_read == len(found) + report.num_skipped
    assert outcome in (True, 413, 415, 422)
