"""The held-out sample: random, fixed by group, and never sharing an image with training."""

import hashlib

from reviewapp.projects.models import Project, Split

SHARE = 0.15


def stable_random(project: Project, *names: str) -> float:
    """A number from 0 to 1 that looks random but is always the same for these names in this project."""
    digest = hashlib.blake2b("\0".join(names).encode(), key=project.salt.encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def is_held_out(project: Project, family: str, group: str) -> bool:
    """Whether a new group is held out. `imports.intake` asks once, and stores the answer with the group."""
    return stable_random(project, "group", family, group) < SHARE


def split(*, group_held_out: bool, image_held_out: bool) -> Split:
    """An image keeps the split of its first group. In a group of the other split, it is used for neither."""
    if group_held_out != image_held_out:
        return Split.NEITHER
    return Split.HELD_OUT if group_held_out else Split.TRAINING
