"""Heat maps and close-ups."""

from collections.abc import Sequence
from io import BytesIO

from django.urls import reverse
from PIL import Image, ImageDraw

from reviewapp.images import files
from reviewapp.images.encoding import encode
from reviewapp.projects.models import Project

CLOSE_UP = (400, 300)
# A close-up shows at least this share of the image's width, so that the part can still be recognised.
CONTEXT = 0.4


def overlay(stored: bytes) -> bytes:
    """A stored heat map as a see-through PNG, from clear through magenta to yellow."""
    image = Image.open(BytesIO(stored)).convert("P")
    colours = [(255, max(0, 2 * v - 270), max(0, 255 - v), min(max(v - 64, 0), 120)) for v in range(256)]
    image.putpalette([channel for colour in colours for channel in colour], "RGBA")
    return encode(image, "PNG")


def close_up_url(project: Project, sha256: str, box: Sequence[float]) -> str:
    return f"{reverse('renderings:close_up', args=[project.slug, sha256])}?box={','.join(map(str, box))}"


def close_up(project: Project, sha256: str, box: Sequence[float]) -> bytes:
    """A JPEG of the box and its surroundings, with the box drawn in black and white to show on any paint."""
    image = files.upright(project, sha256, round(CLOSE_UP[0] / CONTEXT))
    left, top, right, bottom = (edge * size for edge, size in zip(box, image.size * 2, strict=True))
    ratio = CLOSE_UP[0] / CLOSE_UP[1]
    width = min(max(CONTEXT * image.width, 1.4 * (right - left), 1.4 * (bottom - top) * ratio), image.width)
    height = min(width / ratio, image.height)
    x = min(max((left + right - width) / 2, 0), image.width - width)
    y = min(max((top + bottom - height) / 2, 0), image.height - height)
    scale = CLOSE_UP[0] / width
    size = (CLOSE_UP[0], max(round(height * scale), 1))
    crop = image.resize(size, box=(x, y, min(x + width, image.width), min(y + height, image.height)))
    for margin, colour in ((6, "black"), (5, "white")):
        corners = [(left - x) * scale - margin, (top - y) * scale - margin]
        corners += [(right - x) * scale + margin, (bottom - y) * scale + margin]
        ImageDraw.Draw(crop).rectangle(corners, outline=colour)
    return encode(crop, "JPEG", quality=88)
