"""What is erased with a vehicle or a verification, and when retention erases one."""

from collections.abc import Sequence
from datetime import datetime

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from ml.vehicles.reasons import REVIEW
from reviewapp.base.batching import batched
from reviewapp.erasure.subjects import Erasable, Traces, Wording, untouched
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Item, Project, Revision
from reviewapp.vehicles.models import CaptureLink, Registration, Vehicle, Verification
from reviewapp.vehicles.services import registry

# The folder in storage that holds the inspections.
INSPECTIONS_FOLDER = "inspections"
# Still being checked, or flagged.
_UNDECIDED = Q(verdict__in=["", REVIEW])


def _release(project: Project, item_ids: Sequence[int], *more: str) -> Traces:
    registry.release(item_ids)
    checks = project.jobs.filter(kind="verify", subject__in=[str(pk) for pk in item_ids])
    # A running job delays the purge, and is deleted soon after it ends, like every verify job.
    checks.exclude(state=Job.State.RUNNING).delete()
    found = list(Verification.objects.filter(pk__in=item_ids).values_list("declared", "reference"))
    return Traces(
        words=[*more, *(plate for plate, _ in found)], images=[image for _, image in found if image]
    )


class ErasableVehicle(Erasable):
    wording = Wording(
        noun="vehicle",
        takes="its id, plate, drivers, verifications, verdicts, links and all that was computed from them",
        leaves="Verifications that named another vehicle, or none, stay even if they show this plate.",
        title="Vehicles, with all their photos",
        ages="A vehicle ages from its last photo or verdict, and stays while a driver's link is open.",
        waits="It waits for a person while one of its verifications does.",
    )
    name_field = "external_id"
    page, list_page = "vehicles:vehicle", "vehicles:vehicles"

    def rows(self, project: Project) -> QuerySet[Vehicle]:
        return project.vehicles.all()

    def items(self, project: Project, ids: Sequence[int]) -> QuerySet[Item]:
        names = list(project.vehicles.filter(pk__in=ids).values_list("external_id", flat=True))
        groups = list(project.groups.filter(name__in=names).values_list("pk", flat=True))
        on_file = Item.objects.filter(group__in=groups, verification=None).values_list("pk")
        return Item.objects.filter(
            pk__in=on_file.union(Verification.objects.filter(vehicle__in=ids).values("pk"))
        )

    def release(self, project: Project, ids: Sequence[int], item_ids: Sequence[int], *, aged: bool) -> Traces:
        names = project.vehicles.filter(pk__in=ids).values_list("external_id", flat=True)
        plates = Registration.objects.filter(vehicle__in=ids).values_list("plate", flat=True)
        return _release(project, item_ids, *names, *plates)

    def idle(self, project: Project, since: datetime) -> QuerySet[Vehicle]:
        mine = {"group__project": project, "group__name": OuterRef("external_id")}
        invited = CaptureLink.objects.filter(vehicle=OuterRef("pk"), expires_at__gt=timezone.now())
        sent = Verification.objects.filter(vehicle=OuterRef("pk"), created_at__gte=since)
        return project.vehicles.filter(
            # One that has never had a photo has no date to age from.
            Exists(Item.objects.filter(**mine)),
            untouched(since, **{f"item__{lookup}": value for lookup, value in mine.items()}),
            ~Exists(invited),
            ~Exists(sent),
        )

    def undecided(self) -> Q:
        return Q(Exists(Verification.objects.filter(_UNDECIDED, vehicle=OuterRef("pk"))))


class ErasableVerification(Erasable):
    wording = Wording(
        noun="verification",
        takes="any reference that it brought, its plate text and verdict, and all computed from them",
        leaves="Its vehicle stays on file, with its plate and driver.",
        title="Verifications, other than references",
        ages="A verification ages from its arrival or its last verdict, also while its vehicle is in use. "
        "A vehicle's reference and its imported photos on file stay as long as it does.",
        waits="It waits for a person while it is flagged or unchecked; a spot check does not count.",
    )
    name_field = "key"
    page, list_page = "vehicles:verification", "vehicles:verifications"

    def rows(self, project: Project) -> QuerySet[Verification]:
        return project.verifications.all()

    def items(self, project: Project, ids: Sequence[int]) -> QuerySet[Item]:
        return Item.objects.filter(pk__in=ids)

    def release(self, project: Project, ids: Sequence[int], item_ids: Sequence[int], *, aged: bool) -> Traces:
        # Erasing by age keeps an old reference for the newer verifications whose evidence it is.
        if not aged:
            _take_from_later_ones(Verification.objects.filter(pk__in=item_ids))
        return _release(project, item_ids)

    def idle(self, project: Project, since: datetime) -> QuerySet[Verification]:
        return project.verifications.filter(
            untouched(since, item=OuterRef("pk")),
            ~Exists(Vehicle.objects.filter(reference=OuterRef("pk"))),
            created_at__lt=since,
        )

    def undecided(self) -> Q:
        return _UNDECIDED


def _take_from_later_ones(going: QuerySet[Verification]) -> None:
    """Remove an erased reference's photo and plate from later verifications. Their verdicts stay."""
    images = Revision.objects.filter(item__in=going.values("pk")).values("image")
    later = Verification.objects.filter(vehicle__in=going.values("vehicle"), reference__in=images)
    changed = list(later.order_by("pk").select_for_update(no_key=True).only("checks", "history"))
    for verification in changed:
        verification.reference = None
        # Without a record they are not evaluated again, so the missing reference counts against no model.
        verification.history.pop("record", None)
        if plate := verification.checks.get("plate"):
            plate["evidence"]["reference"] = ""
    Verification.objects.bulk_update(changed, ["reference", "checks", "history"], batch_size=500)


_DRIVER = """
    NOT EXISTS (SELECT FROM vehicles_verification WHERE project_id = %(project)s AND driver = said.value)
    AND NOT EXISTS (SELECT FROM vehicles_vehicle WHERE project_id = %(project)s AND driver = said.value)"""

# For each list in a history, when one of its values names something that is gone.
_GONE = {
    "copy_of": "NOT EXISTS (SELECT FROM images_image WHERE id = said.value::bigint)",
    "look_alikes": "NOT EXISTS (SELECT FROM projects_item WHERE id = said.value::bigint)",
    "photo_drivers": _DRIVER,
    "plate_drivers": _DRIVER,
}

_STALE = """
    SELECT DISTINCT v.item_id FROM vehicles_verification v, jsonb_array_elements_text(v.history->'{key}') said
    WHERE v.project_id = %(project)s AND v.history->'{key}' <> '[]' AND {gone} ORDER BY 1"""

_REMOVE_STALE = """
    UPDATE vehicles_verification v SET history = jsonb_set(history, '{{{key}}}', (
        SELECT coalesce(jsonb_agg(v.history->'{key}'->(place::int - 1) ORDER BY place), '[]')
        FROM jsonb_array_elements_text(v.history->'{key}') WITH ORDINALITY said (value, place)
        WHERE NOT ({gone})
    )) WHERE item_id = ANY(%(ids)s)"""

# Batches are small because a decision on any verification in one waits for the whole batch.
BATCH = 500


def scrub_histories(project: Project) -> None:
    """Remove erased photos and drivers from the histories of other verifications.

    It looks for entries that name something which no longer exists, so no list of erased names has to be
    kept. It is SQL because the ORM cannot filter the elements of a JSON array.
    """
    with connection.cursor() as cursor:
        for key, gone in _GONE.items():
            cursor.execute(_STALE.format(key=key, gone=gone), {"project": project.pk})
            ids = [pk for (pk,) in cursor.fetchall()]
            for batch in batched(ids, BATCH):
                cursor.execute(
                    _REMOVE_STALE.format(key=key, gone=gone), {"project": project.pk, "ids": batch}
                )
