"""A figure that a notebook can show."""

import io

import matplotlib.figure


class Figure(matplotlib.figure.Figure):
    def _repr_png_(self) -> bytes:
        """Jupyter learns to show matplotlib's own figures only once pyplot has drawn one."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()
