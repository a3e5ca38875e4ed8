"""The two ways in which a call fails."""


class InputError(ValueError):
    """The data or the options cannot be used. The message says what to change."""


class RefutedClaim(Exception):
    """A solver, a result or a proof claims something that the exact check does not bear out."""
