"""Labels of images that a newer render has replaced. They still serve for training and evaluation."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import Case, F, OuterRef, Subquery, When

from reviewapp.base.arrays import among
from reviewapp.images.models import Image
from reviewapp.projects import heldout
from reviewapp.projects.models import Item, Revision, Scope, Split
from reviewapp.renderings.labels import CLASSES
from reviewapp.review.models import Action, Decision, Source


@dataclass(frozen=True)
class Label:
    item_id: int
    revision: int
    path: str
    sha256: str
    label: str
    decision_id: int
    imported: bool
    # The old image's split, which may differ from that of the image that replaced it.
    split: Split


def labels(scope: Scope) -> list[Label]:
    """The ok and defective ones, newest first. If an image was at a path twice, its last label counts."""
    said = Decision.objects.filter(project=scope.project_id, item__scope=scope).exclude(action=Action.SKIP)
    last = said.filter(revision__lt=F("item__revision")).order_by("item", "-revision", "-pk")
    image = Revision.objects.filter(item=OuterRef("item"), number=OuterRef("revision")).values("image")
    rows = list(
        last.distinct("item", "revision").values(
            "item",
            "revision",
            "label",
            "source",
            path=F("item__path"),
            image=Subquery(image),
            # An undo stands for the decision that it brought back.
            decision=Case(When(action=Action.UNDO, then="replaces__replaces"), default="pk"),
            held_out=F("item__group__held_out"),
            newest_image=F("item__image"),
            newest_label=F("item__label"),
        )
    )
    usable = Image.objects.filter(among({row["image"] for row in rows}), set_aside=False)
    images = {image.pk: image for image in usable.only("sha256", "held_out")}
    seen = {(row["item"], row["newest_image"]) for row in rows if row["newest_label"]}
    found = []
    for row in rows:
        if not row["label"] or (row["item"], row["image"]) in seen:
            continue
        seen.add((row["item"], row["image"]))
        if row["label"] in CLASSES and (own := images.get(row["image"])):
            found.append(
                Label(
                    item_id=row["item"],
                    revision=row["revision"],
                    path=row["path"],
                    sha256=own.sha256,
                    label=row["label"],
                    decision_id=row["decision"],
                    imported=row["source"] == Source.IMPORTED,
                    split=heldout.split(group_held_out=row["held_out"], image_held_out=own.held_out),
                )
            )
    return sorted(found, key=lambda label: -label.decision_id)


def adding_to(training_items: Sequence[Item], earlier: Sequence[Label]) -> list[Label]:
    """The `earlier` labels to train on beside these items: for each path, the newest of a class it lacks.

    Two renders with the same label are near duplicates. In cross-validation each would predict the other, and
    the learner would overrate itself.
    """
    taken = {(item.pk, item.label) for item in training_items}
    # An image that was replaced after the items were read is among them already.
    read = {(item.pk, item.revision) for item in training_items}
    chosen = []
    for old in earlier:
        is_news = (old.item_id, old.label) not in taken and (old.item_id, old.revision) not in read
        if old.split == Split.TRAINING and is_news:
            taken.add((old.item_id, old.label))
            chosen.append(old)
    return chosen


def images(item_ids: Collection[int]) -> dict[int, list[str]]:
    """The hashes of every revision of these items, by item id, newest first."""
    revisions = Revision.objects.filter(among(item_ids, "item")).order_by("-number")
    found = defaultdict(list)
    for item_id, sha256 in revisions.values_list("item", "image__sha256"):
        found[item_id].append(sha256)
    return found
