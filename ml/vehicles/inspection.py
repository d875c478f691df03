"""Runs every model on one photo. The result is stored, so that no photo is processed twice."""

from dataclasses import dataclass
from pathlib import Path

from ml.vehicles import quality
from ml.vehicles.car import detection, features
from ml.vehicles.photo import Photo
from ml.vehicles.plates import reading
from ml.vehicles.spoof import copies, traces

# The version of the features. Stored inspections with another one are computed again.
RECIPE = f"1; {features.RECIPE}; {traces.RECIPE}"


@dataclass(frozen=True)
class Inspection:
    car: detection.Car | None
    plate: reading.Plate | None
    look: features.CarFeatures | None
    quality: quality.Quality
    traces: traces.Traces
    fingerprint: copies.Fingerprint


def inspect(photo: Photo, *, weights: Path, detector: str = "") -> Inspection:
    """Nothing that the sender declared is known here, so nothing can steer the reading."""
    car = detection.find(photo, weights=weights, detector=detector)
    box = car.box if car else None
    plate = reading.read(photo, box, car.others if car else ())
    look = box and features.describe(photo, box, plate.corners if plate else None, weights=weights)
    return Inspection(
        car=car,
        plate=plate,
        look=look,
        quality=quality.assess(photo, box, look.arrays["mask"] if look else None),
        traces=traces.measure(photo, weights=weights),
        fingerprint=copies.fingerprint(photo, box),
    )
