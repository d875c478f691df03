"""The order in which renderings are labelled: smallest DEAL margin first, with diverse batches."""

import numpy as np
from numpy.typing import NDArray

# Signatures at least this close (cosine) show the same fault.
SAME_FAULT = 0.7
# About the number of labels between two retrainings.
BATCH = 50
# A batch is drawn from this many of the smallest margins, apart from its spot checks.
CANDIDATES = 3 * BATCH
# The model is retrained long before anyone labels further than this.
VARIED_HEAD = 20 * BATCH
# Places in each batch for spot checks, and the number of confident renderings searched for them.
SPOT_CHECKS = 12
SEARCHED = 2000


def order(margin: NDArray[np.floating], signature: NDArray[np.floating], *, seed: int) -> NDArray[np.intp]:
    """A permutation of all n renderings, from margins (n,) and unit-length signatures (n, d).

    A few places in the first batch go to spot checks. The seed draws those, and breaks ties.
    """
    ranked = varied(margin, signature, seed=seed)
    checks = _spot_checks(np.random.default_rng(seed).permutation(ranked[CANDIDATES:])[:SEARCHED], signature)
    places = (BATCH // SPOT_CHECKS - 1) * np.arange(1, len(checks) + 1)
    return np.insert(ranked[~np.isin(ranked, checks)], places, checks)


def varied(rank: NDArray[np.floating], signature: NDArray[np.floating], *, seed: int) -> NDArray[np.intp]:
    """Sort by ascending `rank`, then diversify each batch: prefer candidates unlike those already in it."""
    shuffled = np.random.default_rng(seed).permutation(len(rank))
    ranked = shuffled[np.argsort(rank[shuffled], kind="stable")]
    for start in range(0, min(len(ranked), VARIED_HEAD), BATCH):
        candidates = ranked[start : start + CANDIDATES]
        candidates[:] = candidates[_batch_first(signature[candidates].astype(np.float32))]
    return ranked


def _spot_checks(confident: NDArray[np.intp], signature: NDArray[np.floating]) -> NDArray[np.intp]:
    """One rendering from each of a few groups of lookalikes, large groups being the likeliest.

    A model that takes an option for a fault is sure of it, so no margin would ever ask about it.
    """
    vectors = signature[confident].astype(np.float32)
    alike = vectors @ vectors.T >= SAME_FAULT
    open_ = alike.sum(axis=1) > 2
    picks: list[int] = []
    while open_.any() and len(picks) < SPOT_CHECKS:
        picks.append(int(open_.argmax()))
        open_ &= ~alike[picks[-1]]
    return confident[picks]


def _batch_first(signature: NDArray[np.float32]) -> NDArray[np.intp]:
    """Reorder ranked candidates: one varied batch, then the others as they were."""
    alike = signature @ signature.T >= SAME_FAULT
    lookalikes = np.zeros(len(signature))
    batch = []
    for _ in range(min(BATCH, len(signature))):
        pick = int(lookalikes.argmin())
        batch.append(pick)
        lookalikes += alike[pick]
        lookalikes[pick] = np.inf
    return np.concatenate([batch, np.flatnonzero(np.isfinite(lookalikes))]).astype(np.intp)
