"""The studies. To add one, write a module here and list its name below.

A study's module has three names:

TITLE : str
run(lab: Lab) -> None
    Makes the records, with `lab.run` for timed solver runs and `lab.measure` for anything else.
    `lab.quick` asks for sizes that take a few seconds. `lab.seeds`, `lab.time_limit` and
    `lab.sizes` give the user's choice, or else the study's default.
report(records: list[Record]) -> Iterable[Block]
    Yields paragraphs (str), `Heading`, `Finding`, `Picture` and `Tabular`, from the records
    alone. Figures come from `plots.panels`.
"""

from importlib import import_module
from types import ModuleType

from ermsolve.basics.errors import InputError

# In the order of the report.
STUDIES = (
    "hardness",
    "dimension",
    "perceptron",
    "surrogates",
    "library",
    "cards",
    "risk",
    "pac",
    "overfitting",
)


def study(name: str) -> ModuleType:
    if name not in STUDIES:
        raise InputError(f"there is no study {name!r}; choose from {', '.join(STUDIES)}")
    return import_module(f"{__name__}.{name}")
