"""Result files: one JSON object, which loads back exactly."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from fractions import Fraction
from typing import Any, get_args

import numpy as np

from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import rational, spell
from ermsolve.basics.text import listed
from ermsolve.classes.card.tally import Tally
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.core.conflict import Conflict
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass, classes
from ermsolve.core.result import Evidence, Result
from ermsolve.core.score import Confusion, Rational, Score, number, plain, summary
from ermsolve.runtime.run import Progress, Stop

FORMAT = 1
MAX_BYTES = 256 * 2**20  # room for ten million wrong rows

# Fraction("1e999999999") would build that integer. No weight on float64 data comes near 1e9999.
_HUGE = re.compile(r"\s*[-+]?[\d_.]+[eE][-+]?[\d_]{5,}\s*")
_LABEL_TYPES: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": lambda text: text == "True",
}
_NAMING = ("class", "features", "positive_label", "negative_label", "labels", "label_types")
# 1E23456 may be a code in these.
_TEXTS = (
    "items",
    "cuts",
    "group_caps",
    "require",
    "nonnegative",
    "nonpositive",
    "keep",
    "normalise",
)
_COUNTS, _SUMS = ("sizes", "misses", "weightless"), ("weights", "losses")  # of a score
_NULL = type(None)


def save(result: Result, path: FilePath) -> None:
    """Write a result as JSON, whole or not at all.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.save(ermsolve.solve(ermsolve.read("xor")), "xor.json")
    """
    if not isinstance(result, Result):
        raise InputError("save takes a result, and then a path")
    text = json.dumps(to_json(result))
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def load(path: FilePath) -> Result:
    """Read a result that `save` or `ermsolve solve --output` wrote.

    Only its form is checked. `verify` checks what it claims against the data.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.save(ermsolve.solve(ermsolve.read("xor")), "xor.json")
    >>> ermsolve.load("xor.json").mistakes
    1
    """
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a result")
    twice: list[str] = []

    def noting_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        twice.extend(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
        return dict(pairs)

    try:
        data = json.loads(content, object_pairs_hook=noting_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a result, or is cut off ({error}); save one with solve --output"
        ) from None
    result = from_json(data, name=str(path))
    return replace(result, flaw=_flaw(data, result, twice))


def _flaw(data: dict[str, Any], result: Result, twice: list[str]) -> str | None:
    """Say how another program could take the file for a different result than we do."""
    if twice:  # some readers of JSON take the first value, and some the last
        return f'the result gives "{twice[0]}" twice'
    if data.get("optimal") is not result.optimal:
        return '"optimal" does not agree with the loss and the bound'
    if any(data.get(key) != value for key, value in summary(result.score).items()):
        return 'the false positives, or other figures beside them, do not agree with "score"'
    for key, value in result.hypotheses.to_json().items():  # "bias": "false" loads as true
        if key in data["hypotheses"] and json.dumps(data["hypotheses"][key]) != json.dumps(value):
            return f'the "{key}" of the class is not written as solve writes it'
    return None


def to_json(result: Result) -> dict[str, Any]:
    """The result as plain JSON values."""
    conflict = result.conflict and {
        "rows": result.conflict.rows,
        "lines": result.conflict_lines,
        "multipliers": list(map(spell, result.conflict.multipliers)),
    }
    data = {
        "format": FORMAT,
        "solver": result.solver,
        "mistakes": result.mistakes,
        **loss_to_json("loss", result.loss),
        **loss_to_json("lower_bound", result.lower_bound),
        "optimal": result.optimal,
        **summary(result.score),
        "evidence": result.evidence,
        "stop": result.stop,
        "seconds": result.seconds,
        "hypothesis": result.hypothesis and hypothesis_to_json(result.hypothesis),
        "hypotheses": {"class": result.hypotheses.name, **result.hypotheses.to_json()},
        "rows": result.rows,
        **loss_to_json("model_bound", result.model_bound),
        "model": result.model,
        "conflict": conflict,
        "wrong_rows": result.wrong_rows,
        "wrong_lines": result.wrong_lines,
        "reading": result.reading,
        "details": result.details,
        "history": result.history,
        "score": result.score and _score_to_json(result.score),
        **({"tally": asdict(result.tally)} if result.tally else {}),
    }
    # The trip makes lists of tuples, and null of the NaN and infinity that JSON lacks.
    return json.loads(json.dumps(data, default=_plain), parse_constant=lambda _: None)


def from_json(data: Any, name: str = "the object") -> Result:
    """The inverse of `to_json`. Raises InputError for anything else."""
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise InputError(f"{name} is not a result; save one with solve --output")
    if data["format"] != FORMAT:
        raise InputError(f"{name} has format {data['format']}, not {FORMAT}; upgrade ermsolve")
    try:
        return _result(data)
    except KeyError as error:
        fault = f"it lacks {error}"
    except (ValueError, TypeError, ArithmeticError, LookupError, RecursionError) as error:
        fault = str(error)[:200]
    raise InputError(f"{name} is not a valid result: {fault}; solve again to save a new one")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return spell(value) if isinstance(value, Fraction) else str(value)


def loss_to_json(key: str, value: Rational | None) -> dict[str, Any]:
    if value is None or value.denominator == 1:
        return {key: value and int(value)}
    return {key: number(value), f"{key}_exact": spell(value)}


def _score_to_json(score: Score) -> dict[str, Any]:
    counts = {key: getattr(score, key) for key in _COUNTS}
    return counts | {key: list(map(spell, getattr(score, key))) for key in _SUMS}


def hypothesis_to_json(hypothesis: Hypothesis) -> dict[str, Any]:
    labels: tuple[Any, ...] = hypothesis.positive_label, hypothesis.negative_label
    positive, negative = (None if label is None else str(label) for label in labels)
    names: dict[str, Any] = {"positive_label": positive, "negative_label": negative}
    if isinstance(hypothesis, LinearMachine):
        labels, names = hypothesis.labels, {"labels": list(map(str, hypothesis.labels))}
    kinds = [type(label).__name__ for label in labels]
    return {
        "class": hypothesis.name,
        "features": hypothesis.features,
        **hypothesis.to_json(),
        **names,
        "label_types": [kind if kind in _LABEL_TYPES else "str" for kind in kinds],
    }


def _result(data: dict[str, Any]) -> Result:
    hypotheses = _class(_get(data, "hypotheses", dict))
    hypothesis = _get(data, "hypothesis", dict, _NULL)
    rule = None if hypothesis is None else _hypothesis(hypothesis, hypotheses)
    conflict = _get(data, "conflict", dict, _NULL)
    return Result(
        solver=_get(data, "solver", str),
        hypotheses=hypotheses,
        hypothesis=rule,
        rows=_get(data, "rows", int),
        mistakes=_get(data, "mistakes", int, _NULL),
        loss=_loss(data, "loss", _NULL),
        lower_bound=_loss(data, "lower_bound"),
        evidence=_choice(data, "evidence", *get_args(Evidence)),
        stop=_choice(data, "stop", *get_args(Stop)),
        seconds=float(_get(data, "seconds", int, float)),
        model_bound=_loss(data, "model_bound", _NULL),
        model=_get(data, "model", str, _NULL),
        conflict=None if conflict is None else _conflict(conflict),
        wrong_rows=_each(data, "wrong_rows", int),
        wrong_lines=_lines(data, "wrong_lines"),
        conflict_lines=None if conflict is None else _lines(conflict, "lines"),
        reading=_get(data, "reading", dict, _NULL),
        details=_get(data, "details", dict),
        history=tuple(Progress(*step) for step in _each(data, "history", list)),
        score=_score(data, rule) if rule and data.get("score") else None,
        tally=_tally(_get(data, "tally", dict)) if "tally" in data else None,
    )


def _score(result: dict[str, Any], rule: Hypothesis) -> Score:
    data = _get(result, "score", dict)
    parts = {key: _each(data, key, int) for key in _COUNTS}
    for key in _SUMS:
        parts[key] = tuple(plain(rational(_modest(text))) for text in _each(data, key, str))
    if isinstance(rule, LinearMachine):
        lines = (_each({"confusion": line}, "confusion", int) for line in result["confusion"])
        return Confusion(rule.labels, **parts, confusion=tuple(lines))
    return Score(rule.outcomes, **parts)


def _tally(data: dict[str, Any]) -> Tally:
    numbers = (_each(data, key, int) for key in ("totals", "rows", "positive"))
    columns = (_each(data, key, str) for key in ("gaps", "bits"))
    return Tally(_get(data, "questions", int), *numbers, *columns)


def _class(data: dict[str, Any]) -> HypothesisClass:
    kind = classes()[_choice(data, "class", *classes())]
    return kind(**_modest({key: value for key, value in data.items() if key != "class"}))


def _hypothesis(data: dict[str, Any], hypotheses: HypothesisClass) -> Hypothesis:
    _choice(data, "class", hypotheses.member.name)
    own = _modest({key: value for key, value in data.items() if key not in _NAMING})
    kinds = _each(data, "label_types", str)
    if hypotheses.member is LinearMachine:
        texts = _each(data, "labels", str)
    else:
        texts = _get(data, "negative_label", str, _NULL), _get(data, "positive_label", str)
        kinds = kinds[::-1]
    labels = [
        None if text is None else _LABEL_TYPES[kind](text)
        for kind, text in zip(kinds, texts, strict=True)
    ]
    hypothesis = hypotheses.member.from_json(own).named(_each(data, "features", str), labels)
    try:  # parts that do not fit together fail here, and not later in use
        hypothesis.predict(np.zeros((1, len(hypothesis.features))))
        hypothesis.condition()
    except (ValueError, LookupError):
        raise ValueError("its hypothesis does not fit its features, or is too long") from None
    return hypothesis


def _conflict(data: dict[str, Any]) -> Conflict:
    multipliers = _modest(list(_each(data, "multipliers", str)))
    return Conflict(_each(data, "rows", int), tuple(map(rational, multipliers)))


def _loss(data: dict[str, Any], key: str, *kinds: type) -> Any:
    if f"{key}_exact" not in data:
        return _get(data, key, int, *kinds)
    value = Fraction(_modest(_get(data, f"{key}_exact", str)))
    if loss_to_json(key, value)[key] != data[key]:
        raise ValueError(f"{key} and {key}_exact differ")
    return value


def _lines(data: dict[str, Any], key: str) -> tuple[int, ...] | None:
    return None if data[key] is None else _each(data, key, int)


def _get(data: dict[str, Any], key: str, *kinds: type) -> Any:
    if type(data[key]) not in kinds:
        raise ValueError(f"{key} must be of type {kinds[0].__name__}")
    return data[key]


def _each(data: dict[str, Any], key: str, kind: type) -> tuple[Any, ...]:
    if any(type(item) is not kind for item in _get(data, key, list)):
        raise ValueError(f"{key} must be a list of {kind.__name__}")
    return tuple(data[key])


def _choice(data: dict[str, Any], key: str, *choices: str) -> Any:
    if data[key] not in choices:
        raise ValueError(f"{key} must be one of {listed(choices)}")
    return data[key]


def _modest(value: Any) -> Any:
    """The value, unless a string in it is a number too large to build."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in _TEXTS:
                _modest(item)
    elif isinstance(value, str) and _HUGE.fullmatch(value):
        raise ValueError(f"the number {value[:30]} is out of range")
    return value
