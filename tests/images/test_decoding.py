import random
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import numpy as np
import pi_heif
import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from reviewapp.images import backdrops, decoding
from reviewapp.images.decoding import BadImage, Facts, for_browser, inspect, upright

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


def saved(image, kind, **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def heic(name):
    """Nothing here can encode HEIC, so `marked` with each `exif`, and `noise`, are kept as files."""
    return (Path(__file__).parent / "heic" / f"{name}.heic").read_bytes()


def marked():
    """40x20 and blue, with a red top left corner."""
    image = Image.new("RGB", (40, 20), BLUE)
    image.paste(RED, (0, 0, 10, 10))
    return image


def noise(side=128):
    return Image.frombytes("RGB", (side, side), random.Random(0).randbytes(side * side * 3))


def exif(orientation=1):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    tags[ExifTags.Base.ImageDescription] = "Home Street 1"
    return tags.tobytes()


def near(colour, tolerance=25):
    return pytest.approx(colour, abs=tolerance)


def red_corners(image):
    columns, rows = {"left": 1, "right": image.width - 2}, {"top": 1, "bottom": image.height - 2}
    return [
        f"{row} {column}"
        for row, y in rows.items()
        for column, x in columns.items()
        if image.getpixel((x, y)) == near(RED, 60)
    ]


def png_claiming(width, height):
    data = saved(marked(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "corner"),
    [
        *enumerate(["top left", "top left", "top right", "bottom right", "bottom left"]),
        *enumerate(["top left", "top right", "bottom right", "bottom left"], start=5),
    ],
)
def test_screen_and_model_agree_on_the_corner(kind, orientation, corner):
    data = heic(f"marked-{orientation}") if kind == "HEIF" else saved(marked(), kind, exif=exif(orientation))
    size = (20, 40) if orientation >= 5 else (40, 20)
    facts, shown = inspect(data), Image.open(BytesIO(for_browser(data)[0]))
    assert (facts.width, facts.height) == upright(data).size == shown.size == size
    assert red_corners(upright(data)) == red_corners(shown) == red_corners(upright(data, 20)) == [corner]
    assert not shown.getexif()


@pytest.mark.parametrize(
    ("kind", "extension"), [pair for pair in decoding.EXTENSIONS.items() if pair[0] != "OpenEXR"]
)
def test_a_whole_file_goes_in_and_a_truncated_one_does_not(kind, extension):
    data = heic("noise") if kind == "HEIF" else saved(noise(), kind)
    assert inspect(data) == Facts(128, 128, extension)
    with pytest.raises(BadImage, match="damaged"):
        inspect(data[: len(data) * 3 // 4])


def test_a_phone_heic_that_lacks_its_last_tiles_is_refused():
    data = heic("noise-tiles")
    assert inspect(data + b"a maker's trailer").width == 128
    with pytest.raises(BadImage, match="truncated"):
        inspect(data[: len(data) * 3 // 4])


def test_heic_is_read_by_a_library_without_the_gpl_encoder():
    assert Image.open(BytesIO(heic("noise"))).__module__.startswith("pi_heif.")
    assert "x265" not in pi_heif.libheif_info()["encoders"]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("decode", [inspect, upright, for_browser])
@pytest.mark.parametrize(
    ("data", "reason"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"Dear colleague,\n" * 9, "not an image", id="text"),
        pytest.param(saved(marked(), "EPS"), "supported type", id="EPS"),
        pytest.param(saved(marked(), "PCX"), "supported type", id="PCX"),
        pytest.param(saved(Image.new("F", (4, 4)), "TIFF"), "32-bit", id="float"),
        pytest.param(png_claiming(18000, 14000), r"too many pixels \(18000x14000\)", id="252 MP"),
        pytest.param(png_claiming(60000, 60000), "too many pixels", id="3600 MP"),
        pytest.param(png_claiming(1, 70000), "pixels a side", id="thin"),
    ],
)
def test_a_refusal_gives_its_reason(decode, data, reason):
    with pytest.raises(BadImage, match=reason):
        decode(data)


def test_too_many_bytes_are_refused(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_BYTES", 100)
    with pytest.raises(BadImage, match="too large"):
        inspect(saved(marked(), "BMP"))


def test_a_108_megapixel_photo_goes_in():
    data = saved(Image.new("L", (12000, 9000), 90), "JPEG")
    assert inspect(data) == Facts(12000, 9000, "jpg")
    assert upright(data, 400).size == (400, 300)


@pytest.mark.parametrize(
    ("image", "kind", "options", "colour"),
    [
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", {}, RED),
        (Image.new("I;16", (8, 8), 100 * 257), "PNG", {}, (100, 100, 100)),
        (Image.new("I;16B", (8, 8), 0x4000), "TIFF", {}, (64, 64, 64)),
        (Image.new("1", (8, 8), 1), "PNG", {}, WHITE),
        (Image.new("P", (8, 8), RED), "PNG", {}, RED),
        (Image.new("RGB", (8, 8), RED), "JPEG", {"icc_profile": b"damaged"}, RED),
        (Image.new("RGB", (8, 8), RED), "PNG", {"exif": b"Exif\0\0damaged!!"}, RED),
    ],
)
@pytest.mark.parametrize("longest", [None, 4])
def test_every_kind_of_pixel_keeps_its_colour(image, kind, options, colour, longest):
    data = saved(image, kind, **options)
    assert upright(data, longest).getpixel((1, 1)) == near(colour, 2)
    assert Image.open(BytesIO(for_browser(data, longest)[0])).convert("RGB").getpixel((1, 1)) == near(
        colour, 3
    )


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_colour_profile_is_applied(mode):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    data = saved(Image.new(mode, (8, 8), RED), "PNG", icc_profile=red_is_blue)
    assert upright(data).getpixel((0, 0)) == near(BLUE, 2)


@pytest.mark.parametrize("kind", ["MPO", "GIF", "WEBP", "PNG", "TIFF"])
def test_only_the_first_frame_is_used(kind):
    data = saved(marked(), kind, save_all=True, append_images=[Image.new("RGB", (40, 20), RED)])
    shown = Image.open(BytesIO(for_browser(data)[0]))
    assert red_corners(upright(data)) == red_corners(shown) == ["top left"]
    assert shown.format == "JPEG"


def test_longest_shrinks_and_never_enlarges():
    data = saved(Image.new("RGB", (1001, 3)), "JPEG")
    assert upright(data, 100).size == Image.open(BytesIO(for_browser(data, 100)[0])).size == (100, 1)
    assert upright(data, 2000).size == (1001, 3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_plain_file_reaches_the_browser_untouched(kind):
    data = saved(noise(), kind)
    assert for_browser(data) == (data, f"image/{kind.lower()}")


def test_metadata_never_reaches_the_browser():
    place = b"Home Street 1"
    text = PngImagePlugin.PngInfo()
    text.add_text("Location", place.decode())
    files = [saved(marked(), "JPEG", comment=place), saved(marked(), "PNG", pnginfo=text)]
    files += [saved(marked(), kind, xmp=place) for kind in ("JPEG", "WEBP")]
    for kind in ("JPEG", "PNG", "WEBP"):
        files += [saved(marked(), kind, exif=exif()), saved(marked(), kind) + place]
    for data in files:
        assert place in data
        assert place not in for_browser(data)[0]


def test_a_fault_one_pixel_wide_survives_re_encoding():
    image = Image.new("RGB", (64, 64), (40, 90, 160))
    image.paste((160, 50, 60), (31, 10, 32, 50))
    shown = Image.open(BytesIO(for_browser(saved(image, "TIFF"))[0]))
    assert np.abs(np.asarray(shown, int) - np.asarray(image)).max() < 16


def test_threads_get_their_own_results():
    files = [saved(Image.new("RGB", (width, 9)), kind) for width in range(9, 29) for kind in ("JPEG", "WEBP")]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(inspect, files)) == [inspect(data) for data in files]


@pytest.mark.parametrize(
    ("image", "options", "colour"),
    [
        (Image.new("LA", (8, 8), (0, 128)), {}, (127, 127, 127)),
        (Image.new("RGBA", (8, 8), (255, 0, 0, 128)), {}, (255, 127, 127)),
        (Image.new("P", (8, 8), RED), {"transparency": 0}, WHITE),
        (Image.new("RGB", (8, 8), RED), {"transparency": RED}, WHITE),
    ],
)
@pytest.mark.parametrize("longest", [None, 4])
def test_the_backdrop_shows_through_every_kind_of_transparency(image, options, colour, longest):
    assert upright(saved(image, "PNG", **options), longest, backdrops.white).getpixel((1, 1)) == near(
        colour, 2
    )


@pytest.mark.parametrize("longest", [None, 480])
def test_a_hole_is_chequered_in_the_browser_so_that_no_paint_looks_like_it(longest):
    shown = Image.open(BytesIO(for_browser(saved(Image.new("RGBA", (1280, 720)), "PNG"), longest)[0]))
    square = shown.width / backdrops.SQUARES
    for column, tone in enumerate(backdrops.TONES.tolist() * 2):
        assert shown.getpixel((int((column + 0.5) * square), int(square / 2))) == near(tone, 6)
