"""The search for *rivals*: the rules whose loss is within a slack of the optimum (a Rashomon set).

A rival *flips* a row if it is right where the reported rule is wrong, or the reverse. A row is
*stable* if no rival flips it, and *open* until that is decided. docs/methods.md has the method.
"""
