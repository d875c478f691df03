"""Detects the vehicles in a photo, and takes the largest and most central one as its subject."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from ml.runtime import loading
from ml.runtime.device import device, precision
from ml.runtime.placement import placed
from ml.vehicles.photo import Box, Photo
from ml.weights import fetch, fetch_chosen

# COCO's and Pascal VOC's names, and those that other detectors use.
VEHICLES = {"car", "van", "truck", "lorry", "bus", "motorcycle", "motorbike", "taxi", "vehicle"}
# DETR was trained on larger photos, but the subject of a photo is large.
SIDE = 320
CUSTOM_SIDE = 1333  # The most that the usual detectors take.
SMALLEST_SIDE = 32
BORDER = 0.25
SURE = 0.5
# A van's confidence may be split three ways, between car, lorry and bus.
POSSIBLE = 0.3
EDGE = 0.02
CORNER_WEIGHT = 0.5
SAME_VEHICLE = 0.6  # Intersection over union.


@dataclass(frozen=True)
class Car:
    box: Box
    confidence: float
    others: tuple[Box, ...]  # The other vehicles in the photo.


def find(photo: Photo, *, weights: Path, detector: str = "") -> Car | None:
    """`detector` is a transformers object-detection model's hub name or folder; DETR by default."""
    if min(photo.reduced(SIDE).shape[:2]) < SMALLEST_SIDE:
        return None
    vehicles = _detect(photo, 0, weights, detector)
    car = choose(vehicles)
    if car is None or car.confidence < SURE:
        # A close-up that fills the frame is easier to recognise with a border round it.
        car = choose(vehicles + _detect(photo, BORDER, weights, detector))
    return car


def choose(vehicles: list[tuple[Box, float]]) -> Car | None:
    """The most prominent of these boxes with their confidences."""
    vehicles = [(box, confidence) for box, confidence in vehicles if box.area > 0]
    if not vehicles:
        return None
    box, confidence = max(vehicles, key=lambda vehicle: _prominence(vehicle[0]) * vehicle[1])
    # A detector may report one vehicle twice, as a car and as a lorry.
    others = [other for other, score in vehicles if score >= SURE and _iou(box, other) < SAME_VEHICLE]
    return Car(box, confidence, tuple(others))


@torch.inference_mode()
def _detect(photo: Photo, border: float, weights: Path, detector: str) -> list[tuple[Box, float]]:
    """The vehicles seen with a grey border, this share of the photo wide, on each side."""
    processor, model = _load(weights, detector)
    zoom = 1 + 2 * border
    pixels = photo.reduced(round((CUSTOM_SIDE if detector else SIDE) / zoom))
    pixels = np.pad(
        pixels, [(round(border * n),) * 2 for n in pixels.shape[:2]] + [(0, 0)], constant_values=128
    )
    # Other detectors may work at their own size only.
    inputs = processor(pixels, return_tensors="pt", **({} if detector else {"do_resize": False}))
    outputs = model(**inputs.to(device(), precision()))
    outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
    [found] = processor.post_process_object_detection(outputs, threshold=POSSIBLE)
    return [
        (Box(*(box * zoom - border).clamp(0, 1).tolist()), score.item())
        for box, score, label in zip(found["boxes"], found["scores"], found["labels"], strict=True)
        if model.config.id2label[label.item()].lower() in VEHICLES
    ]


def _prominence(box: Box) -> float:
    central = (1 - math.hypot(box.left + box.right - 1, box.top + box.bottom - 1) / 2) ** 2
    # Nobody aims at a car that runs out of a corner of the frame. A close-up runs out of both sides.
    cornered = (box.left < EDGE) != (box.right > 1 - EDGE) and (box.top < EDGE or box.bottom > 1 - EDGE)
    return box.area * central * (CORNER_WEIGHT if cornered else 1)


def _iou(a: Box, b: Box) -> float:
    shared = Box(max(a.left, b.left), max(a.top, b.top), min(a.right, b.right), min(a.bottom, b.bottom)).area
    return shared / max(a.area + b.area - shared, 1e-9)


@loading.network
def _load(weights: Path, detector: str) -> tuple[Any, Any]:
    source = fetch_chosen(detector, weights) if detector else fetch("detr", weights)
    model = AutoModelForObjectDetection.from_pretrained(source, use_safetensors=True)
    if not detector:
        # Not its heads: in 8 bits they would shift boxes four times as much, and so lower the similarity.
        placed(model.model, quantise=True)
    return AutoImageProcessor.from_pretrained(source), model.to(device(), precision()).eval()
