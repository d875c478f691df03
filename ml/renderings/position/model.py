"""A fitted position-aware model: how it scores, and how it is stored."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ml.progress import Progress, silent
from ml.renderings import evidential, scoring
from ml.renderings.learner import Rendering, Scores
from ml.renderings.pixels import References
from ml.renderings.position import explanation, references, sample
from ml.renderings.position.appearance import Appearance, Backbone
from ml.renderings.position.camera import Camera
from ml.renderings.position.expectation import Expectation
from ml.renderings.position.head import Head
from ml.renderings.position.palette import Palette
from ml.renderings.position.patterns import Patterns
from ml.renderings.position.tiles import Tiling

CHUNK = 256
# Each is a dataclass of tensors, and perhaps of the renderings' keys.
PARTS = {
    "camera": Camera,
    "tiling": Tiling,
    "expectation": Expectation,
    "labelled": Patterns,
    "suspects": Patterns,
    "palette": Palette,
    "ok": References,
    "head": Head,
    "appearance": Appearance,
}


@dataclass(frozen=True)
class PositionModel:
    backbone: Backbone
    camera: Camera
    tiling: Tiling
    expectation: Expectation
    labelled: Patterns
    defective: list[bool]  # For each of `labelled`.
    suspects: Patterns  # Of the pool's renderings that are predicted defective, labelled or not.
    palette: Palette
    ok: References
    head: Head
    threshold: float
    faults_recur: bool  # Nearly every suspect has a lookalike, so one without is a new kind.
    appearance: Appearance | None = None

    def score(self, renderings: Sequence[Rendering], progress: Progress = silent) -> Scores:
        return scoring.in_chunks(self._score, renderings, CHUNK, progress)

    def _score(self, renderings: Sequence[Rendering], progress: Progress) -> Scores:
        seen = sample.read(self.backbone.cache, self.camera, self.tiling, renderings, progress)
        deviation = self.expectation.deviation(seen)
        patterns = Patterns.of(seen.keys, deviation)
        measurements = references.measure(deviation, patterns, self.labelled, torch.tensor(self.defective))
        if self.appearance:
            predicted = self.appearance.predict(seen.keys, self.backbone.describe(renderings, progress))
            measurements = torch.column_stack([measurements, predicted])
        alpha = self.head.alpha(self.head.score(measurements))
        p_defective = evidential.p_defective(alpha)
        heat, box = explanation.heat_and_boxes(deviation, seen.warps)
        forwarded = p_defective >= self.threshold
        # A new paint is predicted fairly well from the rest of the car. A fault in a new colour is not.
        coherent = (deviation.tile_error < explanation.HALF_HEAT) | ~forwarded[:, None]
        repainted = (self.palette.new(seen.colours) & coherent).sum(dim=1) > self.palette.limit
        new_kind = self.suspects.unmatched(patterns) & (repainted | self.faults_recur)
        return Scores(
            p_defective=p_defective.numpy(),
            margin=evidential.margin(alpha).numpy(),
            uncertainty=evidential.vacuity(alpha).numpy(),
            signature=explanation.signatures(deviation),
            heat=heat,
            box=box,
            nearest_ok=self.ok.nearest(seen.keys, seen.thumbnails),
            unfamiliar=torch.where(forwarded, new_kind, repainted).numpy(),
        )

    def save(self, folder: Path) -> None:
        tensors: dict[str, Tensor] = {}
        settings: dict[str, Any] = {}
        for name, part in vars(self).items():
            if name in PARTS and part:
                settings[name] = {}
                for field in fields(part):
                    value = getattr(part, field.name)
                    if isinstance(value, Tensor):
                        tensors[f"{name}.{field.name}"] = value.contiguous()
                    else:
                        settings[name][field.name] = value
            elif name != "backbone":
                settings[name] = part
        save_file(tensors, folder / "model.safetensors")
        (folder / "model.json").write_text(json.dumps(settings))

    @classmethod
    def load(cls, folder: Path, backbone: Backbone) -> "PositionModel":
        settings = json.loads((folder / "model.json").read_text())
        for path, tensor in load_file(folder / "model.safetensors").items():
            name, field = path.split(".")
            settings[name][field] = tensor
        parts = {name: kind(**settings[name]) for name, kind in PARTS.items() if settings[name]}
        return cls(backbone=backbone, **settings | parts)
