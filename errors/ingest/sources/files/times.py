"""A file's timestamps. Dating history by its import would be wrong, so an unreadable one is refused."""

import re

from django.utils.translation import gettext_noop

from errors.base.core.times import parse_time
from errors.ingest.intake import Refused
from errors.ingest.reasons import template

WITH_ADVICE = template(
    gettext_noop("%(reason)s Write it as 2027-01-04 09:15:02, or as epoch seconds or milliseconds.")
)
_spreadsheet_date = re.compile(
    r"(?P<first>\d{1,4})(?P<mark>[./-])(?P<second>\d{1,2})(?P=mark)(?P<third>\d{1,4})"
    r"(?:,?[ T]+(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r"\s*(?P<half>[AP]M)?\s*(?P<zone>Z|UTC|[+-][\d:]+)?)?",
    re.ASCII | re.IGNORECASE,
).fullmatch
_day_then_month = re.compile(r"(?P<day>\d\d?)[ -](?P<month>[A-Za-z]{3,9})[ -](?P<year>\d{4})", re.ASCII).match
_month_then_day = re.compile(r"(?P<month>[A-Za-z]{3,9}) (?P<day>\d\d?),? (?P<year>\d{4})", re.ASCII).match
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Excel's count of days, or an epoch that it has rounded to 1.8E+12.
_mangled_number = re.compile(r"\d{5}([.,]\d+)?|\d([.,]\d{1,8})?E\+\d+", re.ASCII | re.IGNORECASE).fullmatch


def readable_time(claimed: str) -> str:
    """The claim itself, or its ISO 8601 spelling if a spreadsheet has rewritten it."""
    claimed = claimed.strip()
    if _mangled_number(claimed):
        raise _refusal(gettext_noop("A spreadsheet has turned the timestamp into another number."))
    if not claimed or _is_readable(claimed):
        return claimed
    parts = _spreadsheet_date(_with_numbered_month(claimed))
    if parts and _is_readable(respelled := _as_iso(parts)):
        return respelled
    raise _refusal(gettext_noop("The timestamp cannot be read."))


def _refusal(reason: str) -> Refused:
    return Refused(WITH_ADVICE % {"reason": reason})


def _with_numbered_month(claimed: str) -> str:
    parts = _day_then_month(claimed) or _month_then_day(claimed)
    if parts is None or (month := parts["month"][:3].lower()) not in _MONTHS:
        return claimed
    return f"{parts['year']}-{_MONTHS.index(month) + 1}-{parts['day']}{claimed[parts.end() :]}"


def _is_readable(claimed: str) -> bool:
    try:
        parse_time(claimed)
    except ValueError:
        return False
    return True


def _as_iso(parts: re.Match[str]) -> str:
    first, second, third = (int(parts[name]) for name in ("first", "second", "third"))
    if len(parts["first"]) == 4:
        year, month, day = first, second, third
    elif len(parts["third"]) != 4:
        raise _refusal(gettext_noop("The timestamp's year needs four digits."))
    elif parts["mark"] == "." or first > 12 or first == second:
        day, month, year = first, second, third
    elif second > 12:
        month, day, year = first, second, third
    else:
        raise _refusal(gettext_noop("The timestamp's day and month could be either way round."))
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].upper() == "PM" else 0)
    zone = (parts["zone"] or "").upper().replace("UTC", "Z")
    return f"{year:04}-{month:02}-{day:02}T{hour:02}{parts['rest'] or ':00'}{zone}"
