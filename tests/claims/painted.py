"""Tiny photos whose colours say what they show, and an instant model that reads them.

The left half is the front bumper (part 1) and the right half the rear bumper (2), but for a strip of
background along the top. Red is a scratch (damage 1), and its green value is the model's doubt.
Blue is a sticker, which the model does not expect.
"""

import cc3d
import numpy as np
from PIL import Image

from ml.segments.arrays import Reading, Segmentation, Unexpected
from reviewapp.claims.services import rle
from tests import pictures

SIZE = WIDTH, HEIGHT = 40, 20
PLACES = {"front": np.s_[10:14, 4:10], "rear": np.s_[10:14, 28:34], "sky": np.s_[2:8, 4:10]}


def parts():
    mask = np.ones((HEIGHT, WIDTH), np.uint8)
    mask[:, WIDTH // 2 :] = 2
    mask[:4] = 0
    return mask


def damage(*places):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for place in places:
        mask[PLACES[place]] = 1
    return mask


def photo(seed, *places, doubt=0.1, stickers=()):
    pixels = np.full((HEIGHT, WIDTH, 3), 60, np.uint8)
    pixels[damage(*places) > 0] = (255, round(doubt * 100), 0)
    pixels[damage(*stickers) > 0] = (0, 0, 255)
    pixels[0, 0] = (0, *divmod(seed, 256))
    return pictures.encoded(Image.fromarray(pixels))


def sent(*places):
    """A whole review, as the browser sends it."""
    layers = {"parts": rle.encode(parts()), "damage": rle.encode(damage(*places))}
    return {"label": "reviewed", "masks": {"width": WIDTH, "height": HEIGHT, **layers}}


def segmentation(mask, doubt):
    ids = (cc3d.connected_components(mask + 1) - 1).astype(np.uint16)
    classes = np.zeros(ids.max() + 1, np.uint8)
    classes[ids] = mask
    uncertainty = np.where(classes > 0, doubt, 0).astype(np.float32)
    corrected = np.where(uncertainty > 0.8, 0, classes).astype(np.uint8)
    return Segmentation(
        ids, classes, uncertainty, corrected, classes * 0, classes[:, None], {"entropy": mask}
    )


class Model:
    thresholds = {"doubtful": 0.5, "correction": 0.8}
    redraws = False
    layers = {}

    def batched(self, photos):
        return photos

    def read(self, photo):
        pixels = photo.load()
        red = pixels[..., 0] == 255
        doubt = pixels[..., 1][red].max(initial=0) / 100
        embedding = np.float16([1, 0])
        blue = (pixels == (0, 0, 255)).all(axis=2) & (parts() > 0)
        regions = cc3d.connected_components(blue).astype(np.uint8)
        imagined = pixels // 2 if self.redraws else None
        odd = Unexpected(blue * np.uint8(200), regions, np.full(regions.max(), 0.9, np.float32), imagined)
        return Reading(segmentation(parts(), 0.01), segmentation(red.astype(np.uint8), doubt), embedding, odd)

    def save(self, folder):
        (folder / "model.json").write_text("{}")


def install(monkeypatch):
    """Returns the examples of each training."""
    trainings = []

    def fit(examples, *, out_of_fold, method, start, **_):
        monkeypatch.setattr(Model, "redraws", method == "paper")
        trainings.append(examples)
        for index, example in enumerate(examples):
            out_of_fold(index, None if start and index in start.read else Model().read(example.photo))
        return Model()

    nothing = {"photos": 0, "damage_photos": 0, "miou": None, "damage_iou": None, "auroc": []}
    monkeypatch.setattr("ml.segments.training.fit", fit)
    monkeypatch.setattr("ml.segments.model.load", lambda *_, **__: Model())
    monkeypatch.setattr("ml.segments.evidence.evaluate", lambda *_, **__: nothing)
    monkeypatch.setattr("ml.segments.acquisition.embed", lambda *_, **__: np.float16([1, 0]))
    return trainings
