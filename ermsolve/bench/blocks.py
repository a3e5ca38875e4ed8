"""What a study's part of the report is made of. All text is plain, and is escaped on output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Finding:
    """A sentence or two whose numbers and verdict are computed from records."""

    text: str


@dataclass(frozen=True)
class Picture:
    """A figure, which is also saved as figures/NAME.svg, .png and .pdf."""

    name: str
    figure: "Figure"
    caption: str


@dataclass(frozen=True)
class Tabular:
    """Cells are text, numbers or None."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


Block: TypeAlias = str | Heading | Finding | Picture | Tabular  # a str is a paragraph on the method
