"""Result files: one JSON object, which loads back exactly."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from fractions import Fraction
from itertools import compress
from typing import Any, Literal, get_type_hints

import numpy as np
from msgspec import Struct, ValidationError, convert

from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import rational, spell
from ermsolve.basics.text import listed
from ermsolve.core.conflict import Conflict
from ermsolve.core.fingerprints import digest
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass, classes
from ermsolve.core.result import Alternative, Evidence, Result
from ermsolve.core.score import Confusion, Rational, Score, number, plain, summary
from ermsolve.files.schemas import schema_to_json, with_schema
from ermsolve.runtime.run import Progress, Stop

FORMAT = 2
MAX_BYTES = 256 * 2**20  # room for ten million wrong rows

_LABEL_TYPES: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": lambda text: text == "True",
}
_MALFORMED = ValidationError, ValueError, TypeError, ArithmeticError, LookupError, RecursionError
Counts = tuple[int, ...]


class _Names(Struct):
    """The keys that every stored hypothesis has. It has `labels` if none is the positive one."""

    features: tuple[str, ...]
    label_types: tuple[Literal["str", "int", "float", "bool"], ...]
    positive_label: str | None = None
    negative_label: str | None = None
    labels: tuple[str, ...] = ()


class _Score(Struct):
    sizes: Counts
    misses: Counts
    weightless: Counts
    weights: tuple[str, ...]
    losses: tuple[str, ...]


class _Conflict(Struct):
    rows: Counts
    lines: Counts | None
    multipliers: tuple[str, ...]

    def exact(self) -> Conflict:
        return Conflict(self.rows, tuple(map(rational, self.multipliers)))


class _Alternative(Struct):
    hypothesis: dict[str, Any]
    loss: int | float
    loss_exact: str | None = None


class _Stored(Struct):
    """A result of either format, as docs/json.md describes it."""

    format: int
    solver: str
    hypotheses: dict[str, Any]
    hypothesis: dict[str, Any] | None
    rows: int
    mistakes: int | None
    loss: int | float | None
    lower_bound: int | float
    evidence: Evidence
    stop: Stop
    seconds: float
    model_bound: int | float | None
    model: str | None
    conflict: _Conflict | None
    wrong_rows: Counts
    wrong_lines: Counts | None
    reading: dict[str, Any] | None
    details: dict[str, Any]
    history: tuple[tuple[float, float | None, float | None], ...]
    loss_exact: str | None = None
    lower_bound_exact: str | None = None
    model_bound_exact: str | None = None
    score: _Score | None = None
    confusion: tuple[Counts, ...] | None = None
    tally: dict[str, Any] | None = None
    alternatives: tuple[_Alternative, ...] = ()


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

    A result that was edited keeps its hypothesis, and loses its counts and its bound.
    `verify` checks what a result claims against the data.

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
    if result.edited:
        return "the result was edited after it was saved, so it claims nothing"
    if data.get("optimal") is not result.optimal:
        return '"optimal" does not agree with the loss and the bound'
    if any(data.get(key) != value for key, value in summary(result.score).items()):
        return 'the false positives, or other figures beside them, do not agree with "score"'
    for key, value in result.hypotheses.to_json().items():  # "bias": "false" loads as true
        if key in data["hypotheses"] and json.dumps(data["hypotheses"][key]) != json.dumps(value):
            return f'the "{key}" of the class is not written as solve writes it'
    return None


def to_json(result: Result, *, numbers_only: bool = False) -> dict[str, Any]:
    """The result as plain JSON values; if asked, without its rule and its class's parameters."""
    hypothesis = None if numbers_only else result.hypothesis
    parameters = {} if numbers_only else result.hypotheses.to_json()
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
        "hypothesis": hypothesis and hypothesis_to_json(hypothesis),
        "hypotheses": {"class": result.hypotheses.name, **parameters},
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
    if result.alternatives:
        data["alternatives"] = [
            {"hypothesis": hypothesis_to_json(hypothesis), **loss_to_json("loss", loss)}
            for hypothesis, loss in result.alternatives
        ]
    # The trip makes lists of tuples, and null of the NaN and infinity that JSON lacks.
    data = json.loads(json.dumps(data, default=_plain), parse_constant=lambda _: None)
    # A new checksum would vouch for edits to a file that had none.
    return data | {"checksum": _checksum(data) if result.checksummed else None}


def _checksum(data: dict[str, Any]) -> str:
    """Of the hypothesis and all that is said of it. Other programs may write 1.0 as 1."""
    keys = data.keys() & set(_Stored.__struct_fields__) - {"solver", "seconds", "history"}
    text = json.dumps({key: data[key] for key in keys})
    return digest(json.loads(text, parse_float=lambda t: x if (x := float(t)) % 1 else int(x)))


def from_json(data: Any, name: str = "the object") -> Result:
    """The inverse of `to_json`. Raises InputError for anything else."""
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise InputError(f"{name} is not a result; save one with solve --output")
    if not 1 <= data["format"] <= FORMAT:
        raise InputError(f"{name} has format {data['format']}, not {FORMAT}; upgrade ermsolve")
    try:
        return _result(data)
    except _MALFORMED as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
    raise InputError(f"{name} is not a valid result: {fault}; solve again to save a new one")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return spell(value) if isinstance(value, Fraction) else str(value)


def loss_to_json(key: str, value: Rational | None) -> dict[str, Any]:
    if value is None or (value := rational(value)).denominator == 1:
        return {key: None if value is None else int(value)}
    return {key: number(value), f"{key}_exact": spell(value)}


def _score_to_json(score: Score) -> dict[str, Any]:
    parts = {key: getattr(score, key) for key in _Score.__struct_fields__}
    return parts | {key: list(map(spell, parts[key])) for key in ("weights", "losses")}


def hypothesis_to_json(hypothesis: Hypothesis) -> dict[str, Any]:
    labels: tuple[Any, ...] = hypothesis.positive_label, hypothesis.negative_label
    positive, negative = (None if label is None else str(label) for label in labels)
    names: dict[str, Any] = {"positive_label": positive, "negative_label": negative}
    if hypothesis.codes(2) != Hypothesis.codes(2):  # no label is the positive one
        labels, names = hypothesis.outcomes, {"labels": list(map(str, hypothesis.outcomes))}
    kinds = [type(label).__name__ for label in labels]
    return {
        "class": hypothesis.name,
        **hypothesis.to_json(),
        **schema_to_json(hypothesis),
        **names,
        "label_types": [kind if kind in _LABEL_TYPES else "str" for kind in kinds],
    }


def _result(data: dict[str, Any]) -> Result:
    stored = convert(data, _Stored)
    kind, conflict = _class(stored), stored.conflict
    rule = (
        None if stored.hypothesis is None else _hypothesis(stored.hypothesis, kind, stored.reading)
    )
    if stored.format == 1 and stored.score and stored.mistakes:
        _drop_mistakes(stored, set(stored.score.weightless))
    checksum = data.get("checksum", "missing") if stored.format > 1 else None
    same = "solver rows mistakes evidence stop seconds model wrong_rows wrong_lines reading details"
    result = Result(
        **{key: getattr(stored, key) for key in same.split()},
        **{key: _loss(stored, key, kind) for key in ("loss", "lower_bound", "model_bound")},
        hypotheses=kind,
        hypothesis=rule,
        conflict=None if conflict is None else conflict.exact(),
        conflict_lines=None if conflict is None else conflict.lines,
        history=tuple(map(Progress._make, stored.history)),
        score=_score(stored.score, stored.confusion, rule) if rule and stored.score else None,
        tally=stored.tally and convert(stored.tally, get_type_hints(kind.tally)["return"]),
        alternatives=tuple(
            Alternative(_hypothesis(other.hypothesis, kind, None), _loss(other, "loss", kind))
            for other in stored.alternatives
        ),
        checksummed=checksum is not None,
    )
    intact = checksum == _checksum(data) if checksum is not None else kind.consistent(result)
    return result if intact else result.without_claims()


def _drop_mistakes(stored: _Stored, rows: set[int]) -> None:
    """Format 1 counted rows of weight 0 as mistakes."""
    kept = [row not in rows for row in stored.wrong_rows]
    if not all(kept):
        stored.mistakes = (stored.mistakes or 0) - kept.count(False)
        stored.wrong_rows = tuple(compress(stored.wrong_rows, kept))
        stored.wrong_lines = stored.wrong_lines and tuple(compress(stored.wrong_lines, kept))


def _score(stored: _Score, confusion: tuple[Counts, ...] | None, rule: Hypothesis) -> Score:
    weights, losses = (
        tuple(plain(rational(t)) for t in s) for s in (stored.weights, stored.losses)
    )
    parts = rule.outcomes, stored.sizes, stored.misses, weights, losses, stored.weightless
    return Score(*parts) if confusion is None else Confusion(*parts, confusion)


def _class(stored: _Stored) -> HypothesisClass:
    options = dict(stored.hypotheses)
    if (name := options.pop("class")) not in classes():
        raise ValueError(f"class must be one of {listed(list(classes()))}")
    return classes()[name].from_json(options)


def _hypothesis(
    data: dict[str, Any], kind: HypothesisClass, reading: dict[str, Any] | None
) -> Hypothesis:
    if data["class"] != kind.member.name:
        raise ValueError(f"its hypothesis is no {kind.member.name}")
    names, order = convert(data, _Names), 1 if kind.most_labels > 2 else -1
    texts = names.labels if kind.most_labels > 2 else (data["positive_label"], names.negative_label)
    labels = [
        None if text is None else _LABEL_TYPES[label_type](text)
        for label_type, text in zip(names.label_types, texts, strict=True)
    ]
    hypothesis = kind.member.from_json(data).named(names.features, labels[::order])
    try:  # parts that do not fit together fail here, and not later in use
        hypothesis.predict(np.zeros((1, len(hypothesis.features))))
        hypothesis.condition()
    except (ValueError, LookupError):
        raise ValueError("its hypothesis does not fit its features, or is too long") from None
    return with_schema(hypothesis, data, reading, kind.takes_table)


def _loss(stored: Struct, key: str, kind: HypothesisClass) -> Any:
    value, exact = getattr(stored, key), getattr(stored, f"{key}_exact")
    if exact is None and not isinstance(value, float):
        return None if value is None else kind.loss.value(value)
    if exact is None or loss_to_json(key, rational(exact))[key] != value:
        raise ValueError(f"{key} and {key}_exact differ")
    return kind.loss.value(rational(exact))
