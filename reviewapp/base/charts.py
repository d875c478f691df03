"""Plots as SVG, in colours that can be read on the light and the dark theme alike."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

import matplotlib as mpl
from django.http import HttpResponse
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

_INK = "#7b8594"
_STYLE = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], _INK),
    # Okabe and Ito's colours, each with its own marker, so that no line is told by colour alone.
    "axes.prop_cycle": cycler(
        color=["#2f7fd8", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"], marker=list("os^DvP")
    ),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "grid.color": "#7b859433",
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.transparent": True,
    "svg.fonttype": "none",
    "text.parse_math": False,  # Names come from users, and a $ in one is only a $.
}
# Matplotlib's settings are global.
_drawing = threading.Lock()


@contextmanager
def plot(
    response: HttpResponse,
    size: tuple[float, float] = (6.4, 3),
    place: tuple[float, float, float, float] | None = None,
) -> Iterator[Axes]:
    """Axes to draw on, which are written to the response as an image.

    Without their `place` (left, bottom, width, height), they are fitted to the text by drawing twice.
    """
    with _drawing, mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=size, layout=None if place else "constrained")
        yield figure.add_axes(place) if place else figure.add_subplot()
        file = BytesIO()
        figure.savefig(file, format="svg")
    response["Content-Type"] = "image/svg+xml"
    response.write(file.getvalue())
