"""Decides whether a new version is activated automatically."""

from collections.abc import Sequence
from typing import Any

from reviewapp.projects.models import Item
from reviewapp.review.models import Prediction
from reviewapp.training.engine import Engine
from reviewapp.training.models import ModelVersion

# Undo and erasure remove a few labels, which is fine. A larger loss holds the version back, because there are
# often too few held-out labels to show the harm.
LEAST_SHARE_OF_LABELS = 0.8


def promotion_blocker(
    engine: Engine[Any],
    version: ModelVersion,
    items: Sequence[Item],
    predictions: Sequence[Prediction],
    evaluation: Any,
) -> str:
    """Why the new version must wait for an admin to activate it, or "".

    `version.scope` is locked and current. `engine.scope` is as it was when training began.
    """
    active = version.scope.active_version
    if active is None:
        return ""
    if version.scope.pinned:
        return f"{active} is pinned."
    if active.pk != engine.scope.active_version_id:
        return f"an admin activated {active} while it was being trained, so the two were not compared."
    # The labels of an import that was undone are no loss.
    if not active.undone_imports and version.label_count < LEAST_SHARE_OF_LABELS * active.label_count:
        return f"it learned from far fewer labels than {active}, which had {active.label_count:,}."
    return engine.promotion_blocker(items, predictions, evaluation)
