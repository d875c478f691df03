"""How much memory an image takes on its way to upright pixels, worked out from its header.

The bytes a pixel are measured peaks, rounded up. `python -m benchmarks.decoding` checks them.
"""

from dataclasses import dataclass
from io import BytesIO

from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

Size = tuple[int, int]

# Pillow keeps a pixel of any colour image in four bytes.
_PIXEL = 4
# Their libraries hold several whole copies. AVIF's is for 12 bits with alpha, since Pillow does not say.
_DECODERS = {"WEBP": 16.5, "AVIF": 19}
# The modes that are resized as they are. Others are converted first, and alpha is multiplied into a copy.
_PLAIN_MODES = ("RGB", "L", "CMYK")


@dataclass(frozen=True)
class Footprint:
    size: Size
    # What the decoder holds beside the pixels, in bytes.
    decoder: float
    is_plain: bool
    # A JPEG can be decoded at 1/2, 1/4 or 1/8 of its size.
    reductions: tuple[int, ...] = (1,)

    def loading(self, at_least: Size) -> float:
        return self.decoder + _PIXEL * self._loaded(at_least)

    def upright(self, size: Size) -> float:
        """The most at any one time: loading, resizing, or applying profile, backdrop and orientation."""
        loaded, result = self._loaded(size), size[0] * size[1]
        resizing = loaded * (_PIXEL if self.is_plain else 10)
        if result < loaded:
            # Pillow may reduce by a whole factor first, and then resizes across and down.
            resizing += loaded + _PIXEL * ((loaded * result) ** 0.5 + result)
        return max(self.loading(size), resizing, result * (9 if self.is_plain else 15))

    def _loaded(self, at_least: Size) -> int:
        width, height = self.size
        most = min(width // at_least[0], height // at_least[1])
        return width * height // max(each for each in self.reductions if each <= most) ** 2


def opening(data: bytes) -> int:
    """Before anything is known of the file. Decoders copy it, and two of them do more with its header."""
    if data.startswith(b"\x89PNG"):
        packed_texts = data.count(b"zTXt") + data.count(b"iTXt")
        return len(data) + min(packed_texts * PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)
    if data.startswith(b"GIF8"):
        # The background that a frame is cleared to.
        return len(data) + int.from_bytes(data[6:8], "little") * int.from_bytes(data[8:10], "little")
    return len(data)


def of(image: Image.Image, data: bytes) -> Footprint:
    """`image` has just been opened from `data`."""
    pixels, is_plain = image.width * image.height, image.mode in _PLAIN_MODES
    is_plain &= not image.has_transparency_data
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return Footprint(image.size, pixels * _jpeg_coefficients(image, data), is_plain, (1, 2, 4, 8))
    if image.format == "HEIF":
        each = 8 if is_plain and image.info.get("chroma") == 420 else 12
        each *= 2 if image.info["bit_depth"] > 8 else 1
        return Footprint(image.size, pixels * (each - _PIXEL), is_plain)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return Footprint(image.size, _tiff_buffers(image), is_plain)
    return Footprint(image.size, pixels * (_DECODERS.get(str(image.format), _PIXEL) - _PIXEL), is_plain)


def scan_start(jpeg: Image.Image, data: bytes) -> int:
    """Where a just opened JPEG's header ends. Pillow has read on if more pictures follow."""
    plain = jpeg if jpeg.format == "JPEG" else JpegImagePlugin.JpegImageFile(BytesIO(data))
    return int(plain.fp.tell())  # type: ignore[attr-defined]


def _jpeg_coefficients(image: JpegImagePlugin.JpegImageFile, data: bytes) -> float:
    """Bytes a pixel. If there are several scans, libjpeg holds two for each sample, however it reduces."""
    length = 6 + 2 * image.layers
    scan_of_all = b"\xff\xda" + length.to_bytes(2) + bytes([image.layers])
    start = scan_start(image, data) - length - 2
    if not image.info.get("progressive") and data.startswith(scan_of_all, start):
        return 0
    samples = [across * down for _, across, down, _ in image.layer]
    return 2 * sum(samples) / max(samples)


def _tiff_buffers(image: TiffImagePlugin.TiffImageFile) -> int:
    """One strip or tile, which may be the whole picture, and a copy if it has to be turned."""
    tags, tag, pixels = image.tag_v2, ExifTags.Base, image.width * image.height
    tile = tags.get(tag.TileWidth, 0) * tags.get(tag.TileLength, 0)
    strip = min(tags.get(tag.RowsPerStrip, pixels) * tags[tag.ImageWidth], pixels)
    depth = max(tags.get(tag.BitsPerSample, [1])) * tags.get(tag.SamplesPerPixel, 1) // 8
    return int((tile or strip) * max(_PIXEL, depth) + pixels * _PIXEL * (tags.get(tag.Orientation, 1) != 1))
