"""The ways in which a call fails."""


class InputError(ValueError):
    """The data or the options cannot be used. The message says what to change.

    Examples
    --------
    >>> import ermsolve
    >>> try:
    ...     ermsolve.Halfspaces(max_features=-1)
    ... except ermsolve.InputError as error:
    ...     print(error)
    max_features must be ...
    """


class NoSolution(InputError):
    """A solver, or a model that it was given, has no solution to show."""


class RefutedClaim(Exception):
    """A solver, a result or a proof claims something that the exact check does not confirm.

    Examples
    --------
    >>> import ermsolve
    >>> try:
    ...     ermsolve.verify(ermsolve.read("xor"), ermsolve.solve(ermsolve.read("and")))
    ... except ermsolve.RefutedClaim:
    ...     print("not a result for these rows")
    not a result for these rows
    """
