"""Stumps, conjunctions, boxes, polygons, grids and finite classes."""
