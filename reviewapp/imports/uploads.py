"""Files sent by a browser or a client wait in storage, so that a worker can import them as one job."""

import uuid
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from io import BufferedReader
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ml import memory_budget
from reviewapp.accounts.models import User
from reviewapp.base import outages, storage
from reviewapp.base.refusals import Conflict, NotAllowed, Refused, TooLarge
from reviewapp.images import decoding
from reviewapp.imports import importer, sources, tables
from reviewapp.imports.models import StagedFile
from reviewapp.imports.plan import Attachment, ClassChoice, ImportOptions
from reviewapp.imports.sources import SourceFile
from reviewapp.imports.spooling import Spooled, Stretch
from reviewapp.jobs import job_queue, quarantine
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.projects.access import require
from reviewapp.projects.models import Permission, Project

ABANDONED_AFTER = timedelta(days=1)
CRASHED_KEPT = timedelta(days=30)
# In a bucket, each read of a zip is a request.
READ_AHEAD = 2**18


def stage(
    *, project: Project, user: User, upload: uuid.UUID, sent: Sequence[tuple[str, str, Spooled]]
) -> None:
    """Add one request's (part, path, file) to an upload. A path sent again replaces the earlier copy."""
    if not sent:
        return
    _require_role(project, [part for part, _, _ in sent])
    for part, _, file in sent:
        if part != StagedFile.Part.FILES and (file.size or 0) > tables.MAX_BYTES:
            raise TooLarge(f"A {part} file can have at most {tables.MAX_BYTES // 10**6} MB.")
    if _jobs(project, upload).exists():
        raise Conflict("This upload is being imported already. Send more files under a new id.")
    (spool,) = {file.spool for _, _, file in sent}
    with lifecycle.import_lock(project):
        stored_as = default_storage.save(f"{project.folder}/uploads/{uuid.uuid4().hex}", spool)
        shared = {"project_id": project.pk, "user_id": user.pk, "upload": upload, "stored_as": stored_as}
        StagedFile.objects.bulk_create(
            [
                StagedFile(**shared, part=part, path=path, offset=f.offset, size=f.size or 0)
                for part, path, f in sent
            ]
        )


def _require_role(project: Project, parts: Iterable[str]) -> None:
    if StagedFile.Part.LABELS in parts:
        require(project, Permission.REVIEW)


def _jobs(project: Project, upload: uuid.UUID | str) -> QuerySet[Job]:
    """An upload's previews, and then its import."""
    return project.jobs.filter(kind=Job.Kind.IMPORT, subject=str(upload)).order_by("pk")


def started(project: Project, user: User, upload: uuid.UUID) -> Job | None:
    return _jobs(project, upload).filter(requested_by=user).first()


def start(*, project: Project, user: User, upload: uuid.UUID | str, arguments: dict[str, Any]) -> Job:
    """`arguments` are fields of `ImportOptions`, as JSON."""
    staged = project.staged_files.filter(user=user, upload=upload)
    if not staged.exists():
        raise Refused("Send at least one image, zip, labels file or options file.")
    # The sender's role may have changed since the files came.
    _require_role(project, staged.values_list("part", flat=True).distinct())
    return job_queue.request(
        project=project,
        kind=Job.Kind.IMPORT,
        subject=str(upload),
        arguments=arguments | {"may_label": Permission.REVIEW in project.allowed},
        user=user,
        join_running=True,
        # It may replace or label images that an earlier upload is still bringing.
        behind=Job.Kind.IMPORT,
    )


def can_follow(job: Job) -> bool:
    """Whether it is a preview, or an import that was refused, whose files still wait for other choices."""
    over = job.state == Job.State.FAILED or (job.state == Job.State.DONE and job.arguments.get("dry_run"))
    return bool(over and job.finished_at and job.finished_at > timezone.now() - ABANDONED_AFTER)


def successor(project: Project, job: Job) -> Job | None:
    return _jobs(project, job.subject).filter(pk__gt=job.pk, requested_by=job.requested_by_id).last()


@transaction.atomic
def follow(*, project: Project, user: User, earlier: Job, changes: dict[str, Any]) -> Job:
    """Preview or import an earlier job's files, with these changes to its arguments."""
    if earlier.requested_by_id != user.pk:
        raise NotAllowed("Only the person who sent these files can import them.")
    arguments = earlier.arguments | changes
    lifecycle.lock(project)
    if later := successor(project, earlier):
        if later.arguments | {"may_label": None} == arguments | {"may_label": None}:
            return later  # A repeated request.
        raise Conflict("These files have been previewed again or imported since. Load the page again.")
    if not can_follow(earlier) or not project.staged_files.filter(user=user, upload=earlier.subject).exists():
        raise Conflict("These files are not waiting to be imported. Send them again.")
    return start(project=project, user=user, upload=earlier.subject, arguments=arguments)


def run(attempt: Attempt) -> dict[str, Any]:
    job = attempt.job
    staged = job.project.staged_files.filter(user_id=job.requested_by_id or 0, upload=job.subject)
    newest = {(file.part, file.path): file for file in staged.order_by("pk")}
    given: dict[str, Any] = job.arguments | {
        file.part: Attachment(file.path, _read(file))
        for file in newest.values()
        if file.part != StagedFile.Part.FILES
    }
    given["classes"] = {name: ClassChoice(**choice) for name, choice in given.get("classes", {}).items()}
    files = [file for file in newest.values() if file.part == StagedFile.Part.FILES]
    if len(files) == 1 and _is_zip(files[0]):
        given["origin"] = PurePosixPath(files[0].path).stem[:200]
    options = ImportOptions(**given, packed=bool(given.get("origin")))
    with lifecycle.refused_if_deleted(job.project), ExitStack() as archives:
        found = [_entries(file, archives, options.encoding) for file in files]
        report = importer.run(
            project=job.project,
            entries=_without_crashing_files(attempt, sources.listing(chain.from_iterable(found))),
            options=options,
            progress=attempt.progress,
            by=job.requested_by,
            job=job,
        )
    return report.as_json()


def _is_zip(file: StagedFile) -> bool:
    return file.path.lower().endswith(".zip")


def _read(file: StagedFile) -> bytes:
    return storage.read_part(file.stored_as, file.offset, file.size)


def _read_image(file: StagedFile) -> bytes:
    decoding.check_size(file.size)
    return _read(file)


def _entries(file: StagedFile, archives: ExitStack, encoding: str) -> list[SourceFile]:
    if sources.is_clutter(file.path):
        return []
    if not _is_zip(file):
        return [SourceFile(file.path, file.size, "", partial(_read_image, file))]
    try:
        archive = BufferedReader(Stretch(file.stored_as, file.offset, file.size), READ_AHEAD)
        return archives.enter_context(sources.open_zip(archive, encoding))
    except sources.UnknownEncoding as error:
        # The sender can answer that without sending anything again.
        raise Refused(f"{file.path}: {error}") from error
    except sources.BadSource as error:
        if outages.behind(error):
            raise
        return [sources.refused(file.path, str(error))]


def can_restart(job: Job) -> bool:
    """Whether it failed through no fault of what was sent, which is then kept."""
    if job.state != Job.State.FAILED or not job.crash_count or not job.finished_at:
        return False
    return job.finished_at > timezone.now() - CRASHED_KEPT


def discard_spent() -> None:
    """Remove uploads whose job is over for good, and those that were never started."""
    imports = Job.objects.filter(kind=Job.Kind.IMPORT)
    # Clients choose the ids, and may use the same one in several projects.
    for project, upload in StagedFile.objects.values_list("project", "upload").distinct():
        files = StagedFile.objects.filter(project=project, upload=upload)
        # Read once: a job that was made between two looks would seem to be over.
        its_jobs = list(imports.filter(project=project, subject=str(upload)).order_by("pk"))
        if any(job.is_open or can_restart(job) for job in its_jobs) or any(map(can_follow, its_jobs[-1:])):
            continue
        # What a preview shows of the files goes with them.
        for job in (job for job in its_jobs if job.result.get("dry_run")):
            imports.filter(pk=job.pk).update(
                result=job.result | {"samples": [], "examples": [], "details": {}}
            )
        if its_jobs or not files.filter(created_at__gt=timezone.now() - ABANDONED_AFTER).exists():
            _discard(files)


def _discard(files: QuerySet[StagedFile]) -> None:
    with storage.deleting() as allowed:
        if allowed:
            for name in files.values_list("stored_as", flat=True).distinct():
                default_storage.delete(name)
            files.delete()


def _without_crashing_files(attempt: Attempt, entries: Sequence[SourceFile]) -> list[SourceFile]:
    culprits = quarantine.culprits(attempt, {entry.path: partial(_check, entry) for entry in entries})
    return [sources.refused(e.path, quarantine.REASON) if e.path in culprits else e for e in entries]


@memory_budget.limited
def _check(entry: SourceFile) -> None:
    decoding.inspect(entry.read_counted())
