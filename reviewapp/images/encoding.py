from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image


def encode(image: Image.Image | np.ndarray, format: str, **options: Any) -> bytes:
    """The bytes of an image file. `format` and `options` are those of Pillow's `Image.save`."""
    file = BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()
