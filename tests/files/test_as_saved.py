"""Habits of the programs that write people's files."""

import zipfile
from datetime import UTC, date, datetime
from io import BytesIO

import docx
import openpyxl
import pytest
import xlwt
from docx.oxml import OxmlElement

from tests.files.making import as_ods, as_xlsx, as_zip, documents, read, saved

STORIES = ["The council met today", "Rain flooded the river banks", "The team won the cup", "Prices rose again in May"]
PHOTO = """<media:content url="http://example.org/a.jpg"><media:title>IMG_2041</media:title>
    <media:category>photo</media:category><media:keywords>crowd</media:keywords>
    <media:description type="plain">Fans celebrate outside the stadium on Monday</media:description></media:content>"""


def as_rss(*items):
    channel = "".join(f"<item>{item}</item>" for item in items)
    return f'<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/"><channel>{channel}</channel></rss>'


def test_what_a_feed_says_of_a_photo_counts_only_where_the_story_says_nothing():
    story = "<title>Cup</title><category>Sport</category><description>We won.</description>"
    expected = {"title": "Cup", "text": "We won.", "label": "Sport"}
    assert documents(as_rss(PHOTO + story, story + PHOTO), "a.rss") == [expected] * 2
    assert documents(as_rss(PHOTO), "a.rss")[0]["text"].startswith("Fans celebrate")


def test_items_that_share_a_link_keep_ids_of_their_own():
    items = [f"<link>http://example.org/alerts</link><description>{story}</description>" for story in STORIES]
    ids, later = ([each["id"] for each in documents(as_rss(*some), "a.rss")] for some in (items, items[1:]))
    assert (len(set(ids)), later) == (4, ids[1:])


@pytest.mark.parametrize("missing", ["NA", "NULL", "\\N", "#N/A", "NaN"])
def test_a_mark_for_no_value_is_no_title_label_or_text(missing):
    found, report = read(f"title,text,label\n{missing},{STORIES[0]},{missing}\nCup,{missing},sport\n", "a.csv")
    assert found == [
        {"text": STORIES[0], "metadata": {"title": missing, "label": missing}},
        {"title": "Cup", "label": "sport", "metadata": {"text": missing}},
    ]
    assert len(report.notes) == 3


@pytest.mark.parametrize(("top", "left"), [(1, 1), (4, 3)])
def test_a_cell_that_is_merged_down_counts_in_each_of_its_rows(top, left):
    sheet = (workbook := openpyxl.Workbook()).active
    rows = [
        ("date", "section", "text"),
        (date(2024, 3, 1), "Local", STORIES[0]),
        *((None, None, s) for s in STORIES[1:]),
    ]
    for row, cells in enumerate(rows, top):
        for column, value in enumerate(cells, left):
            sheet.cell(row, column, value)
    for column, height in ((left, 3), (left + 1, 2)):
        sheet.merge_cells(start_row=top + 1, end_row=top + height, start_column=column, end_column=column)
    day = datetime(2024, 3, 1, tzinfo=UTC)
    found = [(each.get("date"), each.get("label")) for each in documents(saved(workbook), "a.xlsx")]
    assert found == [(day, "Local"), (day, "Local"), (day, None), (None, None)]


def test_a_merge_in_an_ods_sheet_is_found_past_repeated_rows_and_columns():
    def cell(text, height=1):
        about = f'office:value-type="string" table:number-rows-spanned="{height}"'
        return f"<table:table-cell {about}><text:p>{text}</text:p></table:table-cell>"

    def row(first, text, height=1):
        cells = (cell(first, height) if first else "<table:covered-table-cell/>") + cell(text)
        return f'<table:table-row><table:table-cell table:number-columns-repeated="2"/>{cells}</table:table-row>'

    blank = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
    rows = [row("section", "text"), row("Local", STORIES[0], height=2), row(None, STORIES[1]), row(None, STORIES[2])]
    found = documents(as_ods(blank + "".join(rows)), "a.ods")
    assert [each.get("label") for each in found] == ["Local", "Local", None]


@pytest.mark.parametrize("counts_days_from_1904", [False, True])
def test_an_excel_97_workbook_keeps_its_ids_dates_merges_and_hidden_sheets(counts_days_from_1904):
    workbook = xlwt.Workbook()
    workbook.dates_1904 = counts_days_from_1904
    sheet, drafts = workbook.add_sheet("stories"), workbook.add_sheet("drafts")
    for column, name in enumerate(["id", "text", "date"]):
        sheet.write(0, column, name)
    for row, text in enumerate(["Café prices rose", "央行今天宣布降息"], 1):
        sheet.write(row, 0, row)
        sheet.write(row, 1, text)
    sheet.write_merge(1, 2, 2, 2, date(2024, 3, 1), xlwt.easyxf(num_format_str="D-MMM-YY"))
    drafts.write(0, 0, "text")
    drafts.write(1, 0, STORIES[0])
    drafts.visibility = 1  # Hidden.

    found, report = read(saved(workbook), "a.xls")
    day = datetime(2024, 3, 1, tzinfo=UTC)
    assert found == [
        {"id": "1", "text": "Café prices rose", "date": day},
        {"id": "2", "text": "央行今天宣布降息", "date": day},
    ]
    assert (report.format, [skipped.reason for skipped in report.skipped]) == ("xls", ["The sheet is hidden."])


def test_a_codebook_beside_the_stories_is_skipped():
    codebook = [["Column", "Description"], ["body", "The full text of the story"]]
    found, report = read(as_xlsx(stories=[["body"], STORIES[:1]], codebook=codebook), "a.xlsx")
    assert (found, report.num_skipped) == ([{"text": STORIES[0]}], 1)


def test_a_folders_scripts_and_version_control_are_no_stories():
    members = {
        "a.txt": STORIES[0],
        ".git/config": "[core] bare = false",
        "page/a.js": "let a = 1",
        "page/a.css": "p {}",
    }
    found, report = read(as_zip(members), "a.zip")
    assert ([each["id"] for each in found], report.num_skipped) == (["a.txt"], 2)


def test_every_kind_of_break_parts_words_in_a_document_from_word_on_the_web():
    paragraph = (document := docx.Document()).add_paragraph("one")
    for tag, word in (("w:cr", "two"), ("w:ptab", "three")):
        paragraph.add_run().element.append(OxmlElement(tag))
        paragraph.add_run(word)
    with zipfile.ZipFile(BytesIO(saved(document))) as package:
        members = {
            name.replace("document.xml", "document2.xml"): package.read(name).replace(b"document.xml", b"document2.xml")
            for name in package.namelist()
        }
    assert documents(as_zip(members), "a.docx")[0]["text"].split() == ["one", "two", "three"]


@pytest.mark.parametrize(
    ("written", "hour"),
    [
        ("March 25, 2024 at 3:45 p.m. ET", 19),
        ("January 25, 2024 at 3:45 p.m. ET", 20),
        ("2024-03-25 15:45:00 +0100 CET", 14),
        ("2024年3月25日 下午3:45", 15),
        ("2024. 3. 25. 오전 3:45", 3),
    ],
)
def test_times_as_newsrooms_write_them(written, hour):
    (found,) = documents(f'date,text\n"{written}",{STORIES[0]}\n', "a.csv")
    assert (found["date"].day, found["date"].hour, found["date"].minute) == (25, hour, 45)
