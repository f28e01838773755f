from datetime import UTC, datetime

import docx
import pytest

from tests.files.making import as_pdf, as_zip, documents, read, refusal, saved

RSS = """<?xml version="1.0" encoding="{encoding}"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel><title>City desk</title>
<item><guid isPermaLink="false">a</guid><title>Café opens</title><description>Short</description>
<content:encoded><![CDATA[<p>The café opened.</p>]]></content:encoded>
<pubDate>Tue, 05 Mar 2024 05:00:00 EST</pubDate><category>food</category></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>City desk</title>
<entry><id>a</id><title>Café opens</title><content type="html">&lt;p&gt;The café opened.&lt;/p&gt;</content>
<updated>2024-03-05T10:00:00Z</updated><category term="food"/></entry></feed>"""
MOMENT = datetime(2024, 3, 5, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    "feed", [ATOM, *(RSS.format(encoding=name).encode(name) for name in ("utf-8", "iso-8859-1", "utf-16"))]
)
def test_feeds(feed):
    found, report = read(feed, "feed.xml")
    assert found == [
        {"id": "a", "title": "Café opens", "text": "<p>The café opened.</p>", "date": MOMENT, "label": "food"}
    ]
    assert report.notes == []


def test_a_feed_that_was_cut_short_is_noted():
    _, report = read(ATOM.removesuffix("</feed>"), "feed.xml")
    assert "not well-formed" in report.notes[0]


@pytest.mark.parametrize(
    "story",
    [
        "The bridge opened, at last.\nThe mayor came, late.\nRain fell, hard.",
        "Story\n\nThe bridge opened.",
        "1. The bridge opened\n2. The mayor came\n3. The rain fell",
        "2019 was a dry year\n2020 was a wet year\n2021 was a hot year",
        "Bridge\n\tThe bridge opened.\n\tThe mayor came.\n\tRain fell.",
        '["Quoted" words open this story] and it goes on.',
        "&nbsp;The bridge opened early\n&nbsp;The mayor came late\n&nbsp;The rain fell hard",
        "Team\tWon\nCity\t3\nTown\t1",
        "<Acme Corp> said profits rose.",
    ],
)
def test_plain_text_is_one_document(story):
    assert documents(story, "a.txt") == [{"text": story, "metadata": {"file": "a.txt"}}]


def test_one_per_line():
    assert documents("One, two\n\nThree\n", "a.txt", one_per_line=True) == [{"text": "One, two"}, {"text": "Three"}]


def test_a_saved_page_gives_its_story_without_the_teasers():
    page = """<!DOCTYPE html><title>Bridge opens</title>
    <meta property="article:published_time" content="2024-03-05T10:00:00Z">
    <article><p>Teaser</p></article><article><p>The bridge opened to traffic.</p><script>count()</script></article>"""
    (found,) = documents(page, None)
    assert found == {
        "title": "Bridge opens",
        "text": "<article><p>The bridge opened to traffic.</p></article>",
        "date": MOMENT,
    }


def test_a_page_whose_only_article_is_a_teaser_keeps_its_story():
    (found,) = documents("<article><p>Teaser</p></article><div><p>The bridge opened to traffic.</p></div>", "a.html")
    assert "The bridge opened" in found["text"]


def test_pdf_pages_are_joined_and_blank_ones_noted():
    found, report = read(as_pdf(["The govern-", "ment fell.", "Markets rose."], [], ["Rain came."]), "a.pdf")
    assert found[0]["text"].split() == ["The", "government", "fell.", "Markets", "rose.", "Rain", "came."]
    assert "1 of its 3 pages" in report.notes[0]


def test_a_scanned_pdf_says_it_has_no_text():
    error = refusal(as_pdf([]), "a.pdf")
    assert (error.status, error.code) == (422, "no_text")
    assert "has no text" in error.detail


def test_word_tables_are_read_in_their_place():
    document = docx.Document()
    document.add_paragraph("Before ").add_run("the table").bold = True
    document.add_table(1, 1).cell(0, 0).text = "Inside"
    document.add_paragraph("After\tit")
    assert documents(saved(document), "a.docx")[0]["text"] == "Before the table\n\nInside\n\nAfter\tit"


@pytest.mark.parametrize(
    ("content", "name", "status", "code"),
    [
        (b"", "a.csv", 422, "empty_file"),
        (b"id,text\n", "a.csv", 422, "no_documents"),
        (b" \n", "a.txt", 422, "no_documents"),
        (b"[]", "a.json", 422, "no_documents"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "a.png", 415, "unknown_format"),
        (b"<?xml version='1.0'?><orders/>", "a.xml", 415, "unknown_format"),
        (b"{\\rtf1 Story}", "a.rtf", 415, "unknown_format"),
        (as_zip({"[Content_Types].xml": "", "ppt/presentation.xml": ""}), "a.pptx", 415, "unknown_format"),
        (b"%PDF-1.4 and no more", "a.pdf", 422, "unreadable_file"),
        (b"Please sign in", "a.pdf", 422, "unreadable_file"),
        (as_zip({"word/document.xml": "?"}), "a.docx", 422, "unreadable_file"),
        (as_zip({"xl/workbook.xml": "?"}), "a.xlsx", 422, "unreadable_file"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "a password.xlsb", 422, "unreadable_file"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_what_cannot_be_read_is_refused_by_name(content, name, status, code):
    error = refusal(content, name)
    assert (error.status, error.code) == (status, code)
    assert name in error.detail


def test_a_teaser_does_not_displace_a_story_without_paragraph_tags():
    story = "The new bridge opened this morning.<br><br>It took six years to build, and cost twice the estimate."
    page = f"<html><body><div>{story}</div><aside><article><p>Ten summer recipes</p></article></aside></body></html>"
    assert "six years" in documents(page, "a.html")[0]["text"]
