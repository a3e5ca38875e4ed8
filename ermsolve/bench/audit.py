"""Check the solvers' claims against each other."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from ermsolve.bench.records import Record
from ermsolve.core.score import readable

SOLVED = ("optimal", "closed model", "infeasible")
FAILED = ("wrong", "no solution", "hung", "out of memory", "crashed")


def audited(records: Sequence[Record]) -> list[Record]:
    """The records, with each marked wrong whose claim another's recounted hypothesis refutes."""
    best: dict[str, Record] = {}
    for record in sorted(_with_loss(records), key=lambda record: _exact(record, "loss")):
        best.setdefault(record["data_hash"], record)
    return [_audited(record, best.get(record.get("data_hash", ""))) for record in records]


def _with_loss(records: Iterable[Record]) -> list[Record]:
    return [r for r in records if "data_hash" in r and r.get("loss") is not None]


def _exact(record: Record, key: str) -> Fraction:
    return Fraction(record.get(f"{key}_exact") or record[key])


def _audited(record: Record, best: Record | None) -> Record:
    if best is None or record.get("lower_bound") is None:
        return record
    loss = _exact(best, "loss")
    witness = f"{best['solver']} attains {readable(loss)}"
    if record["stop"] == "infeasible":
        claim = "that the class is empty"
    elif (bound := _exact(record, "lower_bound")) > loss:
        claim = f"a bound of {readable(bound)}"
    elif record["status"] == "closed model" and loss < _exact(record, "model_bound"):
        return record | {"reason": f"{witness}, outside this model"}
    else:
        return record
    reason = f"it claims {claim}, but {witness}"
    return record | {"status": "wrong", "optimal": False, "reason": reason}


def closed_models(records: Sequence[Record]) -> str:
    """A sentence on how often a MILP's model left out the best halfspace."""
    closed = [record for record in records if record["status"] == "closed model"]
    beaten = sum(bool(record.get("reason")) for record in closed)
    return (
        f"Of the {len(closed)} runs in which the MILP closed its model without a proof for the "
        f"class, {beaten or 'none'} had a model that left out a better halfspace, which some "
        "run found."
    )
