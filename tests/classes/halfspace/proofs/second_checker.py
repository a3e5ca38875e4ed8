"""A second checker, in fractions, from docs/proof-format.md. It shares no code with the first.

A tree is ["open"], ["leaf", groups] or ["split", u, v, p, q, first, second]. A group is
[weight, rows, factors], and a factor is [a, code].
"""

import io
import json
import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import product


def parse(proof):
    """The pieces, each as its head and its trees."""
    file, pieces = io.BytesIO(proof.split(b"\n", 2)[2]), []
    for head in map(json.loads, iter(file.readline, b"")):
        numbers, shift = [0], 0
        for byte in file.read(int(head["bytes"], 16)):
            numbers[-1] |= (byte & 127) << shift
            shift = shift + 7 if byte > 127 else 0
            numbers += [0] * (byte < 128)
        stream = iter(numbers[:-1])
        pieces.append((head, [_tree(kind, stream) for kind in stream]))
    return pieces


def _tree(kind, stream):
    def take(count):
        return [next(stream) for _ in range(count)]

    if kind == 0:
        split = ["split", *take(2), take(2), take(2)]
        return [*split, _tree(next(stream), stream), _tree(next(stream), stream)]
    if kind == 2:
        return ["open"]
    codes = iter(stream.__next__, 0)
    return ["leaf", [[c // 16, take(c % 16 + 2), [take(2) for _ in range(c % 16)]] for c in codes]]


def flattened(tree):
    kind, *rest = tree
    if kind == "split":
        u, v, p, q, first, second = rest
        return [0, u, v, *p, *q, *flattened(first), *flattened(second)]
    if kind == "open":
        return [2]
    groups = (
        [16 * w + len(rows) - 2, *rows, *(x for f in fs for x in f)] for w, rows, fs in rest[0]
    )
    return [1, *(number for group in groups for number in group), 0]


class Invalid(Exception):
    pass


def proven(problem, pieces):
    """The highest bound that some pieces prove, which may be infinite; None if they are invalid."""
    kind, d = problem.hypotheses, problem.X.shape[1]
    size = d if kind.max_features is None else min(kind.max_features, d)
    spaces, costs = {}, []
    try:
        for head, trees in pieces:
            if (name := json.dumps(head["space"], sort_keys=True)) not in spaces:
                spaces[name] = _Space(problem, head["space"], size)
            space, given = spaces[name], [_whole(line) for line in head["generators"]]
            for flip, tree in enumerate(trees, int(head["flip"], 16)):
                _need(flip < 2 ** len(given))
                cone = [[-x for x in g] if flip >> k & 1 else g for k, g in enumerate(given)]
                space.trees[_rays(cone)] += 1
                costs += space.leaves(tree, cone, list(space.lines), [], int(head["unit"], 16))
        _need(all(space.wanted <= space.trees for space in spaces.values()))
        _need(len({tuple(space.columns) for space in spaces.values()}) == math.comb(d, size))
    except Invalid:
        return None
    return min(costs)


class _Space:
    def __init__(self, problem, given, size):
        self.kind = kind = problem.hypotheses
        d, self.columns = problem.X.shape[1], _whole(given["columns"])
        _need(self.columns == [j for j in range(d) if j in self.columns])
        _need(len(self.columns) == size)
        self.keys = [
            (y, *(y * Fraction(repr(x)) * (j in self.columns) for j, x in enumerate(row)))
            for row, y in zip(problem.X.tolist(), problem.y.tolist(), strict=True)
        ]
        self.weights = weights = defaultdict(int)
        for key, weight in zip(self.keys, problem.weights.tolist(), strict=True):
            weights[key] += weight
        self.certain = 0
        for key in list(weights) if given["cancel"] else ():
            other = tuple(-x for x in key)
            sure = [key] if not (kind.bias or any(key[1:])) else [key, other]
            cost = min(weights.get(k, 0) for k in sure)
            self.certain += cost
            for k in sure if cost else ():
                weights[k] -= cost
        rows = {key: [*key[1:], key[0]] for key in weights if weights[key] or problem.caps}

        basis, signs = [_whole(line) for line in given["basis"]], _whole(given["signs"])
        free = [v for v, sign in zip(basis, signs, strict=True) if not sign]
        tested = []
        for j in self.columns + [d] * kind.bias:
            up, down = j in kind.nonnegative, j in kind.nonpositive
            along = [v for v, s in zip(basis, signs, strict=True) if v[j] * s * (up - down) > 0]
            axis = [int(k == j) for k in range(d + 1)]
            if not (up and down):
                tested.append([*along[0][:j], 0, *along[0][j + 1 :]] if along else axis)
        values = [[_dot(v, a) for a in rows.values()] for v in free + tested]
        _need(_rank(values) == _rank(values[: len(free)]))

        self.lines = {key: [_dot(v, a) for v in basis] for key, a in rows.items()}
        n, self.trees = len(basis), Counter()
        self.wanted = Counter(
            _rays([[way * (j == k) for j in range(n)] for k, way in enumerate(ways)])
            for ways in product(*([sign] if sign else [1, -1] for sign in signs))
        )

    def leaves(self, tree, cone, rows, wrong, unit):
        """The cost of each leaf."""
        values = {key: [_dot(g, self.lines[key]) for g in cone] for key in rows}
        wrong = wrong + [key for key in rows if all(x <= 0 for x in values[key])]
        values = {key: v for key, v in values.items() if v and min(v) < 0 < max(v)}
        if tree[0] == "open":
            self.wanted[_rays(cone)] += 1
        elif tree[0] == "split":
            u, v, p, q, *halves = tree[1:]
            _need(u != v)
            middle = [
                _factor(p) * x + _factor(q) * y for x, y in zip(cone[u], cone[v], strict=True)
            ]
            for k, half in zip((v, u), halves, strict=True):
                yield from self.leaves(
                    half, [*cone[:k], middle, *cone[k + 1 :]], values, wrong, unit
                )
        else:
            cost = self.certain + sum(self.weights[key] for key in wrong)
            cost += self._groups(tree[1], values, unit)
            missed = Counter(key[0] for key in self.keys if key in wrong)
            caps = {-1: self.kind.max_false_positives, 1: self.kind.max_false_negatives}
            broken = any(cap is not None and missed[y] > cap for y, cap in caps.items())
            yield math.inf if broken else cost

    def _groups(self, groups, values, unit):
        total, charged = 0, Counter()
        for weight, rows, factors in groups:
            keys = [self.keys[i] for i in rows]
            if not all(key in values for key in keys):
                continue
            a, b = values[keys[0]], values[keys[-1]]
            for s, key in zip(factors, keys[1:-1], strict=True):
                a = [_factor(s) * x + y for x, y in zip(a, values[key], strict=True)]
            pairs = list(zip(a, b, strict=True))
            # If any mix of the two will do, one at an end or with a zero at a generator does.
            mixes = [(1, 0), (0, 1), *((abs(y), abs(x)) for x, y in pairs if x * y < 0)]
            _need(any(all(p * x + q * y <= 0 for x, y in pairs) for p, q in mixes))
            total += weight * unit
            for key in keys:
                charged[key] += weight * unit
        return total - sum(max(charged[key] - self.weights[key], 0) for key in charged)


def _need(holds):
    if not holds:
        raise Invalid


def _whole(texts):
    return [int(text, 16) for text in texts]


def _factor(factor):
    a, code = factor
    _need(a)
    return a * Fraction(2) ** (-(code + 1) // 2 if code % 2 else code // 2)


def _dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True) if x)


def _rays(cone):
    return tuple(sorted(tuple(Fraction(x, max(map(abs, g)) or 1) for x in g) for g in cone))


def _rank(lines):
    lines = [line for line in lines if any(line)]
    if not lines:
        return 0
    first, *rest = lines
    j = next(j for j, x in enumerate(first) if x)
    return 1 + _rank(
        [[first[j] * x - r[j] * y for x, y in zip(r, first, strict=True)] for r in rest]
    )
