import pytest

from tests.files.making import documents, read, refusal

STORIES = {
    "gb18030": "市议会今天通过了新的预算，用于修建学校和医院。",
    "cp1251": "Городской совет сегодня утвердил новый бюджет на школы и больницы.",
    "cp932": "市議会は本日、学校と病院のための新しい予算を可決しました。",
    "cp1252": "A câmara aprovou o “orçamento” da educação – três milhões.",
}


@pytest.mark.parametrize("encoding", STORIES)
def test_older_encodings_are_detected(encoding):
    assert documents(f"text\n{STORIES[encoding]}\n".encode(encoding), "a.csv") == [{"text": STORIES[encoding]}]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "gb18030"])
def test_the_first_accent_may_come_late(encoding):
    story = STORIES.get(encoding, "Café 市议会") * 4
    content = "text\n" + ("plain words " * 200 + "\n") * 600 + story
    assert documents(content.encode(encoding), "a.csv")[-1] == {"text": story}


@pytest.mark.parametrize("shift", range(3))
def test_a_sample_that_ends_inside_a_character_is_still_utf8(shift):
    story = STORIES["gb18030"] * 200
    found, report = read("text\n" + "x" * shift + f"{story}\n" * 90, "a.csv")
    assert (found[-1], report.encoding) == ({"text": story}, "utf-8")


def test_a_doubtful_guess_is_noted():
    _, report = read(b"text\nThe caf\xe9 opened at last\n", "a.csv")
    assert "`encoding`" in report.notes[0]


def test_a_given_encoding_is_used_and_checked():
    assert documents("text\nØl\n".encode("cp865"), "a.csv", encoding="cp865") == [{"text": "Øl"}]
    assert documents("text\nØl\n".encode("utf-8-sig"), "a.csv", encoding="UTF-8") == [{"text": "Øl"}]
    assert refusal("text\nØl\n".encode("cp1252"), "a.csv", encoding="utf-8").code == "wrong_encoding"


@pytest.mark.parametrize("encoding", ["klingon", "zip", "utf\0"])
def test_an_unknown_encoding_is_refused(encoding):
    assert refusal("text\nStory\n", "a.csv", encoding=encoding).code == "unknown_encoding"


@pytest.mark.parametrize("story", [*STORIES.values(), "It cost “£5”."])
@pytest.mark.parametrize("damage", [b"\xc3", b"\xe9 noir"])
def test_a_broken_byte_in_utf8_is_pointed_out_and_garbles_nothing(story, damage):
    error = refusal(f"text\n{story}\nUn caf".encode() + damage + b"\n", "a.csv")
    assert error.code == "wrong_encoding"
    assert "Un caf'" in error.detail
