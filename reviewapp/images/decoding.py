"""Turns the bytes of an image file into upright sRGB pixels, the same for screen, model and export."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO

import pi_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from ml import memory_budget
from reviewapp.images import backdrops, footprints, linear
from reviewapp.images.backdrops import Backdrop
from reviewapp.images.encoding import encode
from reviewapp.images.footprints import Footprint, Size

MAX_BYTES = 200_000_000
# The photos of a 200-megapixel phone have up to 16,384 x 12,288. Most formats meet the memory budget sooner.
MAX_PIXELS = 210_000_000
# JPEG's own limit, so that every image that is accepted can be encoded for the browser.
MAX_SIDE = 65_500
# Every image that is accepted can be had this long within the memory budget. No model looks at more.
ALWAYS_FITS = 4096
SLOW_PIXELS = 70_000_000

# Of an image that had to be converted for the browser.
COPY_TYPE = "image/jpeg"
EXTENSIONS = {
    "JPEG": "jpg",
    "PNG": "png",
    "WEBP": "webp",
    "AVIF": "avif",
    "HEIF": "heic",
    "TIFF": "tif",
    "BMP": "bmp",
    "GIF": "gif",
    "OpenEXR": "exr",
}
# Only these of Pillow's decoders ever see a file: others are little tested or, like EPS, start a program.
_PILLOW_FORMATS = [name for name in EXTENSIONS if name != "OpenEXR"]

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_TURNS[orientation] for orientation in (5, 6, 7, 8)}
_SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
_JPEG_END = b"\xff\xd9"
# Any but a restart marker, or the zero that escapes a byte of 255.
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7]")
_DAMAGED = "the image is damaged or truncated"
_PIXEL_LIMIT = f"the limit is {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side"

pi_heif.register_heif_opener()
# Pillow only warns between its limit and twice that; _open refuses those images itself.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# glibc gives back a freed block of over 32 MB. Pillow's usual ones of 16 MB would stay with their thread.
Image.core.set_block_size(2**28)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class BadImage(ValueError):
    """A file that can't be used. The message is the reason, worded to follow its name in a report."""


@dataclass(frozen=True)
class Facts:
    width: int
    height: int
    extension: str


def check_size(size: int) -> None:
    """Refuses a file of more than MAX_BYTES."""
    if size > MAX_BYTES:
        raise BadImage(f"too large: the limit is {MAX_BYTES // 10**6} MB a file")


@memory_budget.limited
def inspect(data: bytes, *, quick: bool = False) -> Facts:
    """Proves that the whole file can be decoded within the budget, and returns its upright size and type.

    With `quick`, the tables of a plain JPEG go unchecked.
    """
    with _refusing(data):
        image = _open(data, new=True)
        width, height = image.size
        footprint = footprints.of(image, data)
        _check_memory(image.size, 2 * len(data) + footprint.upright(_fitted(image.size, ALWAYS_FITS)))
        if not (header := _before_plain_scan(image, data)):
            _take(footprint, footprint.loading((1, 1)))
            _load(image, at_least=(1, 1))
        elif not quick:
            memory_budget.take(footprint.loading((1, 1)))
            _load(_open(header + _JPEG_END), at_least=(1, 1))
        if _turn(image) in _SIDEWAYS:
            width, height = height, width
        return Facts(width, height, EXTENSIONS[_format(image)])


@memory_budget.limited
def upright(data: bytes, longest: int | None = None, backdrop: Backdrop = backdrops.chequered) -> Image.Image:
    """The first frame as opaque 8-bit sRGB, without metadata, shrunk to fit `longest` if need be.

    Beyond ALWAYS_FITS it is halved until it fits the memory budget.
    """
    with _refusing(data):
        return _upright(data, longest, backdrop)[0]


@memory_budget.limited
def for_browser(data: bytes, longest: int | None = None) -> tuple[bytes, str]:
    """What `upright` gives, as bytes and a content type that every browser shows alike."""
    with _refusing(data):
        if content_type := _as_it_is(data, longest):
            return data, content_type
        pixels, is_shrunk = _upright(data, longest, backdrops.chequered)
    # Subsampled colour would smear a fault that is a pixel or two wide.
    return encode(pixels, "JPEG", quality=88 if is_shrunk else 95, subsampling=0), COPY_TYPE


def _upright(data: bytes, longest: int | None, backdrop: Backdrop) -> tuple[Image.Image, bool]:
    """Also whether it was shrunk. Each step lets go of the picture before it, as `footprints` assumes."""
    image = _open(data)
    footprint, size = footprints.of(image, data), _fitted(image.size, longest)
    while max(size) > ALWAYS_FITS and memory_budget.excess(2 * len(data) + footprint.upright(size)):
        size = _fitted(image.size, max(ALWAYS_FITS, max(size) // 2))
    _take(footprint, footprint.upright(size))
    box = _load(image, at_least=size)
    profile, turn = image.info.get("icc_profile"), _turn(image)
    # The same pixels without their decoder, which for WebP and AVIF holds three times as much again.
    image = image._new(image.im)
    image = _eight_bit(image)
    if image.size != size:
        image = image.resize(size, Image.Resampling.LANCZOS, box, reducing_gap=2)
    image = _opaque_srgb(image, profile, backdrop)
    if turn is not None:
        image = image.transpose(turn)
    image.info = {}
    return image, size != footprint.size


@contextmanager
def _refusing(data: bytes) -> Iterator[None]:
    """Whatever goes wrong while decoding comes out as BadImage."""
    if not data:
        raise BadImage("the file is empty")
    check_size(len(data))
    memory_budget.take(footprints.opening(data))
    try:
        yield
    except (BadImage, MemoryError):
        raise
    except linear.Unsupported as error:
        raise BadImage(str(error)) from error
    except Image.DecompressionBombError as error:
        raise BadImage(f"too many pixels: {_PIXEL_LIMIT}") from error
    except UnidentifiedImageError as error:
        raise BadImage(f"not an image of a supported type ({', '.join(EXTENSIONS)}), or damaged") from error
    except Exception as error:  # Each decoder has its own exceptions for broken data.
        raise BadImage(_DAMAGED) from error


@memory_budget.limited
def _open(data: bytes, *, new: bool = False) -> Image.Image:
    """Reads and checks the header. Only a `new` file is refused for its memory: a stored one must open."""

    def reserve(size: Size, amount: int) -> None:
        if new:
            _check_memory(size, 2 * len(data) + amount)
        memory_budget.take(amount)

    try:
        image: Image.Image | None = Image.open(BytesIO(data), formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        image = linear.decode(data, _check_pixels, reserve)
    if image is None:
        raise UnidentifiedImageError
    _check_pixels(*image.size)
    if image.mode in ("I", "F"):
        raise BadImage("signed or 32-bit grey has no agreed brightness: save it with 8 or 16 bits")
    if image.format == "HEIF" and _heif_is_cut_short(data):
        raise BadImage(_DAMAGED)
    return image


def _take(footprint: Footprint, amount: float) -> None:
    """A huge JPEG can be reduced in little memory. It takes seconds, so it waits with the large work."""
    is_slow = footprint.size[0] * footprint.size[1] > SLOW_PIXELS
    memory_budget.take(max(amount, memory_budget.ORDINARY + 1) if is_slow else amount)


def _check_memory(size: Size, amount: float) -> None:
    if excess := memory_budget.excess(amount):
        raise BadImage(
            f"too many pixels for its format ({size[0]}x{size[1]}): {excess}. "
            "Save it with fewer megapixels, or as a JPEG"
        )


def _before_plain_scan(image: Image.Image, data: bytes) -> bytes:
    """The header of a just opened baseline JPEG whose one scan runs to the end marker. Otherwise nothing.

    libjpeg takes any bits in such a scan for some picture, so decoding them proves nothing. It would make
    imports slower than Label Studio's.
    """
    if _format(image) != "JPEG" or image.info.get("progressive"):
        return b""
    scan = footprints.scan_start(image, data)
    marker = _JPEG_MARKER.search(data, scan)
    return data[:scan] if marker and marker[0] == _JPEG_END else b""


def _check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise BadImage(f"too many pixels ({width}x{height}): {_PIXEL_LIMIT}")


def _heif_is_cut_short(data: bytes) -> bool:
    """libheif leaves the missing tiles of a phone photo blank, without an error."""
    start = 0
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if length == 1:
            (length,) = struct.unpack_from(">Q", data, start + 8)
        if length == 0:  # The box runs to the end of the file, wherever that is.
            break
        start += length
        if kind == b"mdat" and start > len(data):
            return True
    return False


def _format(image: Image.Image) -> str:
    """An MPO is a JPEG with more pictures after it."""
    return "JPEG" if image.format == "MPO" else str(image.format)


def _fitted(size: Size, longest: int | None) -> Size:
    scale = min(1, longest / max(size)) if longest else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _load(image: Image.Image, *, at_least: Size) -> tuple[float, float, float, float] | None:
    """Decodes, a JPEG at down to 1/8 of its size. Returns the picture's exact extent where it was reduced."""
    # Another format's draft may be an embedded thumbnail, which proves nothing about the picture itself.
    draft = image.draft(None, at_least) if _format(image) == "JPEG" else None
    image.load()
    return draft[1] if draft else None


def _turn(loaded: Image.Image) -> Image.Transpose | None:
    """What is left to do after loading: the HEIF and TIFF decoders turn the pixels and clear the tag."""
    try:
        return _TURNS.get(loaded.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):
        return None  # Damaged metadata is no reason to lose a good picture.


def _eight_bit(image: Image.Image) -> Image.Image:
    """The image as L, LA, RGB, RGBA or CMYK: the modes that resize smoothly and take a colour profile."""
    if image.mode.startswith("I;16"):
        # A plain conversion clips at 255 instead of scaling.
        return image.convert("I").point(lambda value: value / 257 + 0.5).convert("L")
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode in (mode, "CMYK") else image.convert(mode)


def _opaque_srgb(image: Image.Image, profile: bytes | None, backdrop: Backdrop) -> Image.Image:
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    colours = image if alpha is None else image.convert(image.mode.removesuffix("A"))
    if profile:
        # As in browsers, a profile that is damaged or meant for other channels counts as none.
        with suppress(ImageCms.PyCMSError):
            transform = ImageCms.buildTransform(BytesIO(profile), BytesIO(_SRGB), colours.mode, "RGB")
            colours = transform.apply(colours)
    if alpha is not None:
        behind = backdrop(image.size)
        behind.paste(colours, mask=alpha)
        return behind
    return colours if colours.mode == "RGB" else colours.convert("RGB")


def _as_it_is(data: bytes, longest: int | None) -> str:
    """The content type, if the file itself can be sent to a browser."""
    if not data.startswith((b"\xff\xd8", b"RIFF", b"\x89PNG")):
        return ""
    image = _open(data)
    fits = _fitted(image.size, longest) == image.size
    return Image.MIME[_format(image)] if fits and _only_pixels(image, data) else ""


def _only_pixels(image: Image.Image, data: bytes) -> bool:
    """Whether the file is opaque and has no room for an orientation, a profile or any other metadata."""
    if image.mode not in ("RGB", "L", "P"):
        return False
    if image.format == "JPEG":
        # After a bare JFIF header: no other application segment, no comment, and one end marker, last.
        extra = re.compile(rb"\xff[\xd9\xe0-\xef\xfe]").search(data, 4)
        bare = data.startswith(b"\xff\xd8\xff\xe0\x00\x10JFIF")
        return bare and extra is not None and extra.start() == len(data) - 2
    if image.format == "WEBP":
        length = int.from_bytes(data[16:20], "little")
        return data[12:16] in (b"VP8 ", b"VP8L") and len(data) == 20 + length + length % 2
    if image.format == "PNG":
        start = 8
        while data[start + 4 : start + 8] in (b"IHDR", b"PLTE", b"IDAT", b"pHYs", b"sRGB"):
            start += 12 + int.from_bytes(data[start : start + 4], "big")
        return data[start:-4] == b"\0\0\0\0IEND"
    return False
