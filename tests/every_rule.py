"""Every way in which a class can place some rows, boundaries included. No code of ermsolve."""

from fractions import Fraction
from itertools import combinations, pairwise, product


def _determinant(M):
    minors = ([row[:j] + row[j + 1 :] for row in M[1:]] for j in range(len(M)))
    return sum((-1) ** j * M[0][j] * _determinant(m) for j, m in enumerate(minors)) if M else 1


def _sign(value):
    return (value > 0) - (value < 0)


def _dot(a, b):
    return sum(p * q for p, q in zip(a, b, strict=True))


def _faces(planes):
    """The signs of planes·w for every w. Each face is a ray, nudged along further rays."""
    n, rays = len(planes[0]), set()
    for some in combinations(set(planes), n - 1):
        w = [(-1) ** j * _determinant([a[:j] + a[j + 1 :] for a in some]) for j in range(n)]
        signs = [_sign(_dot(a, w)) for a in planes]
        up, down = (sum(1 << i for i, s in enumerate(signs) if s == way) for way in (1, -1))
        rays |= {(up, down), (down, up)}
    faces = new = {(0, 0)}
    while new := {(a | c & ~b, b | d & ~a) for a, b in new for c, d in rays} - faces:
        faces = faces | new
    return [tuple((a >> i & 1) - (b >> i & 1) for i in range(len(planes))) for a, b in faces]


def halfspaces(
    X,
    *,
    bias=True,
    max_features=None,
    integer_weights=None,
    nonnegative=(),
    nonpositive=(),
    keep=(),
    normalise=None,
    **_,
):
    """The sides of the rows under each halfspace."""
    rows, d = [tuple(Fraction(repr(float(x))) for x in row) for row in X], len(X[0])

    def allowed(w):
        signed = all(w[j] >= 0 for j in nonnegative) and all(w[j] <= 0 for j in nonpositive)
        used = sum(w[j] != 0 for j in range(d) if j not in keep)
        few = max_features is None or used <= max_features
        return signed and few and (normalise is None or w[normalise] > 0)

    if integer_weights is None:
        axes = [tuple(int(j == k) for j in range(d + bias)) for k in range(d + bias)]
        faces = _faces([*axes, *(row + (1,) * bias for row in rows)])
        return {face[d + bias :] for face in faces if allowed(face)}
    found = set()
    for w in filter(allowed, product(range(-integer_weights, integer_weights + 1), repeat=d)):
        scores = [_dot(row, w) for row in rows]
        steps = [min(scores) - 1, *sorted(set(scores)), max(scores) + 1]
        cuts = [*steps, *((a + b) / 2 for a, b in pairwise(steps))] if bias else [0]
        found |= {tuple(_sign(score - cut) for score in scores) for cut in cuts}
    return found


def cards(answers, columns, signs, *, items, points, require=(), per_column=None, **_):
    """The sides under each card on these answers (one list a question), with its fewest items."""
    found = {}
    for size in range(items, -1, -1):
        for chosen in combinations(range(len(answers)), size):
            used = [columns[k] for k in chosen]
            if set(require) - set(used) or any(used.count(c) > (per_column or size) for c in used):
                continue
            ranges = [
                [w for w in range(-points, points + 1) if w and w * signs[k] >= 0] for k in chosen
            ]
            for w in product(*ranges):
                totals = [_dot(w, [answers[k][i] for k in chosen]) for i in range(len(answers[0]))]
                for least in {*totals, max(totals) + 1}:
                    found[tuple(1 if total >= least else -1 for total in totals)] = size
    return found


def near_optimal(
    charges, y, weights, slack, max_false_positives=None, max_false_negatives=None, **_
):
    """Of sides with a charge each, those within the caps and the slack."""
    losses = {}
    for sides, charge in charges.items():
        wrong = [i for i, side in enumerate(sides) if side != y[i]]
        caps = (-1, max_false_positives), (1, max_false_negatives)
        if all(cap is None or sum(y[i] == side for i in wrong) <= cap for side, cap in caps):
            losses[sides] = charge + sum(Fraction(str(weights[i])) for i in wrong)
    most = min(losses.values(), default=0) + Fraction(str(slack))
    return {sides for sides, loss in losses.items() if loss <= most}
