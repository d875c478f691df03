"""An inspection as one safetensors file: its arrays, and the rest as JSON that names them."""

import functools
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy

from ml.vehicles.inspection import Inspection
from ml.vehicles.photo import Box

_ARRAY = "@array"
_type_hints = functools.cache(get_type_hints)


def dumps(inspection: Inspection) -> bytes:
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.require(value, requirements="C")
            return {_ARRAY: name}
        return vars(value) if is_dataclass(value) else dict(value)

    arrays["json"] = np.frombuffer(json.dumps(inspection, default=plain).encode(), np.uint8)
    return safetensors.numpy.save(arrays)


def loads(data: bytes) -> Inspection:
    arrays = safetensors.numpy.load(data)
    tree = json.loads(arrays["json"].tobytes(), object_hook=lambda o: arrays[o[_ARRAY]] if _ARRAY in o else o)
    inspection: Inspection = _built(Inspection, tree)
    return inspection


def _built(kind: Any, value: Any) -> Any:
    if value is None or isinstance(value, np.ndarray):
        return value
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if kind is Box:
        return Box(*value)
    if get_origin(kind) is tuple:
        return tuple(_built(get_args(kind)[0], part) for part in value)
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, Mapping):
        kinds = _type_hints(kind)
        return kind(**{field.name: _built(kinds[field.name], value[field.name]) for field in fields(kind)})
    return value
