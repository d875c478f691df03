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

from reviewapp.images import backdrops, linear
from reviewapp.images.backdrops import Backdrop
from reviewapp.images.encoding import encode

MAX_BYTES = 200_000_000
MAX_PIXELS = 150_000_000
# JPEG's own limit, so that every image that is accepted can be encoded for the browser.
MAX_SIDE = 65_500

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
# Pillow only warns between its limit and twice that; _opened refuses those images itself.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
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


def inspect(data: bytes, *, quick: bool = False) -> Facts:
    """Proves that the whole file can be decoded, and returns its upright size and true type.

    With `quick`, the tables of a plain JPEG go unchecked.
    """
    with _opened(data) as image:
        width, height = image.size
        if not (header := _before_plain_scan(image, data)):
            _load(image, at_least=(1, 1))
        elif not quick:
            _load(_open(header + _JPEG_END), at_least=(1, 1))
        if _turn(image) in _SIDEWAYS:
            width, height = height, width
        return Facts(width, height, EXTENSIONS[_format(image)])


def upright(data: bytes, longest: int | None = None, backdrop: Backdrop = backdrops.chequered) -> Image.Image:
    """The first frame as opaque 8-bit sRGB, without metadata, shrunk to fit `longest` if need be."""
    with _opened(data) as image:
        return _upright(image, longest, backdrop)


def for_browser(data: bytes, longest: int | None = None) -> tuple[bytes, str]:
    """What `upright` gives, as bytes and a content type that every browser shows alike."""
    with _opened(data) as image:
        full_size = _fitted(image.size, longest) == image.size
        if full_size and _only_pixels(image, data):
            return data, Image.MIME[_format(image)]
        pixels = _upright(image, longest, backdrops.chequered)
    # Subsampled colour would smear a fault that is a pixel or two wide.
    return encode(pixels, "JPEG", quality=95 if full_size else 88, subsampling=0), "image/jpeg"


def _upright(image: Image.Image, longest: int | None, backdrop: Backdrop) -> Image.Image:
    size = _fitted(image.size, longest)
    box = _load(image, at_least=size)
    pixels = _eight_bit(image)
    if pixels.size != size:
        pixels = pixels.resize(size, Image.Resampling.LANCZOS, box, reducing_gap=2)
    pixels = _opaque_srgb(pixels, image.info.get("icc_profile"), backdrop)
    if (turn := _turn(image)) is not None:
        pixels = pixels.transpose(turn)
    pixels.info = {}
    return pixels


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Reads and checks the header. Whatever goes wrong while decoding comes out as BadImage."""
    if not data:
        raise BadImage("the file is empty")
    check_size(len(data))
    try:
        image = _open(data)
        _check_pixels(*image.size)
        if image.mode in ("I", "F"):
            raise BadImage("signed or 32-bit grey has no agreed brightness: save it with 8 or 16 bits")
        if image.format == "HEIF" and _heif_is_cut_short(data):
            raise BadImage(_DAMAGED)
        yield image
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


def _open(data: bytes) -> Image.Image:
    try:
        return Image.open(BytesIO(data), formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        if image := linear.decode(data, _check_pixels):
            return image
        raise


def _before_plain_scan(image: Image.Image, data: bytes) -> bytes:
    """The header of a just opened baseline JPEG whose one scan runs to the end marker. Otherwise nothing.

    libjpeg takes any bits in such a scan for some picture, so decoding them proves nothing. It would make
    imports slower than Label Studio's.
    """
    if image.format != "JPEG" or image.info.get("progressive"):
        return b""
    scan = image.fp.tell()  # type: ignore[attr-defined]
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


def _fitted(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    scale = min(1, longest / max(size)) if longest else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _load(image: Image.Image, *, at_least: tuple[int, int]) -> tuple[float, float, float, float] | None:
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
    colours = image.convert(image.mode.removesuffix("A"))
    if profile:
        # As in browsers, a profile that is damaged or meant for other channels counts as none.
        with suppress(ImageCms.PyCMSError):
            transform = ImageCms.buildTransform(BytesIO(profile), BytesIO(_SRGB), colours.mode, "RGB")
            colours = transform.apply(colours)
    if alpha is not None:
        return Image.composite(colours, backdrop(image.size), alpha)
    return colours if colours.mode == "RGB" else colours.convert("RGB")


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
