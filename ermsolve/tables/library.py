"""The instances that come with ermsolve."""

import json
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the folder inside the package, and a checkout beside it.
FOLDER = (_PACKAGE if (_PACKAGE / "instances").is_dir() else _PACKAGE.parent) / "instances"


@cache
def index() -> dict[str, dict[str, Any]]:
    """Each instance's size, best known value, source and licence, by name."""
    return json.loads((FOLDER / "index.json").read_text(encoding="utf-8"))["instances"]


def locate(name: str) -> Path:
    """The file of that name if there is one, else the library's instance."""
    path = Path(name).expanduser()
    return FOLDER / f"{name}.csv" if name in index() and not path.is_file() else path
