"""The rules that need no training. Each gives a score on a log-odds scale, where above 0 is suspect."""

from ml.vehicles.spoof.traces import Measures

# Natural textures that fill a frame reach about 1.2 in fine detail, and 1.7 when it is reduced.
GRID, MOIRE = 1.5, 2.0
BEZEL = 0.7
SOFT = 1.3
# Above either of these a photo is simply blurred, and its sender should be told that instead.
BLURRED, WIDEST_EDGE = 1.62, 2.8
# A camera exposes so that a screen's or paper's white falls here. Real glints and skies clip.
WHITE = 185, 248


def screenshot(measures: Measures) -> float:
    """Much of one exact colour, and with it a picture's borders or an app's controls.

    Neither is enough alone: studios are flat white, and editors add borders and captions.
    """
    letterboxed = min(measures.drawn / 0.5, measures.inset / 0.55)
    controls = max(measures.glyphs / 9, min(measures.glyphs / 2.5, measures.inset / 0.55))
    app = min(measures.drawn / 0.25, controls)
    status_bar = min(measures.drawn / 0.03, 2 * measures.status_bar)
    return 20 * (max(letterboxed, app, status_bar) - 1)


def visible_recapture(measures: Measures) -> float:
    """A pixel grid, moiré or a bezel. A frame around a sharp image may be a doorway, and counts little."""
    framed = min(10 * (measures.bezel - BEZEL), max(5 * (measures.softness - 0.4), 0.2))
    return max(6 * (measures.grid - GRID), 6 * (measures.moire - MOIRE), framed)


def subtle_recapture(measures: Measures) -> float:
    """A recapture with no such sign: soft from passing two lenses, yet grainy, and without highlights."""
    # Where compression has flattened the photo, what looks like grain is its blocks.
    soft = measures.softness + (measures.grain + measures.edge_grain) / 2 - measures.flat
    return min(5 * (soft - SOFT), no_highlights(measures), not_blurred(measures))


def no_highlights(measures: Measures) -> float:
    """Above 0 when the brightest pixels are in the range WHITE, unlike real highlights or dusk."""
    return min((measures.white - WHITE[0]) / 4, (WHITE[1] - measures.white) / 2)


def not_blurred(measures: Measures) -> float:
    """Below 0 when plain blur explains the softness."""
    return min(20 * (BLURRED - measures.softness), 5 * (WIDEST_EDGE - measures.blur))
