"""What a cell means: a number, perhaps with a unit or censored, a category, or nothing."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.arrays import widened
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, rational
from ermsolve.tables import dates
from ermsolve.tables.raw import TEXT, Cells, RawTable, folded, spelled

MISSING_CODES = {"", "?", ".", "na", "n/a", "<na>", "nan", "null", "<null>"}
MISSING_CODES |= {
    "#n/a",
    "#null!",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#spill!",
    "#calc!",
}
_TRUTH = {"true": 1.0, "false": 0.0}
_GROUPING = {".": ",", ",": "."}  # for each decimal mark, the mark between thousands
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?"
    )
    for mark, group in _GROUPING.items()
}
_CODES = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "PLN": "ZŁ"}
_CURRENCY = (
    r"[$€£¥₹₩₽₺₪₦₱₫₴฿]|(?:us|au?|ca?|nz|hk|mx|r|s)\$|kr\.?|zł|kč"
    r"|usd|eur|gbp|chf|jpy|cad|aud|nzd|cny|inr|sek|nok|dkk|pln|czk|huf|brl|mxn|zar"
)
_MEASURE = (
    r"[kmµμ]?g|lbs?|oz|[kcm]?m|mi|ft|m[²2³3]|sq ?ft|m?l|m?s|secs?|mins?|h|hrs?|yrs?|°[cf]?|mmhg|bpm"
    r"|(?:minute|hour|day|week|month|year|mile)s?|[kmg]b|kwh?|kcal|km/h|mph|(?:m?g|mmol|u)/[dm]?l"
)
_QUANTITY = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥])? ?(?P<bracket>\()?(?P<sign>[-+])?(?P<prefix>(?:{_CURRENCY}) ?)?"
    r"(?P<inner>\()?(?P<digits>[-+]?[.,]?\d(?:[\d.,']| \d)*(?:e[-+]?\d+)?|inf(?:inity)?|∞)"
    rf"(?P<suffix> ?(?:%|{_CURRENCY}|{_MEASURE}))?(?(bracket)\))(?(inner)\))",
    re.IGNORECASE,
)
_POINT_CURRENCIES = tuple("$£¥₹₩")  # where these lead, $1,250 is not one and a quarter
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}%?")
_LONGEST = 60  # characters of a number with a unit
_VOTES = 200  # cells of a column that have a say in the decimal mark


class Quantity(NamedTuple):
    """A number with what stands around it. 8.5% is 0.085, and <5 is the last float below 5."""

    value: float
    side: int = 0  # -1 if the truth is at or below the value, and 1 if at or above
    prefix: str = ""
    suffix: str = ""

    @property
    def unit(self) -> str:
        return (self.prefix + self.suffix).strip()


def is_missing(cell: str) -> bool:
    return folded(cell) in MISSING_CODES


def is_number(cell: str) -> bool:
    return any(not math.isnan(number(cell, mark)) for mark in _NUMBER)


def is_value(cell: str) -> bool:
    """Whether it is a number, an amount or a date, and so hardly a column's name."""
    found = quantity(cell, ".") or quantity(cell, ",")
    return not found.side if found else any(dates.read(cell, order) for order in dates.ORDERS)


def is_censored(cell: str) -> bool:
    found = quantity(cell, ".") or quantity(cell, ",")
    return bool(found and found.side)


def looks_grouped(text: str) -> bool:
    """Whether a float, as Python spells it, could pass for thousands, as 1.125 can."""
    return bool(_GROUPED.fullmatch(text))


@lru_cache(maxsize=4096)
def number(cell: str, decimal: str) -> float:
    """The cell's value, or NaN if it is no number with this decimal mark."""
    text = folded(cell).replace("−", "-")
    if not _NUMBER[decimal].fullmatch(text):
        return _TRUTH.get(text, math.nan)
    return float(re.sub(f"[{_GROUPING[decimal]} ']", "", text).replace(",", "."))


@lru_cache(maxsize=4096)
def quantity(cell: str, decimal: str) -> Quantity | None:
    """The cell as a number, perhaps censored and with a unit, if it is one."""
    if math.isfinite(value := number(cell, decimal)):
        return Quantity(value + 0.0)
    text = " ".join(cell.replace("−", "-").replace("’", "'").split())
    if len(text) > _LONGEST or not (found := _QUANTITY.fullmatch(text)):
        return None
    bound, prefix, suffix = (found[part] or "" for part in ("bound", "prefix", "suffix"))
    bracketed = found["bracket"] or found["inner"]  # an accountant's minus sign
    sign = -1 if bracketed or found["sign"] == "-" else 1
    if (prefix and suffix) or (
        bracketed and (not (prefix or suffix) or is_measure(suffix.strip()))
    ):
        return None
    if found["digits"][0] in "iI∞":
        return None if bound else Quantity(sign * math.inf, sign)
    if not math.isfinite(value := sign * number(found["digits"], decimal) + 0.0):
        return None
    if "%" in suffix:
        value = float(Decimal(repr(value)).scaleb(-2))
    side = 0 if not bound else -1 if bound[0] in "<≤" else 1
    if bound in ("<", ">"):
        value = math.nextafter(value, side * math.inf)
    return Quantity(value, side, prefix, suffix)


def unit_key(unit: str) -> str:
    """Equal for the sign and the code of one currency, and for day and days."""
    unit = unit.upper()
    return _CODES.get(unit, unit.removesuffix("S") if len(unit) > 2 else unit)


def is_measure(unit: str) -> bool:
    return bool(re.fullmatch(_MEASURE, unit, re.IGNORECASE))


def are_rising(cells: Iterable[str]) -> bool:
    """Whether they are numbers in rising order."""
    values = [number(cell, ".") for cell in cells]
    return all(a < b for a, b in pairwise([-math.inf, *values]))


def decimal_mark(
    raw: RawTable, names: Sequence[str], needed: Collection[str], usual: str | None, grouped: bool
) -> str:
    """The mark that most numbers in these columns need, or else the `usual` one of training.

    If that leaves 1,234 in a `needed` column open, it is refused. `grouped` says whether training
    had marks between thousands.
    """
    texts = {name: column for name in names if (column := raw[name]).dtype == TEXT}
    if usual != "," and not any(
        holding(column, ",").any() or holding(column[:_VOTES], "€").any()
        for column in texts.values()
    ):
        return "."
    votes: Counter[str] = Counter()
    doubt = None
    for name, column in texts.items():
        for mark in _NUMBER:
            for i in np.flatnonzero(holding(column, mark))[:_VOTES]:
                cell = column[i]
                fits = [] if cell in raw.floats else [m for m in _NUMBER if quantity(cell, m)]
                if len(fits) == 1:
                    votes.update(fits)
                elif fits and name in needed and _is_open(cell, mark, usual, grouped):
                    word = "comma" if mark == "," else "point"
                    doubt = doubt or f"the {word} in {cell!r} on line {raw.lines[i]}"
    if doubt and not votes:
        raise InputError(
            f"{doubt} could mark decimals or thousands; "
            "say which with --decimal comma or --decimal point"
        )
    return (usual or ".") if votes[","] == votes["."] else max(votes, key=votes.__getitem__)


def _is_open(cell: str, mark: str, usual: str | None, grouped: bool) -> bool:
    """Whether nothing says what the one mark in a cell such as 1,234 stands for."""
    if mark == usual or (usual and grouped):
        return False
    if usual != "," and cell.lstrip("-+(<>= ").startswith(_POINT_CURRENCIES):
        return False
    return mark == "," or usual == "," or "€" in cell


def numbers(column: Cells, decimal: str) -> Floats:
    """The column as floats, with NaN for each cell that is no finite number."""
    values = _floats(column, decimal)
    values += 0.0  # turns -0.0 into 0.0
    values[np.isinf(values)] = np.nan
    for cell in map(str, column[np.abs(values) >= 2**53].tolist()):
        if re.fullmatch(r"[-+]?\d+", cell) and rational(float(cell)) != Decimal(cell):
            warnings.warn(f"{cell} is too long for float64: read as {float(cell)!r}", stacklevel=2)
            break
    return values


def _floats(column: Cells, decimal: str) -> Floats:
    if column.dtype != TEXT:
        return widened(column)
    # NumPy's cast is fast and rounds correctly, but would read 1_2 as twelve.
    if not (holding(column, "_") | holding(column, _GROUPING[decimal])).any():
        with suppress(ValueError), np.errstate(over="ignore"):
            plain = column if decimal == "." else np.strings.replace(column, ",", ".")
            return plain.astype(np.float64)
    found, rows = spellings(column)
    return np.array([number(cell, decimal) for cell in found])[rows]


def holding(column: Cells, mark: str) -> NDArray[np.bool_]:
    return np.strings.find(column, mark) >= 0


def zero_led(column: Cells) -> bool:
    """Whether a cell is a code such as 0117."""
    if column.dtype != TEXT:
        return False
    led = column[np.strings.startswith(column, "0")]
    return bool(np.strings.isdecimal(led[np.strings.str_len(led) > 1]).any())


def category(cell: str) -> Hashable:
    """Equal for two spellings of one value, such as "Yes." and yes, or 1 and +1.0, but not 01."""
    text = folded(cell).replace("−", "-").removesuffix(".")
    text = text.removesuffix(" 00:00:00")  # a date, as workbooks and frames hold it
    if re.fullmatch(r"[-+]?(0|[1-9]\d*)([.,]\d*)?(e[-+]?\d{1,4})?", text):
        return Decimal(text.replace(",", "."))
    return text


def retyped(cell: str) -> str:
    """The cell after a trip through a program that guesses types: 02139 is 2139, TRUE is 1."""
    if found := re.fullmatch(r"0*(\d{1,30})(\.0+)?", cell):
        return found[1]
    return {"true": "1", "false": "0"}.get(cell.lower(), cell.removesuffix(" 00:00:00"))


def label_order(labels: Iterable[Any]) -> list[Any]:
    """Sort labels numerically if all are numbers, else as text."""
    try:
        return sorted(labels, key=lambda label: (float(label), str(label)))
    except (TypeError, ValueError):
        return sorted(labels, key=str)


def spellings(column: Cells) -> tuple[list[str], NDArray[np.int64]]:
    """The different cells, commonest first, and each row's position among them."""
    if column.dtype != TEXT:
        values, rows, counts = np.unique(column, return_inverse=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        values = widened(values) if values.dtype.kind == "f" else values
        return [spelled(v) if v == v else "" for v in values[order].tolist()], order.argsort()[rows]
    cells = column.tolist()
    positions = {cell: k for k, (cell, _) in enumerate(Counter(cells).most_common())}
    return list(positions), np.fromiter(map(positions.__getitem__, cells), np.int64, len(cells))
