"""The exact search for points cards. docs/methods.md gives the idea. All bounds are integers.

Each question is complemented if that lowers the most that an item on it can save, and those that
can save most come first. Copies are dropped where the points suffice for every threshold function:
(n + 1)^((n + 1) / 2) / 2^n on n questions, by Cramer's rule and Hadamard's bound.

Bounds for one set of questions:

- No rule beats the majority of each cell.
- If the last question has positive points, no cell is positive on no and negative on yes; if
  negative, the reverse. The better of the two counts.
- Two cells that differ in one answer, with majorities against that question's sign, cannot both be
  right. A sign whose conflicts cost too much is ruled out, and those of a forced sign are added.

Bounds for a prefix with later questions:

- Any k of them: an item can correct only rows of one label that answer yes to it, so the prefix's
  bound less the k largest such weights bounds them all.
- Any of a run of consecutive ones: on the rows where they agree they are one question, and fewer
  rows cost no more.
- Any number: the cells of the prefix and all later questions are finer than those of any set.

Bounds count in 29 bits. Longer weights are rounded down for them, and cards are compared on the
exact weights. A cap enters the bounds by Lagrangian relaxation.
"""
