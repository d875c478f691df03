"""The untrained rules. Each gives log-odds of a sort: above 0 is suspect, and 1 more is clearly more so."""

from ml.vehicles.spoof.traces import Measures

# Natural textures that fill a frame reach about 1.2 in fine detail, and 1.7 when it is reduced.
GRID = 1.5
MOIRE = 2.0
BEZEL = 0.7
SOFT = 1.3
# Softer than either is a blurred photo, and its sender should be told that.
BLURRED, WIDEST_EDGE = 1.62, 2.8
# A camera exposes so that a screen's or paper's white falls here. Real glints and skies clip.
WHITE = 185, 248


def screenshot(seen: Measures) -> float:
    """Much of one exact colour, and with it a picture's borders or an app's controls.

    Neither is enough alone: studios are flat white, and editors add borders and captions.
    """
    letterboxed = min(seen.drawn / 0.5, seen.inset / 0.55)
    app = min(seen.drawn / 0.25, max(seen.glyphs / 9, min(seen.glyphs / 2.5, seen.inset / 0.55)))
    status_bar = min(seen.drawn / 0.03, 2 * seen.status_bar)
    return 20 * (max(letterboxed, app, status_bar) - 1)


def surface(seen: Measures) -> float:
    """The screen or paper shows. A frame around a sharp view may be a doorway, and counts little."""
    framed = min(10 * (seen.bezel - BEZEL), max(5 * (seen.softness - 0.4), 0.2))
    return max(6 * (seen.grid - GRID), 6 * (seen.moire - MOIRE), framed)


def second_hand(seen: Measures) -> float:
    """Soft from passing two lenses, grainier than its edges allow, and without a real highlight."""
    # Where compression has flattened the photo, what looks like grain is its blocks.
    soft = seen.softness + (seen.grain + seen.edge_grain) / 2 - seen.flat
    return min(5 * (soft - SOFT), dull(seen), steady(seen))


def dull(seen: Measures) -> float:
    """Below 0 in real light and at dusk."""
    return min((seen.white - WHITE[0]) / 4, (WHITE[1] - seen.white) / 2)


def steady(seen: Measures) -> float:
    """Below 0 when plain blur explains the softness."""
    return min(20 * (BLURRED - seen.softness), 5 * (WIDEST_EDGE - seen.blur))
