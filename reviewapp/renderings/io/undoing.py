"""What undoing an import of renderings has to keep for faults, and to repair in the held-out labels."""

from collections.abc import Sequence

from django.db.models import F

from reviewapp.base import rows
from reviewapp.base.arrays import among
from reviewapp.imports.models import Import
from reviewapp.imports.undoer import ItemChange, Reason, Undoer
from reviewapp.renderings.models import Finding, HeldOutLabel

IN_A_FAULT = Reason("of a confirmed fault")


class RenderingsUndoer(Undoer):
    # The learners compare each rendering with all the others of its view.
    trains_on_unlabelled = True

    def reasons(self, record: Import, changes: Sequence[ItemChange], *, lock: bool) -> dict[int, Reason]:
        # Confirming a fault on a rendering that is labelled defective already makes no decision.
        theirs = Finding.objects.filter(among((change.item_id for change in changes), "item"))
        return dict.fromkeys(
            theirs.filter(revision=F("item__revision")).values_list("item", flat=True), IN_A_FAULT
        )

    def restored(self, record: Import, changes: Sequence[ItemChange]) -> None:
        left = [change.item_id for change in changes if not change.takes_item]
        HeldOutLabel.objects.filter(among(left, "item")).delete()
        # The trigger sees only new decisions, so its function goes through those that are left.
        rows.execute(
            """SELECT note_held_out_label(item_id, revision, action, label, source)
               FROM (SELECT * FROM review_decision WHERE item_id = ANY(%s::bigint[]) ORDER BY id) AS rest""",
            [left],
        )
        super().restored(record, changes)
