"""Dates as people and programs spell them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from app.errors import ApiError
from app.files.names import plain

_NUMBER = re.compile(r"\d{1,14}(?:[.,]\d+)?", re.ASCII)
_YEAR_FIRST = re.compile(r"\d{4}[./-]")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_SPACED_DAY_AND_MONTH = re.compile(r"(\d\d?)( )(\d\d?) (\d{4})\b")
_EAST_ASIAN = re.compile(r"(\d{4})\s*[年년]\s*(\d\d?)\s*[月월]\s*(\d\d?)\s*[日일号]?")
_HALF_OF_DAY = re.compile(r"(?:(上午|午前|오전)|下午|午後|오후)\s*([\d:]+)")
_MONGO = re.compile(r"""\{\s*['"]\$date['"]:\s*['"]?(.+?)['"]?\s*\}""")
# dateutil reads GMT+3 as POSIX does, three hours behind. People and JavaScript mean ahead.
_ZONE_NOISE = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\([^)]*\)$|(?<= [+-]\d{4}) [A-Z]{3,4}$")
# 14.30 and 14h30 after a date. Python would read the first as 14 hours and 0.3 seconds.
_OTHER_TIME = re.compile(r"(?<=\S)(?:\s+à)?(?:\s+|(?<=\d)T)(\d\d?)[.h](\d\d)(?:\.(\d\d))?(?![\d.])")
_WORD = re.compile(r"[^\W\d_]+")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# The zones of RFC 5322, and other abbreviations as news copy uses them.
_ZONE_HOURS = {
    "UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "BRT": -3,
    "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip
_ZONE_PLACES = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
# German, French, Spanish, Portuguese, Italian and Dutch, without accents. Weekdays and fillers become nothing.
_FOREIGN_WORDS = {
    "Jan": "januar janner janvier janv enero ene janeiro gennaio januari",
    "Feb": "februar fevrier fevr febrero fevereiro fev febbraio februari",
    "Mar": "marz mrz mars marzo marco maart",
    "Apr": "avril avr abril abr aprile",
    "May": "mai mayo maio maggio mei",
    "Jun": "juni juin junio junho giugno",
    "Jul": "juli juillet juil julio julho luglio",
    "Aug": "aout agosto ago augustus",
    "Sep": "septembre septiembre setembro set settembre",
    "Oct": "oktober okt octobre octubre outubro out ottobre",
    "Nov": "novembre noviembre novembro",
    "Dec": "dezember dez decembre diciembre dic dezembro dicembre",
    "": """de del le er um uhr as montag dienstag mittwoch donnerstag freitag samstag sonntag lundi mardi mercredi jeudi
        vendredi samedi dimanche lunes martes miercoles jueves viernes sabado domingo segunda terca quarta quinta sexta
        feira lunedi martedi mercoledi giovedi venerdi sabato domenica maandag dinsdag woensdag donderdag vrijdag
        zaterdag zondag""",
}
_IN_ENGLISH = {word: english for english, words in _FOREIGN_WORDS.items() for word in words.split()}


class DateColumn:
    """Reads one column's dates. Whether 01/02/2024 is in January is settled by the column's other dates."""

    def __init__(self, name: str, day_first: bool | None, all_values: Callable[[], Iterable[object]]) -> None:
        self._name = name
        self._given = day_first
        self._all_values = all_values
        self._inferred: bool | None = None
        self._orders_seen: set[bool] = set()

    @property
    def contradicts_caller(self) -> bool:
        return self._given is not None and (not self._given) in self._orders_seen

    def read(self, value: object, place: str) -> datetime | None:
        day_first, month_first = readings(value)
        if day_first == month_first:
            return day_first
        if day_first and month_first:
            is_day_first = self._order(value, place)
        else:
            is_day_first = day_first is not None
            self._orders_seen.add(is_day_first)
        if self._inferred is not None and len(self._orders_seen) > 1:
            raise self._ambiguous(f"mixes day-first and month-first dates (see {value!r} in {place})")
        return day_first if is_day_first else month_first

    def _order(self, value: object, place: str) -> bool:
        if self._given is not None:
            return self._given
        if self._inferred is None:
            pairs = map(readings, self._all_values())
            self._inferred = next((bool(day) for day, month in pairs if bool(day) != bool(month)), None)
        if self._inferred is None:
            raise self._ambiguous(f"has dates that could all be day-first or month-first ({value!r} in {place})")
        return self._inferred

    def _ambiguous(self, cause: str) -> ApiError:
        fix = "Set `day_first` to true if 01/02/2024 is 1 February, or to false if it is 2 January."
        return ApiError(422, "ambiguous_dates", f"The column {self._name!r} {cause}. {fix}")


def readings(value: object) -> tuple[datetime | None, datetime | None]:
    """The moment in UTC if the day comes first, and if the month does. Most spellings give one answer twice."""
    if isinstance(value, date | int | float):
        value = str(value)
    if not isinstance(value, str) or len(value) > 80:
        return None, None
    return _readings(value.strip())


@lru_cache(maxsize=4096)
def _readings(text: str) -> tuple[datetime | None, datetime | None]:
    text = unicodedata.normalize("NFKC", text)
    if wrapped := _MONGO.fullmatch(text):
        text = wrapped[1]
    if not _YEAR_FIRST.match(text) and (found := _DAY_AND_MONTH.search(text) or _SPACED_DAY_AND_MONTH.match(text)):
        first, _, second, year = found.groups()
        rest = f"{text[: found.start()]} {text[found.end() :]}".strip()
        start = _full_year(int(year))
        return (
            _moment(f"{start:04}-{second:0>2}-{first:0>2} {rest}".strip()) if int(second) <= 12 else None,
            _moment(f"{start:04}-{first:0>2}-{second:0>2} {rest}".strip()) if int(first) <= 12 else None,
        )
    moment = _moment(text)
    return moment, moment


def _full_year(year: int) -> int:
    """News is about the past, so 68 is 1968."""
    next_year = datetime.now(UTC).year + 1
    return year if year >= 100 else next_year - (next_year - year) % 100


def _moment(text: str) -> datetime | None:
    try:
        moment = _from_number(float(text.replace(",", "."))) if _NUMBER.fullmatch(text) else _from_spelling(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, ArithmeticError:
        return None


def _from_number(number: float) -> datetime:
    """Each way of counting has its own range over the years that news covers."""
    if 1500 <= number < 2200 and number.is_integer():
        return datetime(int(number), 1, 1, tzinfo=UTC)
    if 2200 <= number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if 1e8 <= number < 1e10:
        return _UNIX_EPOCH + timedelta(seconds=number)
    if 2.2e11 <= number < 1e13:
        return _UNIX_EPOCH + timedelta(milliseconds=number)
    digits = str(int(number))
    if len(digits) in (8, 12, 14) and "15" <= digits < "22":
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]:0<6}")
    raise ValueError("not a date")


def _from_spelling(text: str) -> datetime:
    text = _OTHER_TIME.sub(lambda time: f" {':'.join(filter(None, time.groups()))}", text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser

    text = _ZONE_NOISE.sub("", _EAST_ASIAN.sub(r"\1-\2-\3 ", text))
    text = _HALF_OF_DAY.sub(lambda time: f"{time[2]} {'AM' if time[1] else 'PM'}", text)
    text = _WORD.sub(lambda word: _IN_ENGLISH.get(plain(word[0]), word[0]), text)
    # dateutil fills what is missing from `default`, so a year of 1 means that none was written.
    moment = parser.parse(text, default=datetime.min, tzinfos=_zone)  # noqa: DTZ901
    if moment.year < 1000:
        raise ValueError("no year")
    return moment if str(moment.year) in text else moment.replace(year=_full_year(moment.year % 100))


def _zone(name: str | None, offset: int | None) -> int | tzinfo:
    """Seconds ahead of UTC, or a zone in which those depend on the season."""
    if offset is not None or name is None:
        return offset or 0
    if name in _ZONE_PLACES:
        return ZoneInfo(_ZONE_PLACES[name])
    if name not in _ZONE_HOURS:
        raise ValueError("unknown time zone")
    return _ZONE_HOURS[name] * 3600
