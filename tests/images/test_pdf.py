import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from reviewapp.images import decoding, pdf, pdf_images
from reviewapp.images.decoding import BadImage
from reviewapp.images.encoding import encode
from tests.images.pdfs import UPRIGHT, deflated, document, draw, jpeg, picture, scene, stream

A, B = scene(1), scene(2)
Turn = Image.Transpose
SMALL = "90 0 0 60 20 760"


def shows(data, *expected):
    found = [np.asarray(decoding.upright(photo), int) for photo in pdf.photos(data)]
    assert [each.shape[1::-1] for each in found] == [image.size for image in expected]
    return all(
        np.abs(each - image.convert("RGB")).mean() < 4 for each, image in zip(found, expected, strict=True)
    )


def one(image, matrix=UPRIGHT, **options):
    return document([draw("P", matrix)], {"P": image}, **options)


def test_jpegs_come_untouched_once_each_and_in_the_order_of_the_pages():
    objects = {"A": jpeg(A), "B": jpeg(B), "Copy": jpeg(B), "Unused": jpeg(scene(3))}
    data = document([draw("B"), b"", draw("A") + draw("B") + draw("Copy")], objects)
    assert pdf.photos(data) == [encode(image, "JPEG", quality=95) for image in (B, A)]


@pytest.mark.parametrize("store", [jpeg, deflated])
@pytest.mark.parametrize(
    ("matrix", "rotate", "turn"),
    [
        ("-300 0 0 200 400 400", 0, Turn.FLIP_LEFT_RIGHT),
        ("300 0 0 -200 50 400", 0, Turn.FLIP_TOP_BOTTOM),
        ("-300 0 0 -200 400 400", 0, Turn.ROTATE_180),
        ("0 300 -200 0 400 100", 0, Turn.ROTATE_90),
        ("0 -300 200 0 100 500", 0, Turn.ROTATE_270),
        ("0 -300 -200 0 400 500", 0, Turn.TRANSPOSE),
        ("0 300 200 0 100 100", 0, Turn.TRANSVERSE),
        (UPRIGHT, 90, Turn.ROTATE_270),
        ("0 300 -200 0 400 100", 270, Turn.ROTATE_180),
    ],
)
def test_a_photo_is_turned_as_the_page_shows_it(store, matrix, rotate, turn):
    assert shows(one(store(A), matrix, rotate=rotate), A.transpose(turn))


def test_a_jpegs_own_orientation_is_ignored_as_by_a_viewer_without_compressing_it_again():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    data = one(image := jpeg(A, exif=exif))
    assert shows(data, A)
    assert pdf.photos(data)[0].endswith(image.get_data()[-1000:])


def stored_otherwise():
    palette, cmyk = A.quantize(), encode(A.convert("CMYK"), "JPEG", quality=95)
    indexed = f"[/Indexed/DeviceRGB 255<{bytes(palette.getpalette()).hex()}>]"
    wide = zlib.compress((np.asarray(A, int) * 257).astype(">u2").tobytes())
    negative = encode(ImageOps.invert(A), "JPEG", quality=95)
    return {
        "grey": (deflated(A.convert("L"), "/DeviceGray"), A.convert("L")),
        "palette": (deflated(palette, indexed), palette),
        "16 bits": (picture(A.size, wide, "/Filter/FlateDecode", bits=16), A),
        "CMYK": (picture(A.size, cmyk, "/Filter/DCTDecode/Decode[1 0 1 0 1 0 1 0]", "/DeviceCMYK"), A),
        "negative": (picture(A.size, negative, "/Filter/DCTDecode/Decode[1 0 1 0 1 0]"), A),
        "JPEG 2000": (picture(A.size, encode(A, "JPEG2000"), "/Filter/JPXDecode"), A),
        "deflated JPEG": (
            picture(A.size, zlib.compress(encode(A, "JPEG", quality=95)), "/Filter[/FlateDecode/DCTDecode]"),
            A,
        ),
    }


@pytest.mark.parametrize("kind", stored_otherwise())
def test_every_way_of_storing_keeps_the_colours_and_gives_the_same_bytes_again(kind):
    image, expected = stored_otherwise()[kind]
    assert shows(data := one(image), expected)
    assert pdf.photos(data) == pdf.photos(data)


def test_photos_are_found_in_forms_patterns_stamps_and_among_the_instructions():
    objects = {name: jpeg(scene(seed)) for seed, name in enumerate("ABC")} | {
        "Form": stream("/Subtype/Form/BBox[0 0 595 842]/Matrix[-1 0 0 -1 595 842]", draw("A")),
        "Fill": stream("/PatternType 1/BBox[0 0 595 842]", draw("B")),
    }
    inline = f"q {UPRIGHT} cm BI /W 120/H 80/BPC 8/CS/RGB/F/AHx ID {scene(3).tobytes().hex()}> EI Q"

    def stamp(writer):
        look = writer._add_object(stream("/Subtype/Form/BBox[0 0 1 1]", b"/C Do"))
        writer.add_annotation(0, {"/Subtype": "/Stamp", "/Rect": [0, 0, 300, 200], "/AP": {"/N": look}})

    data = document(
        [b"/Form Do /Pattern cs /Fill scn 0 0 595 842 re f " + inline.encode()], objects, edit=stamp
    )
    assert shows(data, scene(0).transpose(Turn.ROTATE_180), scene(1), scene(3), scene(2))


def test_logos_icons_and_banners_are_no_photos():
    logo = Image.new("RGB", (300, 200), "white")
    ImageDraw.Draw(logo).ellipse((50, 20, 250, 180), "navy")
    objects = {
        "Logo": jpeg(logo),
        "Letterhead": jpeg(scene(3)),
        "Icon": jpeg(scene(4, (32, 32))),
        "Banner": jpeg(scene(5, (900, 90))),
        "Fax": deflated(A.convert("1"), "/DeviceGray"),
        "Small": jpeg(A),
        "Night": jpeg(night := Image.new("RGB", (120, 80), (8, 8, 12))),
    }
    objects["Fax"].update(stream("/BitsPerComponent 1", b""))
    first = draw("Logo", SMALL) + draw("Letterhead", SMALL) + draw("Icon") + draw("Banner") + draw("Fax")
    second = draw("Letterhead", SMALL) + draw("Small", SMALL) + draw("Night")
    assert shows(document([first, second], objects), A, night)


def test_a_pdf_of_text_has_no_photos():
    assert pdf.photos(document([b"BT (Dear colleague) Tj ET"], {})) == []


def test_a_pdf_that_only_forbids_editing_is_read():
    assert shows(one(jpeg(A), edit=lambda writer: writer.encrypt("", "owner", algorithm="AES-128")), A)


def unreadable():
    strips = {f"S{number}": jpeg(scene(number, (600, 40))) for number in range(8)}
    whole, packed = one(jpeg(A)), zlib.compress(draw("P"))
    cut = picture(B.size, encode(B, "JPEG")[:-400])
    return {
        "damaged or truncated": whole[: len(whole) // 2],
        "damaged or": whole.replace(packed, packed[:4] + bytes(8) + packed[12:]),
        "is damaged": document([draw("Absent")], {}),
        "PDF is damaged": one(stream("/Subtype/Form/BBox[0 0 1 1]", b"/P Do")),
        "encrypted": one(jpeg(A), edit=lambda writer: writer.encrypt("secret")),
        "page 2 .* damaged": document([draw("A"), draw("Cut")], {"A": jpeg(A), "Cut": cut}),
        "attached": one(jpeg(A), edit=lambda writer: writer.add_attachment("rear.JPG", b"")),
        "strips": document([b"".join(map(draw, strips))], strips),
        "limit is 10 MB of drawing": document([b" " * 10_000_001], {}),
        "limit is 50 megapixels": one(picture((9000, 9000), b"", "/Filter/FlateDecode")),
        "limit is 1,000 megapixels": one(picture((40_000, 40_000), b"")),
        "larger than the PDF says": one(picture((64, 64), encode(scene(1, (640, 640)), "JPEG"))),
    }


@pytest.mark.parametrize(("reason", "data"), unreadable().items(), ids=list(unreadable()))
def test_a_pdf_that_cannot_be_read_whole_gives_a_reason_and_no_photos(reason, data):
    with pytest.raises(BadImage, match=reason):
        pdf.photos(data)


@pytest.mark.parametrize(
    ("module", "limit", "reason"),
    [
        (pdf, "MAX_PAGES", "too many pages"),
        (pdf, "MAX_PHOTOS", "too many photos"),
        (pdf, "MAX_TOTAL_BYTES", "expands too far"),
        (pdf_images, "MAX_EXPANDED_BYTES", "expands too far"),
    ],
)
def test_a_pdf_past_a_limit_is_refused(module, limit, reason, monkeypatch):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(BadImage, match=reason):
        pdf.photos(document([draw("A"), draw("B")], {"A": jpeg(A), "B": deflated(B)}))
