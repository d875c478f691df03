"""Decodes what renderers write, OpenEXR and float TIFF, from linear light to 8-bit sRGB.

Nothing is tone-mapped: 1.0 is white and brighter values are clipped, so that two renderings of one view
never differ by an exposure that was chosen for each.
"""

import logging
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any

import numpy as np
import OpenEXR
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms

# Pixels times channels, of all layers together, since all are decoded. 8K RGBA has 133 million.
MAX_SAMPLES = 200_000_000
# Pixels are converted this many at a time, which bounds the temporary arrays.
CHUNK = 100_000
CHUNK_BYTES = 120 * CHUNK
# Enough for the lists of channels at the start of an OpenEXR file.
HEADER_BYTES = 100_000

_EXR = b"\x76\x2f\x31\x01"
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_COMPRESSIONS = {"NONE", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "ZSTD", "LZMA"}
# What renderers call the finished picture, among the passes of a file with layers.
_BEAUTY = ("", "rgba", "rgb", "combined", "beauty", "finalimage", "image", "c")
# The x and y of red, green, blue and white.
_SRGB_CHROMATICITIES = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])

# It logs flaws that end in a refusal anyway.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)

Plane = NDArray[np.floating]
# Is given a width and a height before any pixel is decoded, and raises if they are too large.
CheckPixels = Callable[[int, int], None]
# Is given the size, and the bytes that decoding is about to take.
Reserve = Callable[[tuple[int, int], int], None]


class Unsupported(ValueError):
    """The message is the reason, worded to follow the file's name."""


def decode(data: bytes, check_pixels: CheckPixels, reserve: Reserve) -> Image.Image | None:
    """The picture as RGB or RGBA, or None if the file is of another type."""
    if data.startswith(_EXR):
        return _exr(data, check_pixels, reserve)
    return _tiff(data, check_pixels, reserve) if data.startswith(_TIFF) else None


def _exr(data: bytes, check_pixels: CheckPixels, reserve: Reserve) -> Image.Image:
    samples, listed = 0, OpenEXR.File(BytesIO(data), header_only=True).parts
    for part in listed:
        if part.type() in (OpenEXR.deepscanline, OpenEXR.deeptile):
            raise Unsupported("deep OpenEXR is not read: flatten it")
        check_pixels(*_size(part.header["displayWindow"]))
        check_pixels(*(size := _size(part.header["dataWindow"])))
        samples += size[0] * size[1] * len(part.header["channels"])
    _check_samples(samples)
    windows = [_size(part.header[window]) for part in listed for window in ("displayWindow", "dataWindow")]
    largest = max(windows, key=math.prod)
    channels = sum(_exr_bytes(part.header, data[:HEADER_BYTES]) for part in listed)
    reserve(largest, channels + _converting(largest))
    parts = OpenEXR.File(BytesIO(data), separate_channels=True).parts
    # The library leaves out a part that it cannot read, and raises nothing.
    if len(parts) != len(listed):
        raise OSError("A part is damaged.")
    header, planes = _finished_picture(parts)
    matrix = _to_srgb_primaries(header["chromaticities"]) if "chromaticities" in header else None
    image = _eight_bit(planes, premultiplied=True, matrix=matrix)
    # A file may hold only the rectangle that has something in it, or more than the frame.
    left, top = (int(edge) for edge in header["displayWindow"][0].astype(int) - header["dataWindow"][0])
    width, height = _size(header["displayWindow"])
    image = image.crop((left, top, left + width, top + height))
    image.format = "OpenEXR"
    return image


def _exr_bytes(header: dict[str, Any], start: bytes) -> int:
    """Of a part's channels, and of the library's two buffers for a tile or for up to 256 rows."""
    width, height = _size(header["dataWindow"])
    tiles = header.get("tiles")
    block = tiles.xSize * tiles.ySize if tiles else width * min(height, 256)
    each = sum(2 if _is_half(channel.name, start) else 4 for channel in header["channels"])
    return each * (width * height + 2 * int(block))


def _is_half(channel: str, start: bytes) -> bool:
    """The library tells a channel's type only with its pixels. In the file it follows the name."""
    entry = re.escape(channel.encode()) + rb"\0([\0-\2])\0\0\0[\0\1]\0\0\0[^\0]"
    return set(re.findall(entry, start)) == {b"\1"}


def _converting(size: tuple[int, int]) -> int:
    """Bytes for the 8-bit picture, as an array and as an image."""
    return 8 * size[0] * size[1] + CHUNK_BYTES


def _size(window: Any) -> tuple[int, int]:
    (left, top), (right, bottom) = window
    return int(right) - int(left) + 1, int(bottom) - int(top) + 1


def _check_samples(count: int) -> None:
    if count > MAX_SAMPLES:
        limit = f"{MAX_SAMPLES // 10**6} million pixels times channels"
        raise Unsupported(f"too many values: the limit is {limit}. Save it smaller, or with fewer layers")


def _finished_picture(parts: Sequence[Any]) -> tuple[dict[str, Any], list[Plane]]:
    """The header, and the planes of red, green, blue and perhaps alpha."""
    found = []
    for part in parts:
        layers: dict[str, dict[str, Plane]] = {}
        for name, channel in part.channels.items():
            layer, _, letter = name.rpartition(".")
            letter = {"red": "R", "green": "G", "blue": "B", "alpha": "A"}.get(letter, letter.upper())
            layers.setdefault(layer, {})[letter] = channel.pixels
        for layer, planes in layers.items():
            grey = not layer and planes.keys() - {"A"} == {"Y"}
            letters = ("YYY" if grey else "RGB") + "A" * ("A" in planes)
            if all(letter in planes and planes[letter].dtype.kind == "f" for letter in letters):
                name = layer or (part.name() if len(parts) > 1 else "")
                found.append((name.rpartition(".")[2].lower(), part.header, [planes[c] for c in letters]))
    named = [each for name in _BEAUTY for each in found if each[0] == name]
    if not named and len(found) != 1:
        raise Unsupported("no OpenEXR layer is plainly the picture: save it with channels R, G and B")
    return (named or found)[0][1:]


def _tiff(data: bytes, check_pixels: CheckPixels, reserve: Reserve) -> Image.Image | None:
    with tifffile.TiffFile(BytesIO(data)) as file:
        page = file.pages.first
        if page.sampleformat != tifffile.SAMPLEFORMAT.IEEEFP:
            return None
        if page.photometric != tifffile.PHOTOMETRIC.RGB or page.samplesperpixel < 3:
            raise Unsupported("a float TIFF has to be RGB or RGBA")
        if tifffile.COMPRESSION(page.compression).name not in _TIFF_COMPRESSIONS:
            raise Unsupported("a float TIFF with this compression is not read: save it with ZIP or LZW")
        check_pixels(page.imagewidth, page.imagelength)
        _check_samples(max(page.size, strip := math.prod(page.chunks)))
        size = page.imagewidth, page.imagelength
        # A strip may be the whole picture. It is let go before the picture is converted.
        reserve(size, page.nbytes + max(strip * page.bitspersample // 8 + CHUNK_BYTES, _converting(size)))
        # tifffile fills a missing strip with zeros.
        ends = np.add(page.dataoffsets, page.databytecounts)
        if len(ends) < np.prod(page.chunked) or not all(page.databytecounts) or ends.max() > len(data):
            raise OSError("A strip is missing.")
        planes = list(np.moveaxis(page.asarray(maxworkers=1), page.axes.index("S"), 0))
        # OpenCV writes alpha without saying what the fourth channel is.
        extra = page.extrasamples[0] if page.extrasamples else tifffile.EXTRASAMPLE.UNASSALPHA
        planes = planes[: 3 if extra == tifffile.EXTRASAMPLE.UNSPECIFIED else 4]
        profile = page.iccprofile if _has_gamma(page.iccprofile) else None
        image = _eight_bit(planes, premultiplied=extra == tifffile.EXTRASAMPLE.ASSOCALPHA, linear=not profile)
        image.format, image.info["icc_profile"] = "TIFF", profile
        image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
        return image


def _has_gamma(profile: bytes | None) -> bool:
    """Whether the profile says that the values are not linear, as GIMP's and Krita's can."""
    with suppress(ImageCms.PyCMSError):
        if profile:
            transform = ImageCms.buildTransform(
                BytesIO(profile), ImageCms.createProfile("sRGB"), "RGB", "RGB"
            )
            # Linear middle grey comes out at 188.
            return bool(np.asarray(transform.apply(Image.new("RGB", (1, 1), "grey"))).mean() < 170)
    return False


def _to_srgb_primaries(chromaticities: Sequence[float]) -> Plane:
    """(3, 3), from RGB with these primaries, such as ACES's, to linear sRGB. White stays white."""

    def to_cones(points: Sequence[float]) -> Plane:
        x, y = np.reshape(points, (4, 2)).T
        cones = _BRADFORD @ np.stack([x, y, 1 - x - y])
        primaries, white = cones[:, :3], cones[:, 3]
        return primaries * np.linalg.solve(primaries, white) / white[:, None]

    return np.linalg.solve(to_cones(_SRGB_CHROMATICITIES), to_cones(chromaticities)).astype(np.float32)


def _eight_bit(
    planes: Sequence[Plane], *, premultiplied: bool, linear: bool = True, matrix: Plane | None = None
) -> Image.Image:
    """A value that is not a number is black and opaque, as the renderer's fault that it is."""
    height, width = planes[0].shape
    result = np.empty((height, width, len(planes)), np.uint8)
    step = max(1, CHUNK // width)
    for top in range(0, height, step):
        values = np.stack([plane[top : top + step] for plane in planes], axis=2, dtype=np.float32)
        colours = np.nan_to_num(values[..., :3], nan=0).clip(-1e6, 1e6)
        alpha = np.nan_to_num(values[..., 3:], nan=1).clip(0, 1)
        if premultiplied and alpha.size:
            colours /= np.maximum(alpha, 1e-6)
        colours = (colours if matrix is None else colours @ matrix.T).clip(0, 1)
        if linear:
            colours = np.where(colours <= 0.0031308, 12.92 * colours, 1.055 * colours ** (1 / 2.4) - 0.055)
        result[top : top + step] = np.concatenate([colours, alpha], axis=2) * 255 + 0.5
    return Image.fromarray(result)
