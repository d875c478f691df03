"""The masks that a decision holds.

Its content has a key for each layer that is known: a base64 PNG of class values at any size, and the classes
that were looked for. `damaged` lists the damaged parts, once both layers are known wherever it matters.
"""

import base64
from collections.abc import Collection, Mapping
from io import BytesIO
from itertools import compress
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ml.segments import damage
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.masks import resize
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import UNUSABLE, Layer
from reviewapp.claims.services import classes, rle
from reviewapp.images.encoding import encode
from reviewapp.projects.models import Item

Content = dict[str, Any]
MAX_SIDE = 4096


def of(item: Item) -> Content:
    return dict(item.decision.content or {}) if item.decision else {}


def is_complete(item: Item) -> bool:
    """Whether a person has marked the photo unusable, or reviewed enough of it to list its damaged parts."""
    return item.label == UNUSABLE or of(item).get("damaged") is not None


def mask(content: Mapping[str, Any], layer: str, size: tuple[int, int] | None = None) -> Mask | None:
    if layer not in content:
        return None
    stored = np.array(Image.open(BytesIO(base64.b64decode(content[layer]["png"]))))
    return stored if size is None else resize(stored, size)


def with_layer(content: Content, layer: str, values: Mask, looked_for: Collection[int]) -> Content:
    png = base64.b64encode(encode(values, "PNG")).decode()
    return {**content, layer: {"png": png, "classes": sorted(looked_for)}}


def summarised(item: Item, content: Content, **decoded: Mask) -> Content:
    """The content with `damaged` worked out. `decoded` has layers that the caller already holds as arrays."""
    size = rle.editing_size(item.image)
    parts, marked = (
        resize(decoded[layer], size) if layer in decoded else mask(content, layer, size)
        for layer in Layer.values
    )
    if parts is None or marked is None or UNKNOWN in marked or UNKNOWN in parts[marked != BACKGROUND]:
        return {**content, "damaged": None}
    pieces = damage.pieces(parts, marked, np.broadcast_to(0.0, parts.shape))
    return {**content, "damaged": sorted(damage.damaged_parts(pieces))}


def edited(item: Item, before: Content, sent: Any) -> Content:
    """The previous content, with the layers that a person sent replacing the stored ones."""
    if not isinstance(sent, dict) or all(sent.get(layer) is None for layer in Layer.values):
        raise Refused("A reviewed photo needs `masks`, with `width`, `height`, and `parts` or `damage`.")
    sides = sent.get("width"), sent.get("height")
    if not all(isinstance(side, int) and 0 < side <= MAX_SIDE for side in sides):
        raise Refused(f"A mask's `width` and `height` are 1 to {MAX_SIDE}.")
    width, height, image = int(sent["width"]), int(sent["height"]), item.image
    if abs(width * image.height - height * image.width) > 2 * max(image.width, image.height):
        raise Refused(f"The masks must have the shape of the upright photo, {image.width}x{image.height}.")

    categories, content, decoded = classes.of(item.project), before, {}
    for layer in Layer.values:
        if sent.get(layer) is None:
            continue
        new = rle.decode(sent[layer], (width, height))
        used = set(compress(sent[layer][::2], sent[layer][1::2]))
        sought = _classes_looked_for(sent, layer)
        known = {BACKGROUND, UNKNOWN, *(c.value for c in categories if c.layer == layer)}
        if unknown := used.union(sought or ()) - known:
            raise Refused(f"There is no class {min(unknown)} among the {layer}.")
        if any(c.placeholder and c.layer == layer and c.value in used for c in categories):
            classes.mark_used(item.project, layer, used)
        old, looked_for = mask(before, layer), set(classes.active(categories, layer))
        decoded[layer] = new = _keeping_detail(old, new)
        if old is not None and (UNKNOWN in used or np.array_equal(old, resize(new, old.shape[::-1]))):
            # The background was not reviewed again, so it rules out only the classes that it did before.
            looked_for = set(before[layer]["classes"])
        elif sought is not None:
            looked_for = sought.union(before[layer]["classes"]) if old is not None else sought
        content = with_layer(content, layer, new, (looked_for | used) - {BACKGROUND, UNKNOWN})
    return summarised(item, content, **decoded)


def _classes_looked_for(sent: Mapping[str, Any], layer: str) -> set[int] | None:
    """The classes that the sender checked for, if named. Background in their mask rules out only these."""
    values = sent.get(f"{layer}_classes")
    if values is None:
        return None
    if not isinstance(values, list) or any(type(value) is not int for value in values):
        raise Refused(f"`{layer}_classes` is a list of class values.")
    return set(values)


def _keeping_detail(old: Mask | None, new: Mask) -> Mask:
    """An imported mask may be finer than the screen's. Only what was changed loses that detail."""
    if old is None or old.size <= new.size:
        return new
    fine = (old.shape[1], old.shape[0])
    changed = (resize(old, (new.shape[1], new.shape[0])) != new).astype(np.uint8)
    # Also the pixels next to a change, where the fine outline strays beyond the coarse one.
    near = cv2.dilate(changed, np.ones((3, 3), np.uint8)).astype(np.uint8)
    return np.where(resize(near, fine), resize(new, fine), old)
