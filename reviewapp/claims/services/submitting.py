"""Photos that are sent for one claim, through the API or the Claims page."""

import hashlib
import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath

from django.core.files.uploadedfile import UploadedFile

from ml.progress import silent
from reviewapp.base import locks
from reviewapp.base.refusals import Refused, TooLarge
from reviewapp.claims.models import Claim
from reviewapp.claims.services.claim_state import MAX_PHOTOS
from reviewapp.images import decoding
from reviewapp.imports import importer, sources
from reviewapp.imports.plan import ImportOptions, Report
from reviewapp.projects.models import Project


def submit(*, project: Project, reference: str, files: Sequence[UploadedFile]) -> tuple[Claim, Report]:
    """Open a claim, or add photos to it. Sending a photo again changes nothing."""
    if len(files) > MAX_PHOTOS:
        raise TooLarge(f"Send at most {MAX_PHOTOS} photos at once.")
    # References such as 2027/118 are common, and a path can't hold a slash.
    folder = reference.replace("/", "_").replace("\\", "_").lstrip(".") or "claim"
    # Two photos of one name that arrive at once must not both find that name free.
    with locks.held(f"claim {project.pk} {folder}"):
        entries = sources.listing(
            sources.SourceFile(path, file.size or 0, "", partial(_read, file))
            for path, file in _by_path(project, reference, folder, files).items()
        )
        report = importer.run(
            project=project, entries=entries, options=ImportOptions(group=reference), progress=silent
        )
    named = project.claims.filter(group__project=project, group__name=reference)
    claim = named.select_related("group").first()
    if claim is None or not report.scopes:
        raise Refused(
            "No photo could be read. " + " ".join(f"{path}: {why}." for path, why in report.problems)
        )
    return claim, report


def _by_path(
    project: Project, reference: str, folder: str, files: Sequence[UploadedFile]
) -> dict[str, UploadedFile]:
    taken = project.items.filter(path__startswith=f"{folder}/")
    held = {path: rest for path, *rest in taken.values_list("path", "image__sha256", "group__name")}
    named = [(PurePosixPath(unicodedata.normalize("NFC", file.name or "photo")), file) for file in files]
    outputs = [(name, file) for name, file in named if name.suffix.lower() == ".npz"]
    found, photo_paths = {}, dict[str, set[str]]()
    for name, file in named:
        if (name, file) in outputs:
            continue
        digest = hashlib.sha256()
        for chunk in file.chunks():
            digest.update(chunk)
        path, mine = f"{folder}/{name.name}", [digest.hexdigest(), reference]
        if held.setdefault(path, mine) != mine:
            # Phones give many photos one name, and a new one must not replace the last.
            mark = hashlib.sha256("".join(mine).encode()).hexdigest()[:8]
            path = f"{folder}/{name.stem}-{mark}{name.suffix}"
        found[path] = file
        for spelling in {name.name, name.stem}:
            photo_paths.setdefault(spelling, set()).add(path)
    for name, file in outputs:
        # Probabilities follow their photo to its new name, or they would be taken for the older photo's.
        path, *others = photo_paths.get(name.stem, [f"{folder}/{name.stem}"])
        if others:
            raise Refused(f"{name} fits several photos. Give each photo a name of its own.")
        found[f"{path}.npz"] = file
    return found


def _read(file: UploadedFile) -> bytes:
    decoding.check_size(file.size or 0)
    file.seek(0)
    return bytes(file.read())
