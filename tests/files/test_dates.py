from datetime import UTC, datetime

import pytest

from tests.files.making import as_csv, documents, read, refusal


def dated(*dates):
    return as_csv([["text", "date"], *(["Story", date] for date in dates)])


def days(content, **options):
    return [document["date"].date().isoformat() for document in documents(content, "a.csv", **options)]


@pytest.mark.parametrize(
    "spelling",
    [
        *["2024-03-05", "2024/03/05", "2024.3.5", "20240305", "45356", "1709596800", "1709596800000"],
        *["5 Mar 2024", "March 5th, 2024", "5-Mar-24", "5. März 2024", "5 de marzo de 2024", "2024年3月5日"],
        *["2024. 3. 5.", "mardi 5 mars 2024", "Dienstag, 5. März 2024", "{'$date': 1709596800000}"],
    ],
)
def test_spellings_of_a_day(spelling):
    assert documents(dated(spelling), "a.csv")[0]["date"] == datetime(2024, 3, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling",
    [
        *["2024-03-25T18:00:00Z", "2024-03-25 18:00", "2024-03-25T23:30:00+0530", "2024-03-25 18:00:00 UTC"],
        *["Mon, 25 Mar 2024 14:00:00 EDT", "Mon Mar 25 2024 21:00:00 GMT+0300 (Moscow Standard Time)"],
        *["Mon Mar 25 18:00:00 +0000 2024", "3/25/2024 6:00 PM", "25.03.2024, 18:00 Uhr", "45376.75"],
        *["20240325180000", "20240325T180000Z", "25/03/24 18:00", "Mon, 25 Mar 2024 18:00:00 GMT"],
    ],
)
def test_spellings_of_a_moment(spelling):
    found = documents(dated(spelling), "a.csv")[0]["date"]
    assert (found, found.tzinfo) == (datetime(2024, 3, 25, 18, tzinfo=UTC), UTC)


def test_missing_parts_are_not_taken_from_today():
    assert days(dated("March 2024", "1987", "1-Jan-96")) == ["2024-03-01", "1987-01-01", "1996-01-01"]


@pytest.mark.parametrize("spelling", ["soon", "5 March", "12", "31/02/2024", "10:30", "2024-03-05 10:00 XYZ", "9" * 30])
def test_an_unreadable_date_is_kept_as_metadata_and_noted(spelling):
    found, report = read(dated("2024-03-05", spelling), "a.csv")
    assert "date" not in found[1]
    assert str(found[1]["metadata"]["date"]) == spelling
    assert "row 3 of a.csv" in report.notes[0]


@pytest.mark.parametrize(("settler", "first"), [("25/03/2024", "2024-02-01"), ("03/25/2024", "2024-01-02")])
def test_one_date_far_down_settles_the_order(settler, first):
    assert days(dated(*["01/02/2024"] * 5000, settler)) == [first] * 5000 + ["2024-03-25"]


@pytest.mark.parametrize(
    "dates", [["01/02/2024", "03/04/2024"], ["01 02 2024"], ["01/02/2024", "25/03/2024", "03/25/2024"]]
)
def test_an_order_that_cannot_be_known_asks_for_day_first(dates):
    error = refusal(dated(*dates), "a.csv")
    assert (error.status, error.code) == (422, "ambiguous_dates")
    assert "`day_first`" in error.detail


def test_day_first_settles_it_and_leaves_iso_dates_alone():
    content = dated("01/02/2024", "2024-01-02")
    assert days(content, day_first=True) == ["2024-02-01", "2024-01-02"]
    assert days(content, day_first=False) == ["2024-01-02", "2024-01-02"]


def test_a_date_that_contradicts_day_first_is_noted():
    _, report = read(dated("01/02/2024", "03/25/2024"), "a.csv", day_first=True)
    assert "`day_first`" in report.notes[0]


@pytest.mark.parametrize(
    "spelling", ["25.03.2024 14.30", "2024-03-25T14.30.00", "25. März 2024, 14.30 Uhr", "25 mars 2024 à 14h30"]
)
def test_times_without_a_colon(spelling):
    assert documents(dated(spelling), "a.csv")[0]["date"] == datetime(2024, 3, 25, 14, 30, tzinfo=UTC)
