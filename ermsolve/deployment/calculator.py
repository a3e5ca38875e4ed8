"""A page that computes the total of one row. It is one file, and needs no network."""

from importlib import resources
from typing import Any

from jinja2 import Environment

from ermsolve.basics.text import printable
from ermsolve.deployment.model import Model, comparison, missing_numbers
from ermsolve.tables.column import MISSING, Column

_MOST_TOTALS = 40  # in the table of risks
_MOST_CHOICES = 30  # beyond that, a list offers only the categories that the rule names


def written(model: Model) -> bytes:
    model.check_periods("a calculator")
    form, names = model.form, list(model.columns)
    terms = []
    for term in form.terms:
        test, value = term.test, term.value
        if test in (">", "<="):
            test, value = comparison(model.columns[term.column], term)
        own = {"field": names.index(term.column), "test": test, "value": value}
        terms.append(own | {"weight": float(term.weight), "words": printable(term.words)})
    rule = {
        "fields": [_field(model, column) for column in model.columns.values()],
        "terms": terms,
        "constant": float(form.constant),
        "threshold": float(form.threshold),
        "rounding": model.rounding,
        "points": form.points,
        "curve": form.curve and list(map(float, form.curve)),
        "labels": list(map(printable, model.labels)),
    }
    source = resources.files(__package__).joinpath("calculator.html").read_text("utf-8")
    page = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
    totals = list(model.risks()) if form.curve and len(form.totals) <= _MOST_TOTALS else []
    return page.render(rule=rule, model=model, totals=totals).encode()


def _field(model: Model, column: Column) -> dict[str, Any]:
    field: dict[str, Any] = {"name": printable(column.name), "unit": column.unit, "codes": []}
    if column.binary and model.form.points and not column.unit:
        return field | {"type": "select", "choices": [(x, column.spell(x)) for x in (0, 1)]}
    if column.kind == "ordinal":
        return field | {"type": "select", "choices": list(enumerate(column.values))}
    if column.kind == "category":
        asked = {term.value for term in model.terms_of(column)}
        shown = asked if len(column.values) > _MOST_CHOICES else set(column.values)
        choices = [(value, value) for value in column.values if value in shown - {MISSING}]
        choices.append(("", "another value"))
        empty = MISSING if column.keep_missing else None
        return field | {"type": "select", "choices": choices, "empty": empty}
    timed = "datetime-local" if "%H" in column.date_format else "date"
    kind = timed if column.kind == "date" else column.kind
    return field | {"type": kind, "codes": missing_numbers(column)}
