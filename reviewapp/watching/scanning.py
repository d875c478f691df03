"""The job that scans a watched folder and imports its new files, a batch at a time."""

import posixpath
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from reviewapp.base.batching import batched
from reviewapp.base.refusals import Refused
from reviewapp.images.decoding import BadImage
from reviewapp.imports import importer, recording, sources, uploads
from reviewapp.imports.plan import ImportOptions, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import OPEN
from reviewapp.watching import locations, schedule, seen_files
from reviewapp.watching.models import Watch
from reviewapp.watching.seen_files import Sighting

BATCH, LARGEST_BATCH = 1000, 5000
# A file counts as whole once nothing has written to it for this long.
QUIET_SECONDS = 10
# It also waits for the files beside it, such as the rest of its group, but no longer than this.
PATIENCE_SECONDS = 120
PROBLEMS_LISTED = 100


def run(attempt: Attempt) -> dict[str, Any]:
    watch = attempt.job.project.watches.filter(pk=attempt.job.subject).first()
    if watch is None:
        return {"lines": ["The folder is no longer watched."]}
    # Finished scan jobs can go, because the watch's row holds their results.
    schedule.scans(watch).exclude(state__in=OPEN).delete()
    scan = Scan(watch, attempt)
    try:
        for batch in _batches(scan.changed_files()):
            scan.import_batch(_settled(batch))
    except (sources.BadSource, Refused) as error:
        # Every member sees a job's error, and only admins need to know the server's paths.
        Watch.objects.filter(pk=watch.pk).update(trouble=str(error))
        raise Refused("A watched folder could not be read. Its page in Settings says why.") from error
    scan.finish()
    return {"lines": [scan.report.summary]}


class Scan:
    def __init__(self, watch: Watch, attempt: Attempt) -> None:
        self.watch, self.attempt, self.report = watch, attempt, Report()
        self._row = Watch.objects.filter(pk=watch.pk)
        self._others = set(watch.project.watches.exclude(pk=watch.pk).values_list("pk", flat=True))
        self._files = self._waiting = 0

    def changed_files(self) -> Iterator[Sighting]:
        for entries in batched(locations.files(self.watch.source), BATCH):
            self._files += len(entries)
            self._progress()
            sightings, left_out = seen_files.recall(self.watch, entries)
            for path, reason in left_out:
                self.report.refuse(sources.printable(path), reason)
            self._waiting += len(sightings)
            yield from sightings

    def import_batch(self, sightings: Sequence[Sighting]) -> None:
        self._waiting -= len(sightings)
        wanted: dict[str, Sighting] = {}
        for file in sightings:
            self._progress()
            try:
                path = sources.clean_path(file.entry.path)
                if self._has_new_content(file) and wanted.setdefault(path, file) is not file:
                    file.reason = "another file has the same path"
            except BadImage as error:
                file.reason = str(error)
        report = self._import(wanted) if wanted else Report()
        for path, reason in report.problems:
            wanted[path].reason = reason
        for file in sightings:
            if file.reason:
                self.report.refuse(sources.printable(file.entry.path), file.reason)
        self.report.added += report.added
        self.report.replaced += report.replaced
        with self.attempt.commit():
            if report.added or report.replaced:
                self._row.update(
                    brought_at=timezone.now(), added=self.report.added, replaced=self.report.replaced
                )
            seen_files.remember(self.watch, sightings)

    def finish(self) -> None:
        with self.attempt.commit():
            recording.close_scan(self.attempt.job, self.report.problems)
            self._row.update(
                trouble="",
                looked_at=timezone.now(),
                files=self._files,
                waiting=self._waiting,
                left_out=self.report.refused,
                problems=self.report.problems[:PROBLEMS_LISTED],
            )
            if self._waiting and self.attempt.job.requested_by_id:
                # Someone has just copied files there, and should not have to ask again.
                self._row.update(due_at=timezone.now() + timedelta(seconds=QUIET_SECONDS))

    def _has_new_content(self, file: Sighting) -> bool:
        if file.earlier and file.earlier.watch_id in self._others:
            file.lasting = False
            raise BadImage("another watched folder has a file at this path: watch the folder above both")
        if file.earlier or not file.entry.stamp:
            # Touching or copying a file changes its stamp, and must not undo an erasure.
            self._read(file)
        return file.earlier is None or file.content != file.earlier.content

    def _read(self, file: Sighting) -> bytes:
        file.lasting = bool(file.entry.stamp)
        try:
            data = file.entry.read()
        except sources.Unreadable:
            file.lasting = False
            raise
        file.content = seen_files.salted_hash(self.watch.project, data)
        return data

    def _import(self, wanted: dict[str, Sighting]) -> Report:
        # Without stamps, so that each file is read and its content remembered.
        entries = [
            SourceFile(path, f.entry.size, "", partial(self._read, f)) for path, f in sorted(wanted.items())
        ]
        entries = uploads._without_crashing_files(self.attempt, entries)
        origin = posixpath.basename(self.watch.source)
        options = ImportOptions(origin=origin, pattern=self.watch.pattern, may_label=False)
        return importer.run(
            project=self.watch.project,
            entries=entries,
            options=options,
            progress=self.attempt.progress,
            job=self.attempt.job,
            # In the same transaction, or a cancelled scan would import them again, even after an erasure.
            on_stored=lambda paths: seen_files.remember(self.watch, [wanted[path] for path in paths]),
        )

    def _progress(self) -> None:
        self.attempt.progress(f"Looking, {self._files:,} files so far", 0, 0)


def _folder(file: Sighting) -> str:
    return posixpath.dirname(file.entry.path)


def _batches(sightings: Iterable[Sighting]) -> Iterator[list[Sighting]]:
    """Cut between folders where possible, since a folder may be one group."""
    batch: list[Sighting] = []
    for file in sightings:
        if len(batch) >= LARGEST_BATCH or (
            len(batch) >= BATCH and not locations.overlap(_folder(file), _folder(batch[-1]))
        ):
            yield batch
            batch = []
        batch.append(file)
    if batch:
        yield batch


def _settled(batch: Sequence[Sighting]) -> list[Sighting]:
    now = time.time()
    busy = {_folder(file) for file in batch if now - file.entry.changed < QUIET_SECONDS}
    return [f for f in batch if _folder(f) not in busy or now - f.entry.changed > PATIENCE_SECONDS]
