"""Stumps, conjunctions, boxes, polygons, grids and finite classes."""

DIRECT = dict.fromkeys(("auto", "direct"), f"{__name__}.direct:Direct")
