from io import BytesIO

import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image, ImageCms

from reviewapp.images import backdrops, decoding, linear
from reviewapp.images.decoding import BadImage, Facts, for_browser, inspect, upright

# Linear light, and what the sRGB standard makes of it.
LIGHT, SHOWN = (1.0, 0.18, 0.002), (255, 118, 7)


def filled(values, dtype="float32"):
    return np.full((16, 24, len(values)), values, dtype)


def written(file):
    file.write(data := BytesIO())
    return data.getvalue()


def channels(pixels, names="RGBA"):
    return {name: pixels[..., index].copy() for index, name in enumerate(names[: pixels.shape[2]])}


def exr(pixels, names="RGBA", **header):
    return written(OpenEXR.File(header, channels(pixels, names)))


def tiff(pixels, **options):
    tifffile.imwrite(file := BytesIO(), pixels, photometric="rgb", **options)
    return file.getvalue()


def colour(data, at=(5, 5)):
    return pytest.approx(upright(data, backdrop=backdrops.white).getpixel(at), abs=2)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("name", ["NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44", "DWAA", "DWAB"])
def test_openexr_is_shown_in_srgb(name, dtype):
    data = exr(filled(LIGHT, dtype), compression=getattr(OpenEXR, f"{name}_COMPRESSION"))
    assert inspect(data) == Facts(24, 16, "exr")
    assert colour(data) == SHOWN
    assert for_browser(data)[1] == "image/jpeg"


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "lzw", "predictor": 3},
        {"compression": "zlib", "tile": (16, 16), "byteorder": ">"},
        {"compression": "packbits", "bigtiff": True},
        {"planarconfig": "separate"},
    ],
)
def test_float_tiff_is_shown_in_srgb(options, dtype):
    pixels = filled(LIGHT, dtype)
    data = tiff(pixels.transpose(2, 0, 1) if "planarconfig" in options else pixels, **options)
    assert inspect(data) == Facts(24, 16, "tif")
    assert colour(data) == SHOWN


def test_a_float_tiff_keeps_its_orientation_and_a_profile_with_gamma():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = tiff(filled((0.5, 0.5, 0.5)), iccprofile=profile, extratags=[(274, "H", 1, 6, True)])
    assert inspect(data) == Facts(16, 24, "tif")
    assert colour(data) == (128, 128, 128)


@pytest.mark.parametrize(
    "data",
    [
        exr(filled((0.09, 0.09, 0.09, 0.5))),
        tiff(filled((0.09, 0.09, 0.09, 0.5)), extrasamples=["assocalpha"]),
        tiff(filled((0.18, 0.18, 0.18, 0.5)), extrasamples=["unassalpha"]),
    ],
    ids=["EXR", "premultiplied TIFF", "straight TIFF"],
)
def test_half_transparent_grey_is_the_same_however_alpha_is_stored(data):
    assert colour(data) == (186, 186, 186)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("write", [exr, tiff])
def test_values_out_of_range_are_clipped(write):
    assert colour(write(filled((np.nan, np.inf, -np.inf, np.nan)))) == (0, 255, 0)
    assert colour(write(filled((40, -1, 0.18)))) == (255, 0, 118)


def test_aces_primaries_become_those_of_srgb():
    acescg = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)
    assert colour(exr(filled((0.6131, 0.0702, 0.0206)), chromaticities=acescg)) == (255, 0, 0)


def test_the_finished_picture_is_found_among_passes():
    names = [f"ViewLayer.{layer}.{letter}" for layer in ("AO", "Combined") for letter in "RGB"]
    assert colour(exr(filled((0, 0, 0, *LIGHT)), names)) == SHOWN
    parts = [OpenEXR.Part({}, channels(filled(v)), name) for name, v in [("ao", (0, 0, 0)), ("rgba", LIGHT)]]
    assert colour(written(OpenEXR.File(parts))) == SHOWN


def window(left, top, right, bottom):
    return np.array([left, top], np.int32), np.array([right, bottom], np.int32)


def test_a_cropped_openexr_keeps_its_place_in_the_frame():
    data = exr(filled((*LIGHT, 1)), dataWindow=window(30, 10, 53, 25), displayWindow=window(0, 0, 59, 39))
    assert inspect(data) == Facts(60, 40, "exr")
    assert colour(data, (30, 10)) == SHOWN
    assert colour(data, (29, 10)) == (255, 255, 255)


NOISE = np.random.default_rng(0).random((64, 64, 3), np.float32)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        pytest.param(exr(NOISE)[:-2000], "damaged", id="cut EXR"),
        pytest.param(exr(NOISE)[:60], "damaged", id="cut header"),
        pytest.param(tiff(NOISE, compression="lzw", rowsperstrip=8)[:-2000], "damaged", id="cut TIFF"),
        pytest.param(exr(filled((1,)), "Z"), "channels R, G and B", id="depth"),
        pytest.param(exr(NOISE, displayWindow=window(0, 0, 19999, 19999)), "too many pixels", id="frame"),
    ],
)
def test_a_refusal_gives_its_reason(data, reason):
    with pytest.raises(BadImage, match=reason):
        inspect(data)


@pytest.mark.parametrize("write", [exr, tiff])
@pytest.mark.parametrize(("module", "limit"), [(decoding, "MAX_PIXELS"), (linear, "MAX_SAMPLES")])
def test_limits_hold_before_decoding(write, module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(BadImage, match="too many"):
        inspect(write(NOISE)[:-2000])


def test_a_hole_in_an_openexr_is_one_in_a_png():
    Image.new("RGBA", (24, 16)).save(png := BytesIO(), "PNG")
    assert upright(exr(filled((1, 1, 1, 0)))) == upright(png.getvalue())
