"""What pictures are made of. Each class draws its own rules with these parts."""

from ermsolve.plots.style import (
    GREY,
    NEGATIVE,
    POSITIVE,
    check_format,
    colour,
    literal,
    looks,
    panels,
    save,
)

__all__ = [
    "GREY",
    "NEGATIVE",
    "POSITIVE",
    "check_format",
    "colour",
    "literal",
    "looks",
    "panels",
    "save",
]
