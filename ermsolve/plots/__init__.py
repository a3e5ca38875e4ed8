"""What pictures are made of. Each class draws its own rules with these parts."""

from ermsolve.plots.style import (
    GREY,
    NEGATIVE,
    POSITIVE,
    check_format,
    colour,
    legend_below,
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
    "legend_below",
    "literal",
    "looks",
    "panels",
    "save",
]
