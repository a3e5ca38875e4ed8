"""The search for *rivals*: the rules whose loss is within a slack of the optimum (a Rashomon set).

A rival *flips* a row if it is right where the reported rule is wrong, or the reverse. A row is
*stable* if no rival flips it, and *open* until that is decided.

Each open row gets a *probe*: a copy of weight 0, with the label of the side that the reported rule
does not put it on. Of u probes, a rival that flips any open row gets at most u - 1 wrong. That is a
cap, so the class's own search can take the question, and a search that finds nothing proves all
open rows stable. The cap only narrows, so earlier work stays valid. Where a search takes no caps,
one probe at a time outweighs all rows.

A probe is right only strictly on its side, so it misses a rival that lies on the row. A small move
of the bias or of a real weight mends that, and the classes without either search for such rivals.
"""
