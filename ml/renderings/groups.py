"""Clusters defective renderings that show the same fault in the same place."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from ml.renderings.acquisition import SAME_FAULT

# Linkage needs memory for every pair; beyond this many, a sample finds the groups.
MAX_LINKED = 3000
SMALLEST_GROUP = 3
UNCLUSTERED = -1


def centre(signature: NDArray[np.floating]) -> NDArray[np.float32]:
    """The unit-length mean (d,) of signatures (n, d)."""
    total = signature.astype(np.float32).sum(axis=0)
    return total / max(float(np.linalg.norm(total)), 1e-6)


def cluster(signature: NDArray[np.floating]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """For unit signatures (n, d): each one's cluster, or UNCLUSTERED, and its cosine to the nearest one."""
    points = signature.astype(np.float32)
    groups, similarity = np.full(len(points), UNCLUSTERED), np.zeros(len(points), np.float32)
    if len(points) < SMALLEST_GROUP:
        return groups, similarity
    sample = points[np.random.default_rng(0).permutation(len(points))[:MAX_LINKED]]
    # Between unit vectors, the squared distance is twice the cosine distance; and it is safe for zeros.
    found = fcluster(linkage(sample, "average", "sqeuclidean"), 2 * (1 - SAME_FAULT), "distance")
    large = np.flatnonzero(np.bincount(found) >= SMALLEST_GROUP)
    if not len(large):
        return groups, similarity
    cosines = points @ np.stack([centre(sample[found == group]) for group in large]).T
    similarity = cosines.max(axis=1)
    return np.where(similarity >= SAME_FAULT, cosines.argmax(axis=1), UNCLUSTERED), similarity
