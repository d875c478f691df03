"""Photos that spell out what they show, and networks that read it back, so that tests set the scene."""

import json
import zlib
from io import BytesIO

import numpy as np
from PIL import Image

from ml.vehicles.car.detection import Car
from ml.vehicles.car.features import CarFeatures
from ml.vehicles.car.matching import Comparison, Matcher
from ml.vehicles.inspection import Inspection
from ml.vehicles.photo import Box
from ml.vehicles.plates.reading import Plate
from ml.vehicles.quality import Quality
from ml.vehicles.spoof.copies import Fingerprint
from ml.vehicles.spoof.detector import Detector, SpoofPrediction
from ml.vehicles.spoof.traces import Traces

SIDE = 48


def photo(car="red", plate="AB123CD", shot=0, **more):
    """More: faults, screen, sure, facing, crash, and edit, which makes another file of the same shot."""
    scene = json.dumps({"car": car, "plate": plate, "shot": shot, **more}).encode()
    Image.frombytes("RGB", (SIDE, SIDE), scene.ljust(SIDE * SIDE * 3)).save(file := BytesIO(), "PNG")
    return file.getvalue()


def vector(*names):
    values = np.random.default_rng(zlib.crc32(repr(names).encode())).normal(size=64)
    return (values / np.linalg.norm(values)).astype(np.float16)


def inspection(car="red", plate="AB123CD", shot=0, faults=(), screen=False, sure=True, facing="front", **_):
    corners = np.array([[0.4, 0.6], [0.6, 0.6], [0.6, 0.7], [0.4, 0.7]], np.float32)
    return Inspection(
        car=car and Car(Box(0.1, 0.1, 0.9, 0.9), 0.9, ()),
        plate=plate and Plate(plate, 0.9, sure, corners, np.zeros((8, 32, 3), np.uint8)),
        look=car and CarFeatures(facing, car, vector(car), {}),
        quality=Quality(tuple(faults), {}),
        traces=Traces(np.array([screen], np.float32)),
        fingerprint=Fingerprint(vector(car, plate, shot), {}),
    )


def install(monkeypatch):
    """Returns the scenes that were inspected, and what each training was given."""
    seen = {"inspected": [], "examples": [], "spoofed": []}

    def inspect(photo, **_):
        seen["inspected"].append(scene := json.loads(photo.pixels.tobytes()))
        if scene.get("crash"):
            raise ValueError("unheard-of pixels")
        return inspection(**scene)

    def compare(self, a, b):
        return Comparison(max(float(a.vector @ b.vector), 0), a.facing != b.facing, {"shape": 0.5})

    def predict(self, traces):
        return SpoofPrediction(float(traces.features[0]), bool(traces.features[0]), "recapture")

    def fit_matcher(examples, *, weights, **_):
        seen["examples"].append(examples)
        return Matcher(weights)

    def fit_detector(traces, spoofed, groups, **_):
        seen["spoofed"].append(spoofed)
        return Detector()

    monkeypatch.setattr("ml.vehicles.inspection.inspect", inspect)
    monkeypatch.setattr("ml.vehicles.spoof.copies.is_copy", lambda a, b: np.array_equal(a.vector, b.vector))
    monkeypatch.setattr("ml.vehicles.car.matching.fit", fit_matcher)
    monkeypatch.setattr("ml.vehicles.spoof.detector.fit", fit_detector)
    monkeypatch.setattr(Matcher, "compare", compare)
    monkeypatch.setattr(Detector, "predict", predict)
    return seen
