"""The small network that turns a backbone's patches into class logits at any point of the photo.

Convolutions over the patches say what is where; the colours around each point then place the edges.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

FEATURES = 384
WIDTH = 96
FINE = 32
WINDOW = 7
BAND = 16


class Head(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.enter = nn.Linear(FEATURES, WIDTH)
        self.place = nn.Linear(2, WIDTH)
        self.blocks = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=1) for _ in range(2))
        self.split = nn.Linear(WIDTH, 2 * 2 * FINE)
        self.edges = nn.Sequential(nn.Linear(3 * WINDOW**2, FINE), nn.ReLU(), nn.Linear(FINE, FINE))
        self.refine = nn.Sequential(nn.Linear(FINE, 2 * FINE), nn.ReLU(), nn.Linear(2 * FINE, FINE))
        self.classify = nn.Linear(FINE, classes)
        self.to(memory_format=torch.channels_last)

    def forward(self, patches: Tensor, points: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (photos, points, classes), and the features before the last layer.

        patches: (photos, side, side, FEATURES). points: (photos, points, 2), x and y from -1 to 1.
        windows: the `contrasts` at those points.
        """
        sampled = functional.grid_sample(
            self._fine(patches), points[:, None], padding_mode="border", align_corners=False
        )
        return self._classified(sampled[:, :, 0].transpose(1, 2).contiguous(), windows)

    def everywhere(self, patches: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
        """As `forward` at each pixel of one thumbnail: logits (side, side, classes), and the features' norms.

        windows: from `all_contrasts`.
        """
        enlarged = functional.interpolate(self._fine(patches[None]), len(windows), mode="bilinear")
        # A band of rows stays in the processor's cache through all layers, which a whole photo does not.
        bands = zip(enlarged[0].permute(1, 2, 0).split(BAND), windows.split(BAND), strict=True)
        answers = [self._classified(*band) for band in bands]
        norms = [features.float().norm(dim=-1) for _, features in answers]
        return torch.cat([logits for logits, _ in answers]), torch.cat(norms)

    def _fine(self, patches: Tensor) -> Tensor:
        """(photos, FINE, 2 * side, 2 * side)"""
        photos, side = patches.shape[:2]
        x = (self.enter(patches) + self.place(grid(side).to(patches.device))).permute(0, 3, 1, 2)
        for block in self.blocks:
            x = x + block(x.relu())
        quarters = self.split(functional.layer_norm(x.permute(0, 2, 3, 1), (WIDTH,)))
        fine = quarters.unflatten(3, (2, 2, FINE)).transpose(2, 3).reshape(photos, 2 * side, 2 * side, FINE)
        return fine.permute(0, 3, 1, 2).float()

    def _classified(self, features: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
        features = features + self.refine(features + self.edges(windows))
        return self.classify(features).float(), features


def grid(side: int) -> Tensor:
    """(side, side, 2): x and y of each cell's centre, from -1 to 1."""
    centres = (2 * torch.arange(side) + 1) / side - 1
    return torch.stack(torch.meshgrid(centres, centres, indexing="xy"), dim=-1)


def contrasts(thumbnails: Tensor, points: Tensor) -> Tensor:
    """(photos, points, 3 * WINDOW²): how the pixels around each point differ from its own.

    thumbnails: (photos, side, side, 3) uint8.
    """
    photos, side = thumbnails.shape[:2]
    reach = WINDOW // 2
    padded = functional.pad(thumbnails.permute(0, 3, 1, 2) / 50, (reach,) * 4, mode="replicate")
    stride = side + 2 * reach
    x, y = ((points + 1) * side / 2).long().unbind(dim=-1)
    corners = (torch.arange(photos).to(x)[:, None] * stride + y) * stride + x
    # Whole rows of a window are copied at once, which is several times faster than pixel by pixel.
    rows = padded.permute(0, 2, 3, 1).flatten().unfold(0, 3 * WINDOW, 3)
    starts = corners[..., None] + stride * torch.arange(WINDOW).to(x)
    windows = rows.index_select(0, starts.flatten()).view(*starts.shape, -1)
    centres = windows[:, :, reach, None, 3 * reach : 3 * reach + 3].repeat(1, 1, 1, WINDOW)
    return windows.sub_(centres).clamp_(-1, 1).flatten(2)


def all_contrasts(thumbnail: Tensor) -> Tensor:
    """(side, side, 3 * WINDOW²): the `contrasts` at each pixel of one thumbnail."""
    colours = thumbnail / 50
    padded = functional.pad(colours.permute(2, 0, 1), (WINDOW // 2,) * 4, mode="replicate").permute(1, 2, 0)
    windows = padded.flatten(1).unfold(0, WINDOW, 1).unfold(1, 3 * WINDOW, 3).contiguous()
    return windows.sub_(colours.repeat(1, 1, WINDOW)[:, :, None]).clamp_(-1, 1).flatten(2)
