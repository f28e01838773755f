import csv
from datetime import UTC, date, datetime

import openpyxl
import pytest

from tests.files.making import as_csv, as_xlsx, documents, read, reading, refusal, saved

HEADER = ["id", "title", "text", "date", "section", "words"]
ROWS = [
    ["1", "Café opens", 'The café opened, at last; "très bon", they said.', "2024-03-01", "food", "9"],
    ["2", "Vote held", "Voters went to the polls\nin the rain.", "2024-03-25", "politics", "8"],
]
EXPECTED = [
    {
        "id": id,
        "title": title,
        "text": text,
        "date": datetime.fromisoformat(day).replace(tzinfo=UTC),
        "label": section,
        "metadata": {"words": int(words)},
    }
    for id, title, text, day, section, words in ROWS
]
CLEAN = as_csv([HEADER, *ROWS])
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": as_csv([HEADER, *ROWS], delimiter=";"),
    "tabs": as_csv([HEADER, *ROWS], delimiter="\t"),
    "pipes": as_csv([HEADER, *ROWS], delimiter="|"),
    "sep line": "sep=;\r\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "all quoted": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "backslashes": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "title above": as_csv([["Article"], [], HEADER, *ROWS]),
    "details above": as_csv([["Title", "March export"], ["Date", "2024-04-01"], HEADER, *ROWS]),
    "blank rows": as_csv([HEADER, [], ROWS[0], [""] * 6, ["  "], ROWS[1], []]),
    "capitals": as_csv([[f" {name.upper()} " for name in HEADER[:5]] + ["words"], *ROWS]),
    "trailing delimiter": as_csv([[*row, ""] for row in [HEADER, *ROWS]]),
    "old Mac line ends": CLEAN.replace("\r\n", "\n").replace("\n", "\r"),
    "ids from pandas": as_csv([HEADER, *([f"{row[0]}.0", *row[1:]] for row in ROWS)]),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "workbook": as_xlsx(one=[[], [None, "Export"], *([None, *row] for row in [HEADER, *ROWS])]),
}


@pytest.mark.parametrize("name", ["a.csv", "A.TXT", None])
@pytest.mark.parametrize("way", AS_SAVED)
def test_every_way_of_saving_gives_the_same_documents(way, name):
    found, report = read(AS_SAVED[way], name)
    assert found == EXPECTED
    assert (report.rows_read, report.skipped) == (2, [])


def test_the_report_says_how_the_file_was_read():
    _, report = read(as_csv([["Export"], HEADER, *ROWS], delimiter=";"), "a.csv")
    assert (report.format, report.encoding, report.delimiter, report.parts[0].header_row) == ("csv", "utf-8", ";", 2)
    assert report.fields == {"text": "text", "id": "id", "title": "title", "date": "date", "label": "section"}


@pytest.mark.parametrize(
    "header",
    [
        "Kennung,Überschrift,Inhalt,Datum,Ressort",
        "identifiant,Titre,Contenu,Date de publication,Rubrique",
        "编号,标题,正文,日期,类别",
        "ID,Заголовок,Текст,Дата,Рубрика",
        "article_id,Headline,Body Text,Published At,Category",
    ],
)
def test_columns_are_found_in_other_languages(header):
    found = documents(header + "\n" + as_csv(row[:5] for row in ROWS), "a.csv")
    assert found == [{key: value for key, value in document.items() if key != "metadata"} for document in EXPECTED]


def test_unknown_names_are_judged_by_content():
    rows = [
        ["Rhif", "Pennawd", "Testun", "Dyddiad"],
        ["1", "Bridge opens early", "The new bridge opened to traffic a month ahead of plan.", "2024-03-01"],
        ["2", "Rain delays count", "Heavy rain held up the ballot boxes from the islands.", "2024-03-02"],
    ]
    found, report = read(as_csv(rows), "a.csv")
    assert report.fields == {"text": "Testun", "title": "Pennawd", "date": "Dyddiad"}
    assert len(found) == 2


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_txt_file_with_unknown_names_is_still_a_table(delimiter):
    rows = [["Rhif", "Math", "Testun"], ["1", "a", "The bridge opened early"], ["2", "b", "Rain delayed the count"]]
    assert [found["text"] for found in documents(as_csv(rows, delimiter=delimiter), "a.txt")] == [
        row[2] for row in rows[1:]
    ]


def test_a_byline_is_not_taken_for_the_text_of_headlines():
    found = documents("headline,by\nBridge opens a month early,Our transport desk staff\n", "a.csv")
    assert found == [{"title": "Bridge opens a month early", "metadata": {"by": "Our transport desk staff"}}]


def test_a_number_under_a_text_name_loses_to_the_story():
    _, report = read("article,wording\n17,The new bridge opened to traffic.\n", "a.csv")
    assert report.fields == {"text": "wording"}


def test_a_file_without_a_header_keeps_its_first_row():
    found = documents('sport,"The cup final was won, late."\nnews,The new bridge opened to traffic.\n', "a.csv")
    assert [document["text"] for document in found] == [
        "The cup final was won, late.",
        "The new bridge opened to traffic.",
    ]


def test_a_label_that_is_also_a_column_name_does_not_make_a_header():
    rows = [
        ["review", "The new play at the civic theatre runs three hours and earns them."],
        ["news", "The bridge opened."],
    ]
    assert [document["text"] for document in documents(as_csv(rows), "a.csv")] == [text for _, text in rows]


def test_quotes_that_join_rows_of_tsv_are_noted():
    _, report = read('id\ttext\n1\t"We won\n2\tand will again"\n', "a.tsv")
    assert "row 2 of a.tsv" in report.notes[0]


def test_one_column_keeps_its_commas():
    assert documents("text\nRain, then sun\nWind\n", "a.csv") == [{"text": "Rain, then sun"}, {"text": "Wind"}]


def test_tsv_that_never_quotes_keeps_its_quotes():
    found = documents('id\ttext\n1\t"No," she said\n2\t"Open quote\n3\tplain\n', "a.tsv")
    assert [document["text"] for document in found] == ['"No," she said', '"Open quote', "plain"]


def test_named_fields_win_and_a_dash_means_none():
    upload = reading(CLEAN, "a.csv", text_field="TITLE", id_field="words", label_field="-")
    record = next(iter(upload))
    assert (record.fields["text"], record.fields["id"], record.id_guessed) == ("Café opens", "9", False)
    assert record.fields["metadata"].keys() == {"id", "text", "section"}


def test_a_missing_field_is_answered_with_those_that_exist():
    error = refusal(CLEAN, "a.csv", date_field="when")
    assert (error.status, error.code) == (422, "unknown_field")
    assert "`date_field`" in error.detail
    assert "section" in error.detail


def test_a_table_of_numbers_asks_for_the_text_field():
    assert "`text_field`" in refusal("year,amount\n2020,5\n2021,6\n", "a.csv").detail


def test_every_row_is_a_document_or_is_skipped_with_its_place():
    found, report = read("id,text\n1,Fine\n2,\n\n3,Comma, unquoted\nid,text\n4,Also fine\n", "a.csv")
    assert [document["id"] for document in found] == ["1", "4"]
    assert [skipped.place for skipped in report.skipped] == [f"row {number} of a.csv" for number in (3, 5, 6)]
    assert (report.rows_read, report.num_skipped) == (5, 3)


def test_the_list_of_skipped_rows_is_capped_and_the_count_is_not():
    _, report = read("id,text\n1,Fine\n" + "2,\n" * 150, "a.csv")
    assert (len(report.skipped), report.num_skipped) == (100, 150)


@pytest.mark.parametrize("rest", ["3,Plain\n", '3,"Quoted"\n'])
def test_an_open_quote_does_not_swallow_rows(rest):
    error = refusal('id,text\n1,Fine\n2,"Left open\n' + rest, "a.csv")
    assert error.code == "broken_quotes"
    assert "row 3 of a.csv" in error.detail


def test_metadata_becomes_a_number_only_where_nothing_is_lost():
    (found,) = documents("text,a,b,c,d,d,metadata.desk\nStory,12,1.5,007,1.10,NaN,city\n", "a.csv")
    assert found["metadata"] == {"a": 12, "b": 1.5, "c": "007", "d": "1.10", "d (2)": "NaN", "desk": "city"}


def test_a_guessed_id_that_repeats_keeps_the_documents_apart():
    content = "id,text\n1,First\n1,Second\n1,First\n1,Second\n"
    found, report = read(content, "a.csv")
    first, second, first_again, second_again = (document["id"] for document in found)
    assert first == first_again == "1"
    assert second == second_again != "1"
    assert "row 3 of a.csv" in report.notes[0]
    assert [document["id"] for document in documents(content, "a.csv", id_field="id")] == ["1"] * 4


def test_workbook_cells_keep_their_meaning():
    (found,) = documents(as_xlsx(one=[["id", "text", "date", "score"], [12, "Story", date(2024, 2, 1), 1.5]]), "a.xlsx")
    assert found == {"id": "12", "text": "Story", "date": datetime(2024, 2, 1, tzinfo=UTC), "metadata": {"score": 1.5}}


def test_every_sheet_is_read_or_reported():
    sheets = {
        "notes": [["These stories were exported on request."]],
        "march": [["text"], ["One"]],
        "empty": [],
        "hidden": [["text"], ["Draft"]],
        "april": [["text"], ["Two"]],
    }
    found, report = read(as_xlsx(**sheets), "a.xlsx")
    assert found == [{"text": "One"}, {"text": "Two"}]
    assert [skipped.place for skipped in report.skipped] == ["sheet 'notes' of a.xlsx", "sheet 'hidden' of a.xlsx"]


def test_a_stray_cell_in_a_far_corner_is_refused_before_it_fills_memory():
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD5000"] = "text", "x"
    error = refusal(saved(workbook), "a.xlsx")
    assert (error.status, error.code) == (413, "sheet_too_large")


MALLET = [
    ("doc1", "sport", '"We won, said the coach'),
    ("doc2", "sport", 'And we will again"'),
    ("doc3", "city", '"The new bridge opened"'),
]


@pytest.mark.parametrize(
    "content",
    [
        "".join("\t".join(row) + "\n" for row in MALLET),
        "".join(" ".join(row) + "\n" for row in MALLET),
        as_csv(MALLET, delimiter="\t"),
        as_csv(MALLET, delimiter="\t", quoting=csv.QUOTE_ALL),
    ],
)
def test_mallet_lines(content):
    found, report = read(content, "a.txt")
    assert found == [{"id": id, "label": label, "text": text} for id, label, text in MALLET]
    assert report.format == "mallet"
