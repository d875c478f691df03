"""The masks that a decision holds.

Its content has a key for each layer that is known: a base64 PNG of class values at any size, and the classes
that were looked for. `damaged` lists the damaged parts, once both layers are known wherever it matters.
Stored content may hold classes that have since been merged or moved, so read it through `of` or `current`.
"""

import base64
from collections.abc import Collection, Mapping
from io import BytesIO
from itertools import compress
from typing import Any

import cv2
import numpy as np
from django.db.models import QuerySet
from PIL import Image

from ml import memory_budget
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.masks import resize
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import UNUSABLE, Layer
from reviewapp.claims.services import class_changes, classes, rle
from reviewapp.claims.services.class_changes import Changes
from reviewapp.projects.models import Item

Content = dict[str, Any]
MAX_SIDE = 4096
# An imported mask is as large as its photo. This many are in memory while it is read and worked on.
MASK_COPIES = 5


def of(item: Item, changes: Changes | None = None) -> Content:
    """Pass the project's `changes` to save a query for each photo."""
    if item.decision is None:
        return {}
    return current(item.decision.content, changes or class_changes.of(item.project_id))


@memory_budget.limited
def current(stored: Mapping[str, Any] | None, changes: Changes) -> Content:
    """Stored content in the classes that the project has now."""
    content = dict(stored or {})
    sought = {layer: content[layer]["classes"] for layer in Layer.values if layer in content}
    if not any(changes.affect(layer, values) for layer, values in sought.items()):
        return content
    before = {layer: _decoded(content[layer]) for layer in sought}
    for layer, values in changes.masks(before).items():
        other = class_changes.other(layer)
        # Merged classes are one, so to have looked for either is to have looked for it.
        looked_for = set(changes.values(layer, sought.get(layer, ())))
        for arrived in changes.moved(other, sought.get(other, ())).values():
            if layer not in before or arrived in values or UNKNOWN not in before[other]:
                looked_for.add(arrived)
        lost = any(value in before[layer] for value in changes.moved(layer, sought.get(layer, ())))
        # Every photo of a car has parts, so a mask that is left with none was never about them.
        no_parts = layer == Layer.PARTS and lost and not any(value in values for value in looked_for)
        if no_parts or (sought.get(layer) and not looked_for):
            del content[layer]
        elif layer in before and np.array_equal(before[layer], values):
            content[layer] = {**content[layer], "classes": sorted(looked_for)}
        else:
            content = with_layer(content, layer, values, looked_for)
    return {**content, "damaged": _damaged(stored or {}, changes)}


@memory_budget.limited
def _damaged(stored: Mapping[str, Any], changes: Changes) -> list[int] | None:
    """`damaged` as it is now. It is unknown if a move has left a gap in a layer, or taken all of it."""
    if stored.get("damaged") is None:
        return None
    for layer in Layer.values:
        sought = stored[layer]["classes"] if layer in stored else []
        if moved := changes.moved(layer, sought):
            values = _decoded(stored[layer])
            if len(moved) == len(sought) or any(value in values for value in moved):
                return None
    return changes.values(Layer.PARTS, stored["damaged"])


def damaged_parts(photos: QuerySet[Item], changes: Changes) -> dict[int, list[int] | None]:
    """By photo id. Masks are fetched only after a move."""
    if any(changes.moved(layer, range(UNKNOWN)) for layer in Layer.values):
        stored = photos.values_list("pk", "decision__content").iterator(100)
        return {pk: _damaged(content or {}, changes) for pk, content in stored}
    lists = photos.values_list("pk", "decision__content__damaged")
    return {pk: parts and changes.values(Layer.PARTS, parts) for pk, parts in lists}


def is_complete(item: Item, changes: Changes | None = None) -> bool:
    """Whether a person has marked the photo unusable, or reviewed enough of it to list its damaged parts."""
    stored = item.decision.content if item.decision else None
    changes = changes or class_changes.of(item.project_id)
    return item.label == UNUSABLE or _damaged(stored or {}, changes) is not None


def _decoded(stored: Mapping[str, Any]) -> Mask:
    image = Image.open(BytesIO(base64.b64decode(stored["png"])))
    memory_budget.take(MASK_COPIES * image.width * image.height)
    return np.array(image)


@memory_budget.limited
def mask(content: Mapping[str, Any], layer: str, size: tuple[int, int] | None = None) -> Mask | None:
    if layer not in content:
        return None
    stored = _decoded(content[layer])
    return stored if size is None else resize(stored, size)


def with_layer(content: Content, layer: str, values: Mask, looked_for: Collection[int]) -> Content:
    # Pillow tries every filter on every row, which takes three times as long.
    _, file = cv2.imencode(".png", values, [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP])
    png = base64.b64encode(file.tobytes()).decode()
    return {**content, layer: {"png": png, "classes": sorted(looked_for)}}


def summarised(item: Item, content: Content, **decoded: Mask) -> Content:
    """The content with `damaged` worked out. `decoded` has layers that the caller already holds as arrays."""
    size = rle.editing_size(item.image)
    parts, marked = (
        resize(decoded[layer], size) if layer in decoded else mask(content, layer, size)
        for layer in Layer.values
    )
    if parts is None or marked is None or UNKNOWN in marked:
        return {**content, "damaged": None}
    damaged = np.flatnonzero(np.bincount(parts[marked != BACKGROUND])).tolist()
    return {**content, "damaged": None if UNKNOWN in damaged else damaged}


@memory_budget.limited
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

    categories = classes.held(item.project)
    # An editor that was open during a merge or a move speaks of the classes as they were.
    changes, seen = class_changes.of(item.project_id), sent.get("class_changes")
    if seen is not None and (type(seen) is not int or seen < 0):
        raise Refused("`class_changes` is the length of the list that came with the photo's masks.")
    before = current(before, Changes(changes.steps[:seen]))
    content, decoded = before, {}
    for layer in Layer.values:
        if sent.get(layer) is None:
            continue
        new = rle.decode(sent[layer], (width, height))
        used = set(compress(sent[layer][::2], sent[layer][1::2]))
        sought = _classes_looked_for(sent, layer)
        known = {BACKGROUND, UNKNOWN, *(c.value for c in categories if c.layer == layer)}
        known.update(value for here, value in changes.successors if here == layer)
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
    translated = current(content, changes)
    return summarised(item, content, **decoded) if translated == content else summarised(item, translated)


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
