"""Opening, finding and closing claims."""

import hashlib
import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet

from ml.progress import silent
from reviewapp.accounts.models import User
from reviewapp.claims import findings, routing
from reviewapp.claims.models import Claim, Closing, Outcome, Route
from reviewapp.images import decoding
from reviewapp.imports import importer, sources
from reviewapp.imports.plan import Order, Report
from reviewapp.projects import listing
from reviewapp.projects.access import May
from reviewapp.projects.models import Item, Project
from reviewapp.refusals import Conflict, NotAllowed, Refused, TooLarge

MAX_PHOTOS = 100
# Parts of the claims list, by what has become of a claim.
STATUSES: dict[str, dict[str, str]] = {
    "open": {"route": Route.PERSON, "outcome": ""},
    "automatic": {"route": Route.AUTOMATIC, "outcome": ""},
    **{outcome: {"outcome": outcome} for outcome in Outcome.values},
}


def status(claim: Claim) -> str:
    return claim.outcome or ("automatic" if claim.route == Route.AUTOMATIC else "open")


def search(project: Project, *, reference: str = "", status: str = "") -> QuerySet[Claim]:
    found = project.claims.filter(**STATUSES.get(status, {})).select_related("group").order_by("-pk")
    return found.filter(group__name__icontains=reference) if reference else found


def photos(claim: Claim) -> list[Item]:
    return list(listing.with_relations(claim.group.items.all()).order_by("path"))


def parts(claim: Claim, its_photos: Sequence[Item]) -> list[dict[str, Any]]:
    if claim.settled_parts is not None:
        return list(claim.settled_parts)
    return findings.damaged_parts(claim.project, its_photos)


def admit(project: Project, items: Sequence[Item]) -> None:
    groups = sorted({item.group_id for item in items})
    Claim.objects.bulk_create(
        [Claim(project=project, group_id=g, round=0) for g in groups], ignore_conflicts=True
    )
    routing.reopen(project, project.claims.filter(group__in=groups))


def submit(*, project: Project, reference: str, files: Sequence[UploadedFile]) -> tuple[Claim, Report]:
    """Open a claim, or add photos to it. Sending a photo again changes nothing."""
    if len(files) > MAX_PHOTOS:
        raise TooLarge(f"Send at most {MAX_PHOTOS} photos at once.")
    # References such as 2027/118 are common, and a path can't hold a slash.
    folder = reference.replace("/", "_").replace("\\", "_").lstrip(".") or "claim"
    taken = project.items.filter(path__startswith=f"{folder}/").values_list(
        "path", "image__sha256", "group__name"
    )
    held = {path: (sha256, claim) for path, sha256, claim in taken}
    entries = {}
    for file in files:
        digest = hashlib.sha256()
        for chunk in file.chunks():
            digest.update(chunk)
        name, mine = PurePosixPath(file.name or "photo"), (digest.hexdigest(), reference)
        path = f"{folder}/{unicodedata.normalize('NFC', name.name)}"
        if held.setdefault(path, mine) != mine:
            # Phones give many photos one name, and a new one must not replace the last.
            mark = hashlib.sha256("".join(mine).encode()).hexdigest()[:8]
            path = f"{folder}/{name.stem}-{mark}{name.suffix}"
        entries[path] = sources.Entry(path, file.size or 0, "", partial(_read, file))
    order = Order(group=reference)
    report = importer.run(
        project=project, entries=sources.listing(entries.values()), order=order, progress=silent
    )
    claim = project.claims.filter(group__name=reference).select_related("group").first()
    if claim is None or not (report.added or report.unchanged or report.replaced):
        raise Refused(
            "No photo could be read. " + " ".join(f"{path}: {why}." for path, why in report.problems)
        )
    return claim, report


def _read(file: UploadedFile) -> bytes:
    decoding.check_size(file.size or 0)
    file.seek(0)
    return bytes(file.read())


@transaction.atomic
def close(
    *, project: Project, claim_id: int, reviewer: User, outcome: str, note: str, round: int | None
) -> Claim:
    """`round` is the one that the person saw, so that nobody closes a claim on photos they have not seen."""
    claim = project.claims.select_for_update(no_key=True).get(pk=claim_id)
    if round not in (None, claim.round):
        raise Conflict("New photos have arrived for this claim. Look at them before you close it.")
    last = claim.closings.filter(round=claim.round).last()
    if (
        last
        and last.reviewer != reviewer
        and last.outcome == Outcome.ACCEPTED
        and May.MANAGE not in project.allowed
    ):
        raise NotAllowed(f"{last.reviewer} has accepted this claim; only an admin can change that.")
    found = findings.damaged_parts(project, photos(claim))
    if not last or (last.reviewer, last.outcome, last.note, last.parts) != (reviewer, outcome, note, found):
        Closing.objects.create(
            claim=claim, round=claim.round, reviewer=reviewer, outcome=outcome, note=note, parts=found
        )
    # Only acceptance is final; an escalated claim's list follows the corrections that are still to come.
    claim.outcome, claim.settled_parts = outcome, found if outcome == Outcome.ACCEPTED else None
    claim.save(update_fields=["outcome", "settled_parts"])
    return claim
