"""The input normalisation that networks pretrained on ImageNet, DINOv2 and SAM expect."""

from torch import Tensor

# As in timm.data, which takes seconds to import.
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


def normalise(pixels: Tensor) -> Tensor:
    """RGB (..., height, width, 3) from 0 to 255, as normalised floats (..., 3, height, width)."""
    scaled = pixels / 255
    return ((scaled - scaled.new_tensor(MEAN)) / scaled.new_tensor(STD)).movedim(-1, -3)
