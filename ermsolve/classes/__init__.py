"""One folder for each family of hypotheses. Defining a class enters it in `classes()`."""

from importlib import import_module

for _module in (
    *("halfspace.rule", "halfspace.polynomial", "multiclass.rule", "card.rule", "risk.rule"),
    *(f"textbook.{name}" for name in ("stump", "conjunction", "box", "polygon", "grid", "finite")),
):
    import_module(f"{__name__}.{_module}")
