"""Dates, times of day and periods. `strptime` parses them; this module lists the formats."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

ORDERS = ("dmy", "mdy", "ymd")  # of the parts of a date such as 03/04/24

_EPOCH = datetime(1970, 1, 1)
_DAY, _HOUR = timedelta(days=1), timedelta(hours=1)
_LONGEST = 50  # characters
_PERIOD_YEARS = range(1800, 2200)  # 1234-05 is a code

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.,]*(Z|[-+][\d:]+)?)?")
_CLOCK = re.compile(r"(?:(.+?)(?:,? |T))?(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)?", re.I)
_SPAN = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")  # a week, as pandas writes it
_DURATION = re.compile(r"(\d{2,6}):(\d\d(:\d\d)?)")
_QUARTER = re.compile(r"(?P<y>\d{4})[- ]?Q(?P<q>[1-4])|Q(?P<p>[1-4])[-/ ](?P<x>\d{4})", re.I)
_VERSION = re.compile(r"(\d\.\d+|\d+\.\d)\.\d\d?")  # 1.2.10, where a date is padded: 01.02.10
_ANY_ORDER = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d%b%Y"),
    *("%d %b %Y", "%d %B %Y", "%d %b %y", "%d-%b-%Y", "%d-%b-%y", "%d/%b/%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%A, %B %d, %Y", "%A, %d %B %Y"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%YM%m", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%G-W%V"),
)
# No country that writes dots puts the month first.
_DOTTED = ("%d.%m.%Y", "%d. %m. %Y", "%d.%m.%y")
_BY_ORDER: dict[str | None, tuple[str, ...]] = {
    "dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y", *_DOTTED),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y", *_DOTTED),
    "ymd": ("%y/%m/%d", "%y-%m-%d", "%y.%m.%d"),
    None: _DOTTED,
}


class Moment(NamedTuple):
    kind: Literal["date", "time"]
    value: float  # days since 1970, or hours since midnight
    day_format: str
    clock_format: str  # the shortest that shows it; none for midnight on a date


def read(cell: str, order: str | None = None) -> Moment | None:
    """What the cell stands for, if it is a date, a time or a period."""
    if len(cell) > _LONGEST:
        return None
    cell = found[1] if (found := _SPAN.fullmatch(cell)) else cell
    try:
        if (found := _DURATION.fullmatch(cell)) and int(found[1]) >= 24:
            rest = _clock(f"0:{found[2]}", "")
            form = _clock_format(_EPOCH + rest) or "%H:%M"
            return Moment("time", (int(found[1]) * _HOUR + rest) / _HOUR, "", form)
        if _ISO.fullmatch(cell):
            moment, form = datetime.fromisoformat(cell), "%Y-%m-%d"
            moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        else:
            found = _CLOCK.fullmatch(cell)
            clock = _clock(found[2], found[3] or "") if found else timedelta()
            if found and not found[1]:
                return Moment("time", clock / _HOUR, "", _clock_format(_EPOCH + clock) or "%H:%M")
            if not (day := _day(found[1] if found else cell, order)):
                return None
            moment, form = day[0] + clock, day[1]
    except (ValueError, OverflowError):
        return None
    return Moment("date", (moment - _EPOCH) / _DAY, form, _clock_format(moment))


@lru_cache(maxsize=2**17)
def _clock(digits: str, half: str) -> timedelta:
    form = (
        ("%I:%M" if half else "%H:%M") + ":%S" * (digits.count(":") - 1) + ".%f" * ("." in digits)
    )
    moment = datetime.strptime(digits + half, form + "%p" * bool(half))
    return moment - datetime(1900, 1, 1)


def _clock_format(moment: datetime) -> str:
    if moment.microsecond or moment.second:
        return "%H:%M:%S" + ".%f" * bool(moment.microsecond)
    return "%H:%M" * bool(moment.hour or moment.minute)


@lru_cache(maxsize=2**17)
def _day(text: str, order: str | None) -> tuple[datetime, str] | None:
    if found := _QUARTER.fullmatch(text):
        year, quarter = found["y"] or found["x"], found["q"] or found["p"]
        form = re.sub(r"[1-4]", "%q", text.upper().replace(year, "%Y"))
        return datetime(int(year), 3 * int(quarter) - 2, 1), form
    for form in () if _VERSION.fullmatch(text) else _formats(order).get(_shape(text), ()):
        with suppress(ValueError):
            monday = "%V" in form  # strptime takes a week only with one of its days
            day = datetime.strptime(text + " 1" * monday, form + " %u" * monday)
            if "%d" in form or day.year in _PERIOD_YEARS:
                return day, form
    return None


@lru_cache
def _formats(order: str | None) -> dict[str, list[str]]:
    """The formats by shape, so that a cell is tried against few."""
    formats: dict[str, list[str]] = {}
    for form in _ANY_ORDER + _BY_ORDER[order]:
        formats.setdefault(_shape(_EPOCH.strftime(form)), []).append(form)
    return formats


def _shape(text: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[A-Za-z]+", "a", text))


def order_of(form: str) -> str | None:
    """The order that a format settles for dates such as 03/04/24, if it does."""
    own = (o for o in ORDERS if form.startswith(_BY_ORDER[o]) and not form.startswith(_DOTTED))
    return next(own, None)


def spell(value: float, form: str) -> str:
    try:
        moment = _EPOCH + value * (_HOUR if form.startswith("%H") else _DAY)
    except OverflowError:
        return repr(value)
    if "%H" in form and "%f" not in form and (finer := _clock_format(moment)) not in form:
        form = form[: form.index("%H")] + finer  # a cut between two cells may need more digits
    if form.startswith("%H"):  # a duration may be longer than a day
        form = form.replace("%H", f"{(moment - _EPOCH) // _HOUR:02}")
    # Not every C library pads the years before 1000.
    form = form.replace("%q", str((moment.month + 2) // 3)).replace("%Y", f"{moment.year:04}")
    return moment.strftime(form)


def truncated(value: float, form: str) -> float:
    """The start of the day or period that holds a moment, if the format shows nothing finer."""
    if "%H" in form:
        return value
    if "%d" in form:
        return value // 1
    start = read(spell(value, form))
    return start.value if start else value


def last_day(low: float, high: float) -> float:
    """The last day of a year, or else of a month, from `low` and before `high`; or else `low`."""
    day = _EPOCH + low * _DAY
    for year, month in (day.year + 1, 1), (day.year + day.month // 12, day.month % 12 + 1):
        if (
            year <= datetime.max.year
            and (end := (datetime(year, month, 1) - _EPOCH).days - 1) < high
        ):
            return float(end)
    return low
