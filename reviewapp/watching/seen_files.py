"""What a watch remembers of its files, so that it reads each once and brings nothing erased back."""

import hashlib
import unicodedata
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from posixpath import dirname

from django.db.models import Q

from reviewapp.imports.sources import SourceFile
from reviewapp.jobs import quarantine
from reviewapp.projects.models import Project
from reviewapp.watching.models import Refusal, Seen, Watch


@dataclass
class Sighting:
    """A new or changed file, and the outcome of trying to import it."""

    entry: SourceFile
    key: uuid.UUID
    # What was imported from its path before.
    earlier: Seen | None
    content: uuid.UUID | None = None
    # Why it is left out, and whether that holds for as long as the file stays as it is.
    reason: str = ""
    lasting: bool = True


def salted_hash(project: Project, data: bytes) -> uuid.UUID:
    """It can be compared only within the project."""
    digest = hashlib.sha256(project.salt.encode())
    digest.update(data)
    return uuid.UUID(bytes=digest.digest()[:16])


def recall(watch: Watch, entries: Sequence[SourceFile]) -> tuple[list[Sighting], list[tuple[str, str]]]:
    """The files that are new or have changed, and the path and reason of those that stay left out."""
    keyed = {salted_hash(watch.project, e.path.encode(errors="surrogateescape")): e for e in entries}
    seen = Seen.objects.filter(Q(undone=False) | Q(watch=watch), project=watch.project)
    for key, stamp in seen.filter(key__in=keyed).values_list("key", "stamp"):
        if keyed[key].stamp == stamp:
            del keyed[key]
    unchanged = [r for r in watch.refusals.filter(key__in=keyed) if keyed[r.key].stamp == r.stamp]
    changed_in = {dirname(keyed[key].path) for key in keyed.keys() - {refusal.key for refusal in unchanged}}
    # A refused file is retried when its folder has new files: their group must learn of a damaged photo,
    # and a file that accompanies a photo needs that photo.
    left_out = [
        (keyed.pop(refusal.key).path, refusal.reason)
        for refusal in unchanged
        if dirname(keyed[refusal.key].path) not in changed_in or refusal.reason == quarantine.REASON
    ]
    earlier = {row.key: row for row in seen.filter(key__in=keyed)}
    return [Sighting(entry, key, earlier.get(key)) for key, entry in keyed.items()], left_out


def mark_undone(project: Project, paths: Iterable[str]) -> None:
    """Let another watch import these items' files, such as one with a better pattern."""
    # The key is of the path as it is on disk, where macOS keeps accents apart.
    spellings = {form for path in paths for form in (path, unicodedata.normalize("NFD", path))}
    keys = [salted_hash(project, spelling.encode()) for spelling in spellings]
    Seen.objects.filter(project=project, key__in=keys).update(undone=True)


def remember(watch: Watch, sightings: Sequence[Sighting]) -> None:
    imported = [
        Seen(
            project=watch.project,
            watch=watch,
            key=file.key,
            content=file.content,
            stamp=file.entry.stamp,
            # A file that was only touched has not been imported again.
            undone=bool(file.earlier and file.earlier.undone and file.earlier.content == file.content),
        )
        for file in sightings
        if not file.reason
    ]
    Seen.objects.bulk_create(
        imported,
        update_conflicts=True,
        update_fields=["watch", "content", "stamp", "undone"],
        unique_fields=["project", "key"],
    )
    watch.refusals.filter(key__in=[file.key for file in sightings]).delete()
    Refusal.objects.bulk_create(
        Refusal(watch=watch, key=file.key, stamp=file.entry.stamp, reason=file.reason)
        for file in sightings
        if file.reason and file.lasting
    )
