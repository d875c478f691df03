"""Takes the photos out of a PDF. Only the pages' drawing instructions are read: no link, script or font."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import numpy as np
import pypdf
from numpy.typing import NDArray
from pypdf.errors import LimitReachedError
from pypdf.generic import ContentStream, FloatObject, NullObject

from ml import memory_budget
from reviewapp.images import decoding, pdf_images
from reviewapp.images.decoding import BadImage
from reviewapp.images.pdf_images import entry

MAX_PAGES = 200
MAX_PHOTOS = 200
# Before logos and copies are told from photos, which takes decoding them.
MAX_PICTURES = 1000
MAX_TOTAL_PIXELS = 1_000_000_000
MAX_TOTAL_BYTES = decoding.MAX_BYTES
# Of drawing instructions, unpacked, counted each time that they are drawn. They are parsed in Python.
MAX_CONTENT_BYTES = 10_000_000
# The most memory that one byte of them takes then.
PARSED_BYTES = 70
MAX_NESTING = 20
# A picture with a shorter side than this, in pixels or in points on the page, is an icon or a rule.
MIN_PIXELS, MIN_POINTS = 64, 36
# One that is this many times as long as it is wide is a banner, but several alike are one picture in strips.
MAX_ASPECT, STRIPS = 5, 4
# One that covers less of the page may be a logo. It is one if it recurs on this many pages, or on all.
SMALL_SHARE, LETTERHEAD_PAGES = 0.05, 3

_IDENTITY = [FloatObject(number) for number in (1, 0, 0, 1)]
_DAMAGED = "the PDF is damaged or truncated"
_MAY_HOLD_PHOTOS = re.compile(r"\.(jpe?g|png|hei[cf]|webp|tiff?|pdf|zip)$", re.IGNORECASE)
_EXPANDS = "the PDF expands too far"

# pypdf logs each flaw that it reads past, which is no news to an operator.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

# (2, 2). Its rows are where the x and the y axis point. Only direction and size matter here, not position.
Axes = NDArray[np.float64]


@dataclass
class _Picture:
    image: Any
    # As it is first drawn.
    axes: Axes
    pages: set[int] = field(default_factory=set)
    # Wherever it is drawn.
    small: bool = True


@memory_budget.limited
def photos(data: bytes) -> list[bytes]:
    """Each photo once, as an image file, in the order drawn and upright as the page shows it.

    Raises BadImage rather than give some of the photos. One PDF always gives the same bytes.
    """
    decoding.check_size(len(data))
    # pypdf keeps a copy of each stream that it reads.
    memory_budget.take(len(data))
    try:
        # pypdf would start jbig2dec where that is installed.
        with pypdf.apply_configuration(jbig2dec_binary=None, **_limits(MAX_CONTENT_BYTES)):
            pictures = _pictures(_opened(data))
        return _files(pictures)
    except (BadImage, MemoryError):
        raise
    except LimitReachedError as error:
        limit = f"{MAX_CONTENT_BYTES // 10**6} MB of drawing instructions"
        raise BadImage(f"{_EXPANDS}, or is damaged: the limit is {limit}") from error
    except Exception as error:  # pypdf has no one exception for a broken structure.
        raise BadImage(_DAMAGED) from error


def _limits(expanded: int) -> dict[str, Any]:
    filters = ("zlib", "lzw", "run_length", "brotli", "array_based_stream")
    return {f"{name}_maximum_output_length": expanded for name in filters} | {
        "image_maximum_buffer_size": expanded,
        "maximum_declared_stream_length": decoding.MAX_BYTES,
    }


def _opened(data: bytes) -> pypdf.PdfReader:
    reader = pypdf.PdfReader(BytesIO(data))
    # A PDF that only forbids editing opens with the empty password, in any viewer.
    if reader.is_encrypted and not reader.decrypt(""):
        raise BadImage("the PDF is encrypted: save it again without a password")
    if not reader.pages:
        raise BadImage(_DAMAGED)
    if len(reader.pages) > MAX_PAGES:
        raise BadImage(f"the PDF has too many pages: the limit is {MAX_PAGES}")
    if any(_MAY_HOLD_PHOTOS.search(file.alternative_name or file.name) for file in reader.attachment_list):
        raise BadImage("the PDF has files attached, which are not read: send them by themselves")
    return reader


@memory_budget.limited
def _pictures(reader: pypdf.PdfReader) -> list[_Picture]:
    """Those that may be photos, by their size and use. None is decoded here."""
    found: dict[int, _Picture] = {}
    painter = _Painter(reader)
    for number, page in enumerate(reader.pages, 1):
        area, strips = abs(page.mediabox.width * page.mediabox.height), {}
        for image, axes in painter.page(page):
            if pdf_images.is_one_bit(image):
                continue
            short, long = sorted((image["/Width"], image["/Height"]))
            if long > MAX_ASPECT * short:
                if long >= MAX_ASPECT * MIN_PIXELS:
                    strips[id(image)] = (image, long)
            elif short >= MIN_PIXELS and np.linalg.norm(axes, axis=1).min() >= MIN_POINTS:
                picture = found.setdefault(id(image), _Picture(image, axes))
                picture.pages.add(number)
                picture.small &= bool(abs(np.linalg.det(axes)) < SMALL_SHARE * area)
        if max(Counter(length for _, length in strips.values()).values(), default=0) >= STRIPS:
            raise BadImage(f"a picture on page {number} of the PDF is cut into strips: send it by itself")
    recurring = max(2, min(LETTERHEAD_PAGES, len(reader.pages)))
    pictures = [each for each in found.values() if not (each.small and len(each.pages) >= recurring)]
    if sum(each.image["/Width"] * each.image["/Height"] for each in pictures) > MAX_TOTAL_PIXELS:
        raise BadImage(f"the PDF has too many pixels: the limit is {MAX_TOTAL_PIXELS // 10**6:,} megapixels")
    if len(pictures) > MAX_PICTURES:
        raise BadImage(f"the PDF has too many photos: the limit is {MAX_PHOTOS}")
    return pictures


def _files(pictures: list[_Picture]) -> list[bytes]:
    files: dict[bytes, None] = {}
    for each in pictures:
        try:
            expanded = pdf_images.most_expanded(each.image)
            with pypdf.apply_configuration(jbig2dec_binary=None, **_limits(expanded)):
                file = pdf_images.photo(each.image, _orientation(each.axes), small=each.small)
        except BadImage as error:
            raise BadImage(f"a photo on page {min(each.pages)} of the PDF can't be read: {error}") from error
        if file:
            memory_budget.take(len(file))
            files[file] = None
        if len(files) > MAX_PHOTOS:
            raise BadImage(f"the PDF has too many photos: the limit is {MAX_PHOTOS}")
        if sum(map(len, files)) > MAX_TOTAL_BYTES:
            raise BadImage(f"{_EXPANDS}: the limit is {MAX_TOTAL_BYTES // 10**6} MB of photos")
    return list(files)


def _orientation(axes: Axes) -> int:
    """The EXIF orientation nearest to how the page turns and mirrors a picture. A PDF's y axis points up."""
    (a, b), (c, d) = (axes / np.linalg.norm(axes, axis=1, keepdims=True)).tolist()
    if abs(a) + abs(d) >= abs(b) + abs(c):
        return {(True, True): 1, (False, True): 2, (False, False): 3, (True, False): 4}[a > 0, d > 0]
    return {(False, False): 5, (False, True): 6, (True, True): 7, (True, False): 8}[b > 0, c > 0]


def _axes(matrix: Any) -> Axes:
    return np.array([float(number.get_object()) for number in matrix[:4]]).reshape(2, 2)


def _extent(rectangle: Any) -> NDArray[np.float64]:
    """Its width and height."""
    corner, opposite = _axes(rectangle)
    return np.abs(opposite - corner)


def _check_whole(contents: Any) -> None:
    for part in contents if isinstance(contents, list) else [contents]:
        pdf_images.check_checksum(part.get_object())


class _Painter:
    """Follows drawing instructions to the pictures that they draw. Resources also list unused ones."""

    def __init__(self, reader: pypdf.PdfReader) -> None:
        self.reader, self.bytes_read = reader, 0

    def page(self, page: pypdf.PageObject) -> Iterator[tuple[Any, Axes]]:
        clockwise = np.linalg.matrix_power(np.array([[0.0, -1], [1, 0]]), page.rotation // 90 % 4)
        resources = entry(page, "/Resources", {})
        if "/Contents" in page and not isinstance(page.raw_get("/Contents"), NullObject):
            yield from self._content(page["/Contents"], resources, clockwise, 0)
        # Photos that were put into a form's field, or pasted in as a stamp.
        for listed in entry(page, "/Annots", []):
            annotation = listed.get_object() or {}
            look = entry(entry(annotation, "/AP", {}), "/N", {})
            if "/BBox" in look and "/Rect" in annotation:
                # The viewer stretches the turned box to fill the annotation's rectangle.
                box = _extent(look["/BBox"]) @ abs(_axes(entry(look, "/Matrix", _IDENTITY)))
                stretch = np.diag(_extent(annotation["/Rect"]) / np.maximum(box, 1e-9))
                yield from self._form(look, resources, stretch @ clockwise, 0)

    def _form(self, form: Any, resources: Any, axes: Axes, depth: int) -> Iterator[tuple[Any, Axes]]:
        if depth > MAX_NESTING:
            raise BadImage(_DAMAGED)
        axes = _axes(entry(form, "/Matrix", _IDENTITY)) @ axes
        yield from self._content(form, entry(form, "/Resources", resources), axes, depth + 1)

    def _content(self, stream: Any, resources: Any, axes: Axes, depth: int) -> Iterator[tuple[Any, Axes]]:
        content = ContentStream(stream, self.reader)
        instructions = content.get_data()
        _check_whole(stream)
        # Even an empty form takes time to open.
        self.bytes_read += max(len(instructions), 200)
        if self.bytes_read > MAX_CONTENT_BYTES:
            raise LimitReachedError
        if not any(operator in instructions for operator in (b"Do", b"BI", b"scn")):
            return
        memory_budget.take(PARSED_BYTES * len(instructions))
        start, saved = axes, []
        for operands, operator in content.operations:
            if operator == b"q":
                saved.append(axes)
            elif operator == b"Q" and saved:
                axes = saved.pop()
            elif operator == b"cm":
                axes = _axes(operands) @ axes
            elif operator == b"INLINE IMAGE":
                yield pdf_images.inline(operands["settings"], operands["data"]), axes
            elif operator == b"Do":
                drawn = resources["/XObject"][operands[0]]
                if drawn["/Subtype"] == "/Image":
                    yield drawn, axes
                elif drawn["/Subtype"] == "/Form":
                    yield from self._form(drawn, resources, axes, depth)
            elif operator == b"scn" and operands and isinstance(operands[-1], str):
                # Browsers print a picture with round corners as a shape that is filled with it.
                pattern = resources["/Pattern"][operands[-1]]
                if pattern["/PatternType"] == 1:
                    yield from self._form(pattern, resources, start, depth)
