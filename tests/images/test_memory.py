import struct
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from ml import memory_budget
from ml.segments.formats import png
from ml.segments.formats.labels import BadLabels
from ml.segments.probabilities import BadModel, read_probabilities
from reviewapp.images import decoding, files, pdf
from reviewapp.images.decoding import BadImage, Facts, for_browser, inspect, upright
from tests.images import pdfs
from tests.images.test_decoding import marked, noise, png_claiming, saved
from tests.memory import occupied


def jpeg_claiming(width, height, image=None, **options):
    data = saved(image or marked(), "JPEG", **options)
    start = data.index(b"\xff\xc2" if options.get("progressive") else b"\xff\xc0") + 5
    return data[:start] + struct.pack(">HH", height, width) + data[start + 4 :]


def webp_claiming(width, height):
    data = saved(marked(), "WEBP", lossless=True)
    return data[:21] + struct.pack("<I", width - 1 | height - 1 << 14) + data[25:]


def scan_by_scan(data):
    """A baseline JPEG whose first scan has one of its three channels."""
    start = data.index(b"\xff\xda")
    return data[:start] + b"\xff\xda\0\x08\x01\x01\0\0\x3f\0" + data[start + 14 :]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(memory_budget, "JOB_SECONDS", 0.02)


@pytest.mark.parametrize("size", [(16320, 12240), (16384, 12288)])
def test_a_200_megapixel_photo_goes_in_without_waiting_for_large_files(impatient, size):
    with occupied():
        assert inspect(jpeg_claiming(*size)) == Facts(*size, "jpg")


def test_a_200_megapixel_photo_is_shown_at_half_its_size():
    assert upright(jpeg_claiming(16320, 12240, Image.new("L", (8, 8)))).size == (8160, 6120)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(webp_claiming(12200, 12200), id="WebP"),
        pytest.param(png_claiming(16320, 12240), id="PNG"),
        pytest.param(jpeg_claiming(16320, 12240, progressive=True, subsampling=0), id="progressive"),
        pytest.param(scan_by_scan(jpeg_claiming(16320, 12240, subsampling=0)), id="several scans"),
    ],
)
def test_a_file_that_needs_more_than_the_budget_is_refused_without_waiting(impatient, data):
    with occupied(), pytest.raises(BadImage, match=r"for its format \(\d+x\d+\).*limit is 1,024 MB"):
        inspect(data)


def test_a_stored_image_opens_even_if_it_would_be_refused_today(monkeypatch):
    data = saved(noise(), "WEBP", exif=b"Exif\0\0")
    monkeypatch.setattr(memory_budget, "LARGEST", 100_000)
    with pytest.raises(BadImage, match="of memory"):
        inspect(data)
    assert upright(data).size == Image.open(BytesIO(for_browser(data)[0])).size == (128, 128)


@pytest.mark.parametrize(
    "decode",
    [
        pytest.param(lambda: inspect(webp_claiming(6000, 6000)), id="inspect"),
        pytest.param(lambda: upright(png_claiming(9000, 7000), 100), id="upright"),
        pytest.param(lambda: for_browser(jpeg_claiming(16320, 12240), 480), id="thumbnail"),
        pytest.param(lambda: png.look(lambda: png_claiming(6000, 6000), None), id="mask"),
        pytest.param(
            lambda: pdf.photos(pdfs.document([pdfs.draw("a")], {"a": pdfs.picture((6000, 6000), b"", "")})),
            id="PDF",
        ),
    ],
)
def test_large_files_wait_for_each_other(impatient, decode):
    with occupied(), pytest.raises(memory_budget.Busy):
        decode()


def test_a_mask_and_probabilities_past_the_budget_are_refused(monkeypatch):
    with pytest.raises(BadLabels, match=r"of memory.*8-bit grey"):
        png.look(lambda: png_claiming(10000, 10000), None)
    np.savez(file := BytesIO(), np.full((2, 100, 200), 0.5))
    monkeypatch.setattr(memory_budget, "LARGEST", 100_000)
    with pytest.raises(BadModel, match="of memory"):
        read_probabilities(file.getvalue())


def test_a_request_that_gets_no_memory_is_told_to_try_again(impatient, project, bring, admin_client):
    bring({"side/a.jpg": jpeg_claiming(9000, 9000, Image.new("L", (8, 8)))})
    address = files.url(project, project.images.get().sha256) + "?size=thumbnail"
    admin_client.raise_request_exception = False
    with occupied():
        response = admin_client.get(address)
    assert (response.status_code, response["Retry-After"]) == (503, "15")
    assert "Too many large images" in response.json()["detail"]
    assert admin_client.get(address).status_code == 200


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_large_image_is_sent_from_its_file(project, bring, admin_client, monkeypatch, kind):
    bring({"side/a.png": (data := saved(noise(), kind))})
    monkeypatch.setattr(memory_budget, "NEGLIGIBLE", 1000)
    for _ in range(2):
        response = admin_client.get(files.url(project, project.images.get().sha256))
        sent = b"".join(response.streaming_content)
        assert (sent, response["Content-Type"]) == decoding.for_browser(data)
        assert int(response["Content-Length"]) == len(sent)
