"""Times as programs, people and spreadsheets write them."""

import contextlib
import re
import unicodedata
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal

from dateutil import parser

from ctxkit.harnesses.table.cells import Ambiguous, BadRow

_YEARS = range(2000, 2200)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?")
_UNITS_PER_SECOND = {10: 1, 13: 10**3, 16: 10**6, 19: 10**9}  # by the number of digits
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d)[日.]?")
_YEAR_LAST = re.compile(r"(?<![\d:.])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
# dateutil would read GMT+8 as POSIX does, eight hours behind.
_NAME_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")
_CHINESE_HALF_DAY = re.compile(r"([上下])午 ?([\d:]+)")


def iso_milliseconds(text: str, zone: tzinfo) -> int:
    # fromisoformat would take some epoch times for dates written without dashes.
    if text[4:5] != "-":
        raise ValueError
    return _milliseconds(datetime.fromisoformat(text), zone)


def date_readings(cell: str) -> dict[str, date]:
    """What a date such as 01/02/2026 can mean in each order."""
    options = {}
    if match := _YEAR_LAST.search(cell):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        for order, day, month in (("dmy", first, second), ("mdy", second, first)):
            with contextlib.suppress(ValueError):
                options[order] = date(year + 2000 if year < 100 else year, month, day)
    return options


def read_time(cell: str, zone: tzinfo, given: str | None, inferred: str | None) -> int:
    text = unicodedata.normalize("NFKC", cell)
    try:
        if number := _NUMBER.fullmatch(text):
            return _milliseconds(_from_number(text, digits=len(number[1])), zone)
        if match := _YEAR_FIRST.search(text):
            text = _with_iso_date(match, date(*map(int, match.groups())))
        elif match := _YEAR_LAST.search(text):
            options = date_readings(text)
            if not (given or inferred) and len(set(options.values())) > 1:
                raise Ambiguous(f"{cell!r} may have the day or the month first. Set `date_order` to dmy or mdy")
            text = _with_iso_date(match, options[given or inferred or next(iter(options), "")])
        elif not (_MONTH_NAME.search(text) or re.match(r"\d{8}", text)):
            raise ValueError
        with contextlib.suppress(ValueError):
            return iso_milliseconds(text, zone)
        return _milliseconds(_from_words(text, zone), zone)
    except BadRow:
        raise
    except (ValueError, KeyError, ArithmeticError):
        raise BadRow("time is not a date and time") from None


def _with_iso_date(match: re.Match[str], day: date) -> str:
    rest = f"{match.string[: match.start()]} {match.string[match.end() :]}"
    return f"{day} {rest.strip(' ,')}".strip()


def _from_number(text: str, digits: int) -> datetime:
    number = Decimal(text.replace(",", "."))
    if digits == 5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if digits in (8, 12, 14):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    return _EPOCH + int(number * 1000 / _UNITS_PER_SECOND[digits]) * _MILLISECOND


def _from_words(text: str, zone: tzinfo) -> datetime:
    def named_zone(name: str | None, offset: int | None) -> tzinfo:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name and name not in (zone.tzname(datetime(2026, month, 1)) for month in (1, 7)):
            raise BadRow("time has a zone abbreviation that is not the report's; write an offset")
        return zone

    text = _CHINESE_HALF_DAY.sub(lambda match: f"{match[2]} {'AM' if match[1] == '上' else 'PM'}", text)
    text = _NAME_BEFORE_OFFSET.sub(" ", re.sub(r"\([^()]*\)$", "", text))
    # dateutil fills what is missing from the default, so two defaults show whether anything was.
    first, second = (parser.parse(text, default=datetime(2000 + n, n, n), tzinfos=named_zone) for n in (1, 3))
    if first != second:
        raise ValueError
    return first


def _milliseconds(moment: datetime, zone: tzinfo) -> int:
    if moment.year not in _YEARS:
        raise ValueError
    return ((moment if moment.tzinfo else moment.replace(tzinfo=zone)) - _EPOCH) // _MILLISECOND
