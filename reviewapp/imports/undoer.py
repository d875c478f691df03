"""A workflow's part in undoing an import. The core takes back images, labels and options by itself."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from django.db.models import Q

from reviewapp.base.arrays import among
from reviewapp.imports.models import Import
from reviewapp.imports.plan import Plan
from reviewapp.projects.models import Item, Project
from reviewapp.review.models import Action, Decision

# Of decisions and opinions: all but a skip that says nothing.
WORK = ~Q(action=Action.SKIP, note="")


@dataclass(frozen=True)
class Reason:
    """Why something of an import stays. `text` follows "because", after one image or many."""

    text: str
    # If not, only the image stays.
    keeps_label: bool = True


DECIDED = Reason("of a person's decision or note")
LATER_IMPORT = Reason("of a later import")


@dataclass
class ItemChange:
    """What an import did to one item."""

    item_id: int
    scope_id: int
    group_id: int
    path: str
    # The first revision that it made, if any. 1 means that it added the item.
    revision: int | None
    decision_ids: list[int]
    kept: Reason | None = None

    @property
    def takes_image(self) -> bool:
        return self.revision is not None and self.kept is None

    @property
    def takes_label(self) -> bool:
        return bool(self.decision_ids) and not (self.kept and self.kept.keeps_label)

    @property
    def takes_item(self) -> bool:
        return self.takes_image and self.revision == 1


@dataclass(frozen=True)
class Summary:
    """What an undo takes back and what it keeps, a line each. They name no file, so they need no erasing."""

    taken: Sequence[str] = ()
    kept: Sequence[str] = ()


class Undoer:
    """Only a workflow that stores more than images, labels and options, or builds on them, needs its own."""

    # Whether a model version has learned from an image even if that had no label.
    trains_on_unlabelled = False

    def begin(self, record: Import) -> None:
        """Called once, before the import stores anything, to save `Change` rows of what it may overwrite."""

    def reading(self, record: Import, plan: Plan, paths: Collection[str]) -> AbstractContextManager[None]:
        """Entered round `Plan.batch_read` for these files, in the transaction that stores them."""
        return nullcontext()

    def replacing(self, record: Import, items: Sequence[Item]) -> None:
        """Called in the transaction that replaces these items' images, before `Workflow.admitted`."""

    def checkpoint(self, record: Import) -> None:
        """Called in the transaction that stores each batch of labels, and when the import ends."""

    def reasons(self, record: Import, changes: Sequence[ItemChange], *, lock: bool) -> dict[int, Reason]:
        """More items that must stay, by id. The changes cover whole groups, and have the core's reasons.

        With `lock`, the undo is under way: lock whatever could give a reason before it commits.
        """
        return {}

    def summary(self, record: Import, changes: Sequence[ItemChange]) -> Summary:
        """What `finish` would take back and keep, once these changes are undone. It stores nothing."""
        return Summary()

    def names(self, changes: Sequence[ItemChange]) -> Sequence[str]:
        """Names that go with these changes and that reports may quote, beyond items' and groups' own."""
        return ()

    def release(self, record: Import, changes: Sequence[ItemChange]) -> Sequence[int]:
        """Called before these changes are undone, to detach what must not be deleted with their items.

        Returns the ids of further images that may be left unused.
        """
        return ()

    def restored(self, record: Import, changes: Sequence[ItemChange]) -> None:
        """Called once these changes are undone, in the same transaction. Some of the items are gone."""
        if left := [change.item_id for change in changes if not change.takes_item]:
            record.project.workflow.decided(record.project, left)

    def finish(self, record: Import, kept: Sequence[ItemChange]) -> Summary:
        """Take back the rest, in the undo's last transaction."""
        return Summary()


def groups_decided_since(record: Import, group_ids: Iterable[int]) -> set[int]:
    """Those of these groups on any of whose items a person has worked since the import began."""
    items = Item.objects.filter(among(group_ids, "group")).values("pk")
    decisions = Decision.objects.filter(WORK, among(items, "item"), created_at__gte=record.created_at)
    return set(decisions.exclude(reviewer=None).values_list("item__group", flat=True))


def undoer_of(project: Project) -> Undoer:
    return project.workflow.undoer or Undoer()
