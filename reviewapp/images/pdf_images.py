"""Makes an image file of one picture in a PDF, if it is a photo."""

import struct
import zlib
from io import BytesIO
from itertools import accumulate
from typing import Any

import numpy as np
from PIL import ExifTags, Image
from pypdf.generic import ArrayObject, BooleanObject, NameObject, StreamObject, is_null_or_none

from ml import memory_budget
from reviewapp.images import backdrops, decoding
from reviewapp.images.decoding import BadImage
from reviewapp.images.encoding import encode

# Of a picture that is not a JPEG, and so has to be held whole, several times over.
MAX_UNPACKED_PIXELS = 50_000_000
MAX_EXPANDED_BYTES = 4 * MAX_UNPACKED_PIXELS
# The memory that a pixel of it takes: at 8 bits without a mask, and otherwise.
PLAIN_BYTES, OTHER_BYTES = 16, 30
# A picture is flat, as logos are, if its few commonest colours cover this much of it.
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


def entry(dictionary: Any, key: str, default: Any) -> Any:
    """pypdf's `get` leaves references unresolved."""
    value = dictionary[key] if key in dictionary else None  # noqa: SIM401
    return default if is_null_or_none(value) else value


def is_one_bit(image: Any) -> bool:
    """Whether it is a stencil or a fax."""
    return entry(image, "/BitsPerComponent", 8) == 1 or entry(image, "/ImageMask", BooleanObject(False)).value


def check_checksum(stream: Any) -> None:
    """Raises if deflated data is damaged. pypdf would pass on whatever it can make of it."""
    if _filters(stream)[:1] == ["/FlateDecode"]:
        inflater, piece = zlib.decompressobj(), 2**13
        # In pieces, each of which grows a thousandfold at most.
        pieces = (stream._data[start : start + piece] for start in range(0, len(stream._data), piece))
        for expanded in accumulate(len(inflater.decompress(each)) for each in pieces):
            if inflater.eof or expanded > MAX_EXPANDED_BYTES:
                break


def most_expanded(image: Any) -> int:
    """How many bytes its data can honestly unpack to. A JPEG has room for metadata."""
    return min(MAX_EXPANDED_BYTES, 9 * _pixels(image) + 10**7)


def _pixels(image: Any) -> int:
    """Its own, or its soft mask's if that is larger."""
    return int(max(each["/Width"] * each["/Height"] for each in (image, entry(image, "/SMask", image))))


def _filters(stream: Any) -> list[str]:
    filters = entry(stream, "/Filter", [])
    return [name.get_object() for name in filters] if isinstance(filters, list) else [filters]


def inline(settings: dict[str, Any], data: bytes) -> StreamObject:
    """A picture that is written among the drawing instructions, in the form that the others have."""

    def in_full(value: Any) -> Any:
        if isinstance(value, list):
            return ArrayObject(map(in_full, value))
        return NameObject(_IN_FULL.get(value, value)) if isinstance(value, NameObject) else value

    entries = {in_full(key): in_full(value) for key, value in settings.items()}
    entries |= {NameObject("/Subtype"): NameObject("/Image"), "__streamdata__": data}
    return StreamObject.initialize_from_dictionary(entries)


@memory_budget.limited
def photo(image: Any, orientation: int, *, small: bool) -> bytes | None:
    """The picture as a file with this EXIF orientation, or None if it is a logo.

    A photo taken at night is flat too, so a flat picture is a logo only if it is small or cut out.
    """
    try:
        file = _file(image, orientation)
    except (BadImage, MemoryError):
        raise
    except Exception as error:  # pypdf passes on whatever the decoders raise.
        raise BadImage("it is damaged, expands too far, or is stored in an unusual way") from error
    finally:
        # pypdf would keep what it has unpacked for as long as the PDF is open.
        image.decoded_self = entry(image, "/SMask", image).decoded_self = None
    return None if (small or "/SMask" in image) and _is_flat(file) else file


def _file(image: Any, orientation: int) -> bytes:
    last, bits = (_filters(image) or [""])[-1], entry(image, "/BitsPerComponent", 8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    if last == "/DCTDecode":
        memory_budget.take(len(image._data) if len(_filters(image)) == 1 else 2 * most_expanded(image))
        jpeg = image.get_data()
        header = Image.open(BytesIO(jpeg), formats=["JPEG"])
        # The limits were checked on the size that the PDF states.
        if header.width * header.height > 2 * image["/Width"] * image["/Height"]:
            raise BadImage("it is larger than the PDF says")
        decoding.inspect(jpeg)
        decode = list(entry(image, "/Decode", [0, 1] * len(header.getbands())))
        # By itself, a CMYK JPEG is read as inverted. A soft mask only rounds or fades a photo's edges.
        if decode == ([1, 0] if header.mode == "CMYK" else [0, 1]) * len(header.getbands()):
            # A page ignores the JPEG's own orientation.
            same = header.getexif().get(ExifTags.Base.Orientation, 1) == orientation
            return jpeg if same else _with_exif(jpeg, exif.tobytes())
    if image["/Width"] * image["/Height"] > MAX_UNPACKED_PIXELS:
        raise BadImage(f"too many pixels: the limit is {MAX_UNPACKED_PIXELS // 10**6} megapixels")
    file = _as_png(image, exif, bits=bits, is_jpeg_2000=last == "/JPXDecode")
    decoding.inspect(file)
    return file


@memory_budget.limited
def _as_png(image: Any, exif: Image.Exif, *, bits: int, is_jpeg_2000: bool) -> bytes:
    is_plain = bits <= 8 and not is_jpeg_2000 and "/SMask" not in image
    if excess := memory_budget.take_or_excess(_pixels(image) * (PLAIN_BYTES if is_plain else OTHER_BYTES)):
        raise BadImage(f"too many pixels for a picture that is not a JPEG: {excess}")
    check_checksum(image)
    pixels = (_high_bytes(image) if bits == 16 and not is_jpeg_2000 else image).decode_as_image()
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


def _is_flat(file: bytes) -> bool:
    small = decoding.upright(file, 512, backdrops.white)
    _, counts = np.unique(np.asarray(small).reshape(-1, 3) @ [1 << 16, 1 << 8, 1], return_counts=True)
    return bool(np.sort(counts)[-FLAT_COLOURS:].sum() >= FLAT_SHARE * counts.sum())
