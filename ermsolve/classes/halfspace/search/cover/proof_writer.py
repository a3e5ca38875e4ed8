"""Writing down each node as a piece of a proof. docs/proof-format.md describes the format."""

import hashlib
import json
import math
from typing import Any

import numpy as np

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.linear.system import System
from ermsolve.classes.halfspace.proofs.format import hexadecimal, member_type
from ermsolve.classes.halfspace.search.cover.model import DROPPED, FORCED, FREE, Node

_BITS = 42  # of the largest amount; truncation then loses less than the bound's own safety margin


class Writer:
    def __init__(self, system: System) -> None:
        self._system, m, d = system, len(system.problem.y), system.X.shape[1]
        signed = [min(system.basis[k]) for k in np.flatnonzero(system.signs)]  # their features
        numbers = [*(system.rows + 1), *(m + j + 1 for j in signed), 0]
        self._numbers = np.array(numbers, member_type(m + d))

    def piece(self, node: Node, cuts: Integers, y: Floats, children: list[Node]) -> bytes:
        """The conflicts have the amounts y, in multiples of the largest weight."""
        system, head = self._system, dict[str, Any]()
        free = node.state[: len(system.rows)] == FREE
        if free.all():
            head = {"cancel": system.certain > 0, "unit": f"{int(system.weights.max()):x}"}
        forced = branch = np.zeros(len(free), bool)
        if children:
            last = children[-1].state[: len(free)]
            forced, branch = free & (last == FORCED), free & (last == DROPPED)
            if children[0].bound == node.bound and not forced.any():  # nothing rests on them
                cuts, y = cuts[:0], y[:0]
        members = np.zeros((len(cuts), cuts.shape[1] + 1), self._numbers.dtype)
        members[:, :-1] = self._numbers[cuts]
        written = members > 0
        written[:, -1] = True
        body, shift = members[written].tobytes(), max(_BITS - math.frexp(y.max(initial=0))[1], 0)
        head |= {
            "node": _name(node),
            "amounts": hexadecimal(map(int, np.ldexp(y, shift).tolist())),
            "shift": f"{shift:x}",
            "forced": hexadecimal(system.rows[forced].tolist()),
            "branch": hexadecimal(system.rows[branch].tolist()),
            "next": list(map(_name, children)),
            "bytes": f"{len(body):x}",
        }
        return json.dumps(head, separators=(",", ":")).encode() + b"\n" + body


def _name(node: Node) -> str:
    """The same on every thread and machine, and after a checkpoint."""
    return hashlib.blake2b(node.state.tobytes(), digest_size=12).hexdigest()
