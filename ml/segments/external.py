"""Someone else's part segmenter, as an ONNX network. `probabilities` reads its saved output instead."""

import json
from collections.abc import Iterator

import cv2
import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError, Message
from numpy.typing import NDArray
from scipy.special import softmax

from ml.segments.probabilities import (
    MAX_CLASSES,
    MAX_ONNX_BYTES,
    BadModel,
    Probabilities,
    class_names,
    shrunk,
    why_invalid,
)

MAX_INPUT_SIDE = 2048
# A network that takes any size gets this long side, and sides that a stride of 32 divides.
DYNAMIC_SIDE, STRIDE = 512, 32

_STANDARD_DOMAINS = {"", "ai.onnx", "ai.onnx.ml"}


class OnnxSegmenter:
    """Takes (1, 3, H, W) float32 RGB from 0 to 1, and gives (1, classes, h, w) logits or probabilities."""

    def __init__(self, data: bytes) -> None:
        metadata = {entry.key: entry.value for entry in _self_contained(data).metadata_props}
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle threads would otherwise spin, on cores that other workers need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BadModel(f"ONNX Runtime cannot load this model: {error}") from None
        inputs = self._session.get_inputs()
        sides = [side if isinstance(side, int) else None for side in inputs[0].shape] if inputs else []
        if len(inputs) != 1 or inputs[0].type != "tensor(float)" or not _takes_one_photo(sides):
            found = ", ".join(f"{given.type} {given.shape}" for given in inputs) or "none"
            raise BadModel(
                "The model must have one float32 input of shape (1, 3, height, width), with sides of at "
                f"most {MAX_INPUT_SIDE}. It has: {found}."
            )
        self._input, (self._height, self._width) = inputs[0].name, sides[2:]
        # Not square, so that a model which only claims to take any size fails here.
        probe = np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8)
        scores = self._run(probe)
        self.channels, self._gives_logits = len(scores), why_invalid(scores) is not None
        self.names = _listed(metadata["classes"]) if "classes" in metadata else None
        if self.names and len(self.names) != self.channels:
            raise BadModel(f"The model names {len(self.names)} classes but gives {self.channels} channels.")

    def __call__(self, rgb: NDArray[np.uint8]) -> Probabilities:
        """(height, width, 3) of any size. The result covers the whole photo, at the model's resolution."""
        scores = self._run(rgb)
        if len(scores) != self.channels:
            raise BadModel(f"The model gave {len(scores)} channels for this photo, not {self.channels}.")
        if self._gives_logits:
            return shrunk(softmax(scores, axis=0))
        if cause := why_invalid(scores):
            raise BadModel(f"The model's output for this photo is not probabilities: {cause}.")
        return shrunk(scores)

    def _run(self, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        scale = DYNAMIC_SIDE / max(rgb.shape[:2])
        height, width = (max(1, round(side * scale / STRIDE)) * STRIDE for side in rgb.shape[:2])
        resized = cv2.resize(
            rgb, (self._width or width, self._height or height), interpolation=cv2.INTER_AREA
        )
        try:
            pixels = resized.transpose(2, 0, 1)[None].astype(np.float32, order="C") / 255
            scores = np.asarray(self._session.run(None, {self._input: pixels})[0])
        except Exception as error:
            raise BadModel(
                f"The model failed on a {resized.shape[1]}x{len(resized)} image: {error}"
            ) from None
        shaped = scores.ndim == 4 and len(scores) == 1 and scores.size and 2 <= scores.shape[1] <= MAX_CLASSES
        if not shaped or scores.dtype.kind != "f":
            raise BadModel(
                "The model's first output must be floats of shape (1, classes, height, width), with 2 to "
                f"{MAX_CLASSES} classes, background included. It is {scores.dtype} {scores.shape}."
            )
        if not np.isfinite(scores).all():
            raise BadModel("The model's output holds NaN or infinity.")
        return scores[0].astype(np.float32, copy=False)


def _self_contained(data: bytes) -> onnx.ModelProto:
    """Checked before ONNX Runtime sees it, which would open any file that a tensor names."""
    if len(data) > MAX_ONNX_BYTES:
        raise BadModel(f"The model is over the limit of {MAX_ONNX_BYTES // 10**6} MB.")
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        model = onnx.ModelProto()
    # ONNX Runtime takes bytes with this mark for its own format, which these checks would not see into.
    if not model.graph.node or data[4:8] == b"ORTM":
        raise BadModel("This is not an ONNX model, or it is cut short.")
    own = {(function.domain, function.name) for function in model.functions}
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location == part.EXTERNAL):
            raise BadModel(
                f"The tensor {part.name!r} is kept in another file. Export the model as one file, "
                "without external data."
            )
        if isinstance(part, onnx.NodeProto) and not (
            part.domain in _STANDARD_DOMAINS or (part.domain, part.op_type) in own
        ):
            raise BadModel(
                f"The model uses the custom operator {part.domain}.{part.op_type}. "
                "Export it with standard ONNX operators only."
            )
    return model


def _parts(message: Message) -> Iterator[Message]:
    """Every message at any depth: subgraphs, functions, attributes and sparse tensors too."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts(child)


def _takes_one_photo(sides: list[int | None]) -> bool:
    """None stands for a side that the model leaves open."""
    return (
        len(sides) == 4
        and sides[0] in (1, None)
        and sides[1] in (3, None)
        and all(side is None or 0 < side <= MAX_INPUT_SIDE for side in sides[2:])
    )


def _listed(text: str) -> list[str]:
    try:
        names = json.loads(text)
    except (ValueError, RecursionError):
        raise BadModel(
            'The metadata `classes` must be a JSON list, such as ["background", "door"].'
        ) from None
    return class_names(names)
