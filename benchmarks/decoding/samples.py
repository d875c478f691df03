"""A file of each format in its costliest form: turned on its side, with alpha, deep, in one strip."""

import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import imagecodecs
import numpy as np
import OpenEXR
import tifffile
from PIL import ExifTags, Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, read_object

from reviewapp.images.encoding import encode

Size = tuple[int, int]

# For each pass of an interlaced PNG: its first column and row, and its steps across and down.
_ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


@dataclass(frozen=True)
class Sample:
    name: str
    extension: str
    # Just under the most that is accepted.
    megapixels: int
    make: Callable[[Size], bytes]

    def at(self, megapixels: float) -> bytes:
        step = int((megapixels * 10**6 / 12) ** 0.5)
        return self.make((4 * step, 3 * step))


def _pillow(mode: str, kind: str, **options: object) -> Callable[[Size], bytes]:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    colour = (90, 120, 150, 200)[: len(mode)]
    return lambda size: encode(Image.new(mode, size, colour), kind, exif=exif.tobytes(), **options)


def _rgba(size: Size, value: float, dtype: type) -> np.ndarray:
    return np.full((size[1], size[0], 4), value, dtype)


def _interlaced_png(size: Size) -> bytes:
    """Pillow writes neither 16-bit colour nor interlacing."""
    packer, pieces = zlib.compressobj(1), []
    for left, top, across, down in _ADAM7:
        row = b"\0" + b"\x80" * 8 * len(range(left, size[0], across))
        pieces += [packer.compress(row) for _ in range(top, size[1], down)]
    chunks = [b"IHDR" + struct.pack(">II5B", *size, 16, 6, 0, 0, 1)]
    chunks += [b"IDAT" + b"".join(pieces) + packer.flush(), b"IEND"]
    framed = ((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _avif(size: Size) -> bytes:
    options: Any = {"level": 50, "speed": 10, "bitspersample": 12, "pixelformat": "yuv444"}
    return bytes(imagecodecs.avif_encode(_rgba(size, 2000, np.uint16), **options))


def _tiff(value: float, dtype: type) -> Callable[[Size], bytes]:
    def make(size: Size) -> bytes:
        options: Any = {"compression": "zlib", "compressionargs": {"level": 1}, "rowsperstrip": size[1]}
        tifffile.imwrite(file := BytesIO(), _rgba(size, value, dtype), photometric="rgb", **options)
        return file.getvalue()

    return make


def _exr(size: Size) -> bytes:
    header = {"compression": OpenEXR.RLE_COMPRESSION}
    OpenEXR.File(header, {"RGBA": _rgba(size, 0, np.float32)}).write(file := BytesIO())
    return file.getvalue()


def _parsed(dictionary: bytes, writer: Any) -> Any:
    return read_object(BytesIO(dictionary), writer)


def _pdf(size: Size) -> bytes:
    writer, picture, drawing = PdfWriter(), DecodedStreamObject(), DecodedStreamObject()
    entries = b"<</Subtype/Image/Width %d/Height %d/BitsPerComponent 8/ColorSpace/DeviceCMYK>> " % size
    picture.update(_parsed(entries, writer))
    picture.set_data(bytes(4 * size[0] * size[1]))
    drawing.set_data(b"400 0 0 300 0 0 cm /a Do")
    listed = b"<</Resources<</XObject<</a %d 0 R>>>>>> " % writer._add_object(picture.flate_encode(1)).idnum
    page = writer.add_blank_page(595, 842)
    page.update(_parsed(listed, writer))
    page.replace_contents(drawing.flate_encode())
    writer.write(file := BytesIO())
    return file.getvalue()


SAMPLES = [
    Sample("JPEG", "jpg", 201, _pillow("RGB", "JPEG")),
    Sample("JPEG, progressive CMYK", "jpg", 112, _pillow("CMYK", "JPEG", progressive=True)),
    Sample("PNG", "png", 155, _pillow("RGB", "PNG", compress_level=1)),
    Sample("PNG, 16-bit RGBA, interlaced", "png", 76, _interlaced_png),
    Sample("WebP, RGBA", "webp", 61, _pillow("RGBA", "WEBP", lossless=True, method=0, quality=0)),
    Sample("AVIF, 12-bit RGBA", "avif", 53, _avif),
    Sample("TIFF, 16-bit RGBA", "tif", 76, _tiff(30000, np.uint16)),
    Sample("TIFF, float RGBA", "tif", 31, _tiff(0.5, np.float32)),
    Sample("OpenEXR, float RGBA", "exr", 38, _exr),
    Sample("PDF, CMYK", "pdf", 49, _pdf),
]
