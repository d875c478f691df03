"""The small network that turns a backbone's patches into class logits at any point of the photo."""

import torch
from torch import Tensor, nn
from torch.nn import functional

FEATURES = 256
WIDTH = 96
FINE = 32


class Head(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.enter = nn.Linear(FEATURES, WIDTH)
        self.place = nn.Linear(2, WIDTH)
        self.pose = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.blocks = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=1) for _ in range(2))
        self.split = nn.Linear(WIDTH, 4 * FINE)
        self.classify = nn.Linear(FINE, classes)

    def forward(self, patches: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (photos, points, classes), and the features before the last layer.

        patches: (photos, side, side, FEATURES). points: (photos, points, 2), x and y from -1 to 1.
        """
        where = grid(patches.shape[1]).to(patches.device)
        x = self.enter(patches) + self.place(where)
        basis = functional.pad(3 * where, (1, 0), value=1).flatten(0, 1)
        moments = basis.T @ x.relu().flatten(1, 2) / len(basis)
        x = (x + self.pose(moments.flatten(1))[:, None, None]).permute(0, 3, 1, 2)
        for block in self.blocks:
            x = x + block(x.relu())
        fine = functional.pixel_shuffle(self.split(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), 2)
        sampled = functional.grid_sample(fine.float(), points[:, None], "bilinear", "border", False)
        features = sampled[:, :, 0].transpose(1, 2)
        return self.classify(features).float(), features


def grid(side: int) -> Tensor:
    """(side, side, 2): x and y of each cell's centre, from -1 to 1."""
    centres = (2 * torch.arange(side) + 1) / side - 1
    return torch.stack(torch.meshgrid(centres, centres, indexing="xy"), dim=-1)
