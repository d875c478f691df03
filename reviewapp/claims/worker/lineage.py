"""What a new version may take over from the active one."""

from collections.abc import Iterable

from reviewapp.base.arrays import among
from reviewapp.projects.models import Item
from reviewapp.review.models import Action, Decision, Prediction
from reviewapp.training import versions
from reviewapp.training.engine import TrainingSet
from reviewapp.training.models import ModelVersion

OUT_OF_FOLD = "out_of_fold"


def standing_labels(version: ModelVersion, data: TrainingSet) -> set[int] | None:
    """The decisions that the version learned from, or None if it must not be built on.

    Weights cannot forget, so whatever was erased, undone or withdrawn since rules the version out.
    A label that has been corrected does not: the correction is learned like any new label.
    """
    learned = versions.decision_ids(version)
    if learned is None or version.undone_imports or version.settings != data.settings:
        return None
    current = set(data.decision_ids)
    labelled = {(item.pk, item.revision) for item in data.items if item.decision_id in current}
    replaced = learned - current
    photos = list(Decision.objects.filter(among(replaced)).values_list("item", "revision"))
    if len(photos) < len(replaced) or not labelled.issuperset(photos):
        return None
    later = Decision.objects.filter(among((item for item, _ in photos), "item"))
    return None if later.filter(among(replaced, "replaces"), action=Action.UNDO).exists() else learned


def out_of_fold_predictions(version: ModelVersion, items: Iterable[Item]) -> dict[int, Prediction]:
    """By item id, those that the version stored when it was trained, and that still hold."""
    revisions = {item.pk: item.revision for item in items}
    stored = Prediction.objects.filter(
        among(revisions, "item"), version=version, details__has_key=OUT_OF_FOLD
    )
    return {each.item_id: each for each in stored if each.revision == revisions[each.item_id]}
