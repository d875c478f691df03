"""What cameras, chat apps and cheats do to a photo, simulated."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ml.vehicles.photo import Photo, Pixels


def levels(values: NDArray[Any]) -> Pixels:
    return np.clip(np.round(values), 0, 255).astype(np.uint8)


def jpeg(pixels: Pixels, quality: int = 80) -> Pixels:
    encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def resized(pixels: Pixels, scale: float) -> Pixels:
    way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=way))


def noisy(pixels: Pixels, spread: float, rng: Generator) -> Pixels:
    return levels(pixels + spread * rng.standard_normal(pixels.shape, np.float32))


def cheap(pixels: Pixels, rng: Generator) -> Pixels:
    return jpeg(noisy(np.asarray(cv2.GaussianBlur(Photo(pixels).reduced(640), (0, 0), 0.6)), 6, rng), 35)


def exposed(pixels: Pixels, gain: float) -> Pixels:
    return levels(np.arange(256) * gain)[pixels]


def saturated(pixels: Pixels, gain: float) -> Pixels:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None].astype(np.float32)
    return levels(grey + gain * (pixels - grey))


def shaken(pixels: Pixels, length: float, rng: Generator) -> Pixels:
    reach, angle = round(length / 2), rng.uniform(0, np.pi)
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    cv2.line(kernel, (reach - x, reach - y), (reach + x, reach + y), 1)
    return np.asarray(cv2.filter2D(pixels, -1, kernel / kernel.sum()))


def screenshot(pixels: Pixels, rng: Generator) -> Pixels:
    """A gallery or a chat on an upright phone, in a light or dark theme."""
    paper, ink = [((0,) * 3, (240,) * 3), ((250, 248, 245), (30,) * 3), ((18, 27, 34), (220,) * 3)][
        rng.integers(3)
    ]
    screen = np.full((rng.choice([1280, 1560]), 720, 3), paper, np.uint8)
    chat = rng.random() < 0.5
    shown = resized(pixels, min((500 if chat else 720) / pixels.shape[1], 1000 / pixels.shape[0]))
    top, left = (len(screen) - len(shown)) // 2, (720 - shown.shape[1]) * (9 if chat else 5) // 10
    screen[top : top + len(shown), left : left + shown.shape[1]] = shown
    words = [("9:41", 30, 38), ("5G 87%", 590, 38), ("< Anna" if chat else "< Today", 25, 110)]
    words += [("Message" if chat else "Share      Edit      Delete", 60, len(screen) - 50)]
    # A gallery may hide its controls.
    for text, x, y in words if chat or rng.random() < 0.7 else []:
        cv2.putText(screen, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.8, ink, 2, cv2.LINE_AA)
    return screen


def on_screen(pixels: Pixels, rng: Generator, *, bezel: bool) -> Pixels:
    """Shown on red, green and blue stripes, and taken at a slant through a lens and a Bayer sensor."""
    shown = resized(pixels, rng.uniform(500, 900) / max(pixels.shape))
    panel = np.repeat(np.repeat((shown / np.float32(255)) ** 2.2, 3, axis=0), 3, axis=1)
    stripes = np.eye(3, dtype=np.float32) * np.array([2, 3.5, 3.5], np.float32)[:, None, None]
    panel = 0.01 + 0.8 * panel * np.tile(stripes, (*shown.shape[:2], 1))
    size = np.round(np.array(shown.shape[1::-1]) * 1400 / max(shown.shape))
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    seen = ((square - 0.5) * (0.75 if bezel else 1.12) + 0.5 + rng.uniform(-0.04, 0.04, (4, 2))) * size
    view = cv2.getPerspectiveTransform(
        square * np.array(panel.shape[1::-1], np.float32), seen.astype(np.float32)
    )
    light = cv2.warpPerspective(
        cv2.GaussianBlur(panel, (0, 0), rng.uniform(0.8, 1.6)),
        view,
        size.astype(int).tolist(),
        borderValue=(0.005,) * 3,
    )
    light = levels(255 * light ** (1 / 2.2))
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    return jpeg(np.asarray(cv2.cvtColor(noisy(mosaic, 2, rng), cv2.COLOR_BayerRGGB2RGB)))
