"""What a screen or a print leaves in a photo."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Photo

RECIPE = "flat rows"


@dataclass(frozen=True)
class Traces:
    features: NDArray[np.float32]


def measure(photo: Photo, *, weights: Path) -> Traces:
    grey = cv2.cvtColor(photo.reduced(1024), cv2.COLOR_RGB2GRAY)
    return Traces(np.array([(np.ptp(grey, axis=1) <= 2).mean()], np.float32))
