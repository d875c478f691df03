"""Writes small PDFs, object by object."""

import zlib
from io import BytesIO

import numpy as np
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject, read_object

from reviewapp.images.encoding import encode

UPRIGHT = "300 0 0 200 50 400"


def scene(seed, size=(120, 80)):
    """Smooth random colours, unlike any mirrored or turned copy of themselves."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def stream(entries, data):
    parsed = read_object(BytesIO(f"<<{entries}>> ".encode()), None)
    return StreamObject.initialize_from_dictionary({**parsed, "__streamdata__": data})


def picture(size, data, entries="/Filter/DCTDecode", space="/DeviceRGB", bits=8):
    sizes = f"/Width {size[0]}/Height {size[1]}/BitsPerComponent {bits}"
    return stream(f"/Subtype/Image{sizes}/ColorSpace{space}{entries}", data)


def jpeg(image, **options):
    return picture(image.size, encode(image, "JPEG", quality=95, **options))


def deflated(image, space="/DeviceRGB"):
    return picture(image.size, zlib.compress(image.tobytes()), "/Filter/FlateDecode", space)


def draw(name, matrix=UPRIGHT):
    return f"q {matrix} cm /{name} Do Q\n".encode()


def document(pages, objects, *, rotate=0, edit=lambda writer: None):
    """A4 pages with these instructions, which all list the same `objects` as their resources."""
    writer = PdfWriter()
    listed = DictionaryObject({NameObject(f"/{k}"): writer._add_object(v) for k, v in objects.items()})
    for instructions in pages:
        page = writer.add_blank_page(595, 842).rotate(rotate)
        page[NameObject("/Resources")] = DictionaryObject(
            {NameObject("/XObject"): listed, NameObject("/Pattern"): listed}
        )
        contents = stream("/Filter/FlateDecode", zlib.compress(instructions))
        page[NameObject("/Contents")] = writer._add_object(contents)
    edit(writer)
    file = BytesIO()
    writer.write(file)
    return file.getvalue()
