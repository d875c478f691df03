"""Makes an image file of one picture in a PDF, if it is a photo."""

import struct
from io import BytesIO
from typing import Any

import numpy as np
from PIL import ExifTags, Image
from pypdf.generic import ArrayObject, NameObject, StreamObject

from reviewapp.images import decoding
from reviewapp.images.decoding import BadImage
from reviewapp.images.encoding import encode

# Of a picture that is not a JPEG, and so has to be held whole, several times over.
MAX_UNPACKED_PIXELS = 50_000_000
MAX_EXPANDED_BYTES = 4 * MAX_UNPACKED_PIXELS
# A picture that is this many times as long as it is wide is a banner.
MAX_ASPECT = 5
# A picture is a logo, a diagram or scanned text if its few commonest colours cover this much of it.
FLAT_COLOURS, FLAT_SHARE = 4, 0.8

_IN_FULL = {
    "/W": "/Width",
    "/H": "/Height",
    "/BPC": "/BitsPerComponent",
    "/CS": "/ColorSpace",
    "/D": "/Decode",
    "/DP": "/DecodeParms",
    "/F": "/Filter",
    "/IM": "/ImageMask",
    "/G": "/DeviceGray",
    "/RGB": "/DeviceRGB",
    "/CMYK": "/DeviceCMYK",
    "/I": "/Indexed",
    "/A85": "/ASCII85Decode",
    "/AHx": "/ASCIIHexDecode",
    "/DCT": "/DCTDecode",
    "/Fl": "/FlateDecode",
    "/LZW": "/LZWDecode",
    "/RL": "/RunLengthDecode",
}
_APP1, _START_OF_SCAN = 0xE1, 0xDA


def inline(settings: dict[str, Any], data: bytes) -> StreamObject:
    """A picture that is written among the drawing instructions, in the form that the others have."""

    def in_full(value: Any) -> Any:
        if isinstance(value, list):
            return ArrayObject(map(in_full, value))
        return NameObject(_IN_FULL.get(value, value)) if isinstance(value, NameObject) else value

    entries = {in_full(key): in_full(value) for key, value in settings.items()}
    entries |= {NameObject("/Subtype"): NameObject("/Image"), "__streamdata__": data}
    return StreamObject.initialize_from_dictionary(entries)


def photo(image: Any, orientation: int) -> bytes | None:
    """The picture as a file with this EXIF orientation, or None if it is no photo."""
    width, height = image["/Width"], image["/Height"]
    # One bit a pixel is a stencil or a fax.
    bits = image["/BitsPerComponent"] if "/BitsPerComponent" in image else 8  # noqa: SIM401 (it resolves)
    if bits == 1 or image.get("/ImageMask") == True:  # noqa: E712 (pypdf's False is truthy)
        return None
    if max(width, height) > MAX_ASPECT * min(width, height):
        return None
    try:
        file = _file(image, orientation, bits)
    except (BadImage, MemoryError):
        raise
    except Exception as error:  # pypdf passes on whatever the decoders raise.
        raise BadImage("it is damaged, expands too far, or is stored in an unusual way") from error
    return None if _is_flat(decoding.upright(file, 256)) else file


def _file(image: Any, orientation: int, bits: int) -> bytes:
    filters = image["/Filter"] if "/Filter" in image else []  # noqa: SIM401 (it resolves)
    last = filters[-1] if isinstance(filters, list) and filters else filters
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    if last == "/DCTDecode":
        jpeg = image.get_data()
        decoding.inspect(jpeg)
        header = Image.open(BytesIO(jpeg), formats=["JPEG"])
        decode = list(image["/Decode"]) if "/Decode" in image else [0, 1] * len(header.getbands())
        # By itself, a CMYK JPEG is read as inverted. A soft mask only rounds or fades a photo's edges.
        if decode == ([1, 0] if header.mode == "CMYK" else [0, 1]) * len(header.getbands()):
            # A page ignores the JPEG's own orientation.
            same = header.getexif().get(ExifTags.Base.Orientation, 1) == orientation
            return jpeg if same else _with_exif(jpeg, exif.tobytes())
    if image["/Width"] * image["/Height"] > MAX_UNPACKED_PIXELS:
        raise BadImage(f"too many pixels: the limit is {MAX_UNPACKED_PIXELS // 10**6} megapixels")
    pixels = (_high_bytes(image) if bits == 16 and last != "/JPXDecode" else image).decode_as_image()
    pixels = pixels.convert("RGBA" if pixels.has_transparency_data else "RGB")
    return encode(pixels, "PNG", exif=exif, compress_level=3)


def _high_bytes(image: Any) -> StreamObject:
    """pypdf would read 16-bit samples as twice as many of 8 bits."""
    dropped = ("/Filter", "/DecodeParms", "/BitsPerComponent")
    entries = {key: value for key, value in image.items() if key not in dropped}
    return StreamObject.initialize_from_dictionary(entries | {"__streamdata__": image.get_data()[::2]})


def _with_exif(jpeg: bytes, exif: bytes) -> bytes:
    """The same compressed pixels, with this in place of the file's EXIF and XMP."""
    kept, start = [], 2
    while jpeg[start] == 0xFF and jpeg[start + 1] not in (_START_OF_SCAN, 0xFF):
        end = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
        if jpeg[start + 1] != _APP1:
            kept.append(jpeg[start:end])
        start = end
    return b"".join([jpeg[:2], struct.pack(">BBH", 0xFF, _APP1, len(exif) + 2), exif, *kept, jpeg[start:]])


def _is_flat(small: Image.Image) -> bool:
    _, counts = np.unique(np.asarray(small).reshape(-1, 3) @ [1 << 16, 1 << 8, 1], return_counts=True)
    return bool(np.sort(counts)[-FLAT_COLOURS:].sum() >= FLAT_SHARE * counts.sum())
