"""The order in which renderings are labelled: DEAL's smallest margin first, in varied batches."""

import numpy as np
from numpy.typing import NDArray

# Signatures at least this close (cosine) show the same fault.
SAME_FAULT = 0.7
# About the number of labels between two retrainings.
BATCH = 50
# A batch is drawn from this many of the smallest margins, so variety never buys a confident image.
CANDIDATES = 3 * BATCH
# The model is retrained long before anyone labels further than this.
VARIED_HEAD = 20 * BATCH


def order(margin: NDArray[np.floating], signature: NDArray[np.floating], *, seed: int) -> NDArray[np.intp]:
    """A permutation of all n renderings, from margins (n,) and unit-length signatures (n, d).

    Within a batch, a rendering waits while another candidate has fewer lookalikes in that batch.
    The seed breaks ties between equal margins.
    """
    shuffled = np.random.default_rng(seed).permutation(len(margin))
    ranked = shuffled[np.argsort(margin[shuffled], kind="stable")]
    for start in range(0, min(len(ranked), VARIED_HEAD), BATCH):
        candidates = ranked[start : start + CANDIDATES]
        candidates[:] = candidates[_batch_first(signature[candidates].astype(np.float32))]
    return ranked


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
