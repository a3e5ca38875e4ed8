"""What noise costs an exact solver. Each hard series has a control that differs in one thing."""

from ermsolve.bench.studies.hardness.design import run
from ermsolve.bench.studies.hardness.findings import report

__all__ = ["TITLE", "report", "run"]

TITLE = "The cost of noise"
