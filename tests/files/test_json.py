import json
from datetime import UTC, datetime

import pytest

from tests.files.making import as_json_lines, documents, read, refusal

STORIES = [{"id": "a", "text": "The bridge opened."}, {"id": "b", "text": "Rain delayed\u2028the count."}]
SHAPES = {
    "array": json.dumps(STORIES),
    "indented": json.dumps(STORIES, indent=2),
    "array with a record a line": "[\n" + ",\n".join(map(json.dumps, STORIES)) + "\n]",
    "lines": as_json_lines(STORIES),
    "lines with commas": as_json_lines(STORIES).replace("\n", ",\r\n"),
    "envelope": json.dumps({"response": {"facets": [{"count": 2}], "docs": STORIES}}),
    "envelope with a message": json.dumps({"message": "OK", "data": STORIES}),
    "envelope with a title": json.dumps({"title": "City desk", "description": "Latest", "items": STORIES}),
    "several lists": json.dumps({"train": STORIES[:1], "test": STORIES[1:]}),
    "pages": as_json_lines({"page": 1, "articles": [story]} for story in STORIES),
    "by id": json.dumps({story["id"]: {"text": story["text"]} for story in STORIES}),
    "by column": json.dumps({key: dict(enumerate(story[key] for story in STORIES)) for key in ("id", "text")}),
    "lists by column": json.dumps({key: [story[key] for story in STORIES] for key in ("id", "text")}),
    "columns and data": json.dumps({"columns": ["id", "text"], "data": [list(story.values()) for story in STORIES]}),
}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", None])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_documents(shape, name):
    assert documents(SHAPES[shape], name) == STORIES


def test_strings_are_documents():
    assert documents('{"documents": ["One", "Two"]}', "a.json") == [{"text": "One"}, {"text": "Two"}]


def test_a_story_is_not_mistaken_for_its_attachments():
    story = {"title": "Bridge", "body": "The bridge opened.", "photos": [{"title": "The mayor"}]}
    (found,) = documents(json.dumps(story), "a.json")
    assert found == {"title": "Bridge", "text": "The bridge opened.", "metadata": {"photos": '[{"title":"The mayor"}]'}}


def test_nested_fields_are_found_and_the_rest_is_flattened():
    story = {
        "_id": 7,
        "source": {"id": "wire"},
        "headline": {"main": "Bridge"},
        "fields": {"bodyText": "The bridge opened to traffic."},
        "abstract": "It opened.",
        "pub_date": "2024-03-05T10:00:00+0100",
        "tags": ["roads", "city"],
        "desk": None,
    }
    assert documents(json.dumps([story]), "a.json") == [
        {
            "id": "7",
            "title": "Bridge",
            "text": "The bridge opened to traffic.",
            "date": datetime(2024, 3, 5, 9, tzinfo=UTC),
            "metadata": {"source.id": "wire", "abstract": "It opened.", "tags": "roads, city"},
        }
    ]


def test_a_summary_stands_in_for_a_missing_text():
    stories = [{"content": "The bridge opened to traffic.", "description": "Open"}, {"description": "Rain"}]
    assert [found["text"] for found in documents(json.dumps(stories), "a.json")] == [stories[0]["content"], "Rain"]


def test_dotted_paths_name_fields():
    content = json.dumps({"hits": [{"a": {"b": "Story"}, "key": {"n": 3}}]})
    assert documents(content, "a.json", text_field="a.b", id_field="key.n") == [{"id": "3", "text": "Story"}]


def test_a_field_may_first_appear_late():
    late = {"title": "Late", "label": "city", "kind": "brief"}
    content = as_json_lines([{"text": "Story"}] * 300 + [late])
    assert documents(content, "a.jsonl")[-1] == {"title": "Late", "label": "city", "metadata": {"kind": "brief"}}
    assert documents(content, "a.jsonl", label_field="kind")[-1]["label"] == "brief"


def test_bad_lines_are_skipped_with_their_number():
    lines = ['{"text": "cut sho', '{"text": "Fine"}', "", "12", '{"text": " "}', '{"tokens": ["a", 1]}']
    found, report = read("\n".join(lines), "a.jsonl")
    assert found == [{"text": "Fine"}]
    assert [skipped.place for skipped in report.skipped] == [f"line {number} of a.jsonl" for number in (1, 4, 5, 6)]


def test_nan_and_half_an_emoji_do_not_lose_the_story():
    assert documents('{"text": "Cut \\ud83d", "score": NaN, "title": NaN}', "a.jsonl") == [{"text": "Cut ?"}]


@pytest.mark.parametrize("depth", [300, 1000])
def test_a_value_that_is_nested_too_deeply_is_refused(depth):
    assert refusal('{"text": "One", "a": ' + "[" * depth + "]" * depth + "}", "a.json").status == 422


@pytest.mark.parametrize("content", ['[{"text": "One"},\n{"text": ', "[" * 5000 + "]" * 5000])
def test_broken_json_is_refused(content):
    error = refusal(content, "a.json")
    assert (error.status, error.code) == (422, "invalid_json")


LONG = "The new bridge over the river opened to traffic this morning after six years of work."


@pytest.mark.parametrize("as_file", [json.dumps, as_json_lines])
@pytest.mark.parametrize(
    "story",
    [
        {"nr": 1, "sisu": LONG, "images": [{"description": "The town hall"}]},
        {"title": "Bridge", "description": LONG, "items": [{"title": "photo one"}]},
        {"headline": "Bridge", "paragraphs": [LONG]},
        {"headline": "Bridge", "content_elements": [{"type": "text", "content": LONG}, {"type": "image"}]},
    ],
)
def test_a_story_is_found_beside_captions_and_in_paragraphs(story, as_file):
    assert [document["text"] for document in documents(as_file([story, story]), "a.json")] == [LONG, LONG]


def test_an_id_is_never_rounded():
    lines = as_json_lines([{"id": 2**64 - 1, "text": "One"}, {"id": 10**23 + 1, "text": "Two"}])
    assert [document["id"] for document in documents(lines, "a.jsonl")] == [str(2**64 - 1)]
