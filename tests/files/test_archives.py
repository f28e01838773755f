import gzip

import pytest

from tests.files.making import as_pdf, as_xlsx, as_zip, documents, read, reading, refusal

TABLE = "id,text\n1,The bridge opened.\n"


def test_gzip_is_read_as_what_it_holds():
    assert documents(gzip.compress(TABLE.encode()), "a.csv.gz") == documents(TABLE, "a.csv")


def test_a_zip_of_everything():
    members = {
        "a.csv": TABLE,
        "sport/final.txt": "The cup was won.",
        "inner.zip": as_zip({"b.jsonl.gz": gzip.compress(b'{"text": "Rain fell."}')}),
        "c.xlsx": as_xlsx(one=[["text"], ["Markets rose."]]),
        "scan.pdf": as_pdf([]),
        "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        "__MACOSX/._a.csv": b"\0\5\26\7",
    }
    upload = reading(as_zip(members), "x.zip")
    assert {record.place: record.fields["text"] for record in upload} == {
        "row 2 of a.csv in x.zip": "The bridge opened.",
        "sport/final.txt in x.zip": "The cup was won.",
        "record 1 of b.jsonl.gz in inner.zip in x.zip": "Rain fell.",
        "row 2 of c.xlsx in x.zip": "Markets rose.",
    }
    assert [skipped.place for skipped in upload.report.skipped] == ["scan.pdf in x.zip", "photo.png in x.zip"]
    assert (upload.report.format, upload.report.num_parts) == ("zip", 4)


def test_a_path_is_the_id_and_a_folder_can_be_the_label():
    found = documents(as_zip({"news/sport/1.txt": "The cup was won."}), "x.zip", label_field="folder")
    assert found == [{"id": "news/sport/1.txt", "label": "sport", "text": "The cup was won."}]


def test_two_exports_that_count_from_one_stay_apart():
    found = documents(as_zip({"a.csv": TABLE, "b.csv": "id,text\n1,Rain fell.\n"}), "x.zip")
    assert len({document["id"] for document in found}) == 2


def test_a_member_with_a_fixable_fault_fails_the_upload():
    error = refusal(as_zip({"a.csv": TABLE, "b.csv": "text,date\nStory,01/02/2024\n"}), "x.zip")
    assert "row 2 of b.csv in x.zip" in error.detail


def test_a_member_with_a_password_is_skipped():
    content = bytearray(as_zip({"a.csv": TABLE, "b.csv": TABLE}))
    content[content.rindex(b"PK\x01\x02") + 8] |= 1
    _, report = read(bytes(content), "x.zip")
    assert "password" in report.skipped[0].reason


@pytest.mark.parametrize("content", [as_zip({"a.csv": TABLE}), gzip.compress(TABLE.encode())], ids=["zip", "gzip"])
def test_an_archive_that_was_cut_short_is_refused(content):
    assert refusal(content[:-12], "x").code == "unreadable_file"


LONG = b"text\n" + b"word " * 100
PAST_A_LIMIT = [
    ("max_unpacked_bytes", 400, as_zip({"a.csv": LONG})),
    ("max_unpacked_bytes", 400, gzip.compress(LONG)),
    ("max_unpacked_bytes", 900, as_zip({"a.gz": gzip.compress(LONG), "b.gz": gzip.compress(LONG)})),
    ("max_archive_members", 2, as_zip({"a.txt": "One", "x.zip": as_zip({"b.txt": "Two"})})),
    ("max_nesting", 2, gzip.compress(gzip.compress(gzip.compress(LONG)))),
    ("max_document_characters", 400, LONG),
    ("max_document_characters", 5, b'{"tokens": ["one", "two"]}'),
    ("max_parsed_bytes", 400, LONG),
    ("max_parsed_bytes", 400, as_xlsx(one=[["text"], ["Story"]])),
    ("max_parsed_bytes", 400, as_pdf(["Story"])),
]


@pytest.mark.parametrize(("limit", "value", "content"), PAST_A_LIMIT, ids=range(len(PAST_A_LIMIT)))
def test_past_a_limit_the_answer_names_it(limit, value, content):
    assert documents(content, "x")
    error = refusal(content, "x", limits={limit: value})
    assert error.status == 413
    assert f"TOPICDESK_{limit.upper()}" in error.detail
