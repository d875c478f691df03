"""Removes an erased item from jobs and uploads, which refer to it without a foreign key."""

import re
from collections.abc import Sequence

from django.db.models import Q

from reviewapp.jobs import registry
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects.models import Item, Project

STRUCK = "(erased)"


def drop_ephemeral_jobs(project: Project, item_ids: Sequence[int]) -> None:
    """Delete these items' ephemeral jobs. A running one delays the purge, and is deleted soon after."""
    small = project.jobs.filter(kind__in=registry.ephemeral()).exclude(state=Job.State.RUNNING)
    small.filter(arguments__item__in=item_ids).delete()


def drop_uploads(project: Project, items: Sequence[Item]) -> list[str]:
    """Drop pending uploads that would bring these items back. Returns the stored files left unused."""
    waiting = project.staged_files.filter(path__in=[item.path for item in items])
    names = set(waiting.values_list("stored_as", flat=True))
    waiting.delete()
    # The files of one request share a stored file, which goes once the others are imported.
    still_used = project.staged_files.filter(stored_as__in=names).values_list("stored_as", flat=True)
    return sorted(names.difference(still_used))


def strike_out(project: Project, words: Sequence[str]) -> None:
    """Take the lines that quote these names out of the reports of past jobs."""
    spellings = set(words) - {""}
    if not spellings:
        return
    quoted = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, spellings))})(?!\w)").search
    # A JSON list has an index 0 unless it is empty.
    has_report = Q(result__problems__0__isnull=False) | Q(result__notes__0__isnull=False) | ~Q(error="")
    finished = project.jobs.exclude(state__in=OPEN)
    for job in finished.filter(has_report | Q(quarantine__has_key="culprits")).iterator(100):
        result = dict(job.result)
        if job.quarantine and "lines" in result:
            # They name the photos that were set aside.
            result["lines"] = [STRUCK if quoted(line) else line for line in result["lines"]]
        if "problems" in result:
            struck = {"file": STRUCK, "reason": STRUCK}
            result["problems"] = [struck if any(map(quoted, p.values())) else p for p in result["problems"]]
        if "notes" in result:
            parts = (note.partition(": ") for note in result["notes"])
            result["notes"] = [
                kind + colon + (STRUCK if quoted(cases) else cases) for kind, colon, cases in parts
            ]
        error = STRUCK if quoted(job.error) else job.error
        if (result, error) != (job.result, job.error):
            Job.objects.filter(pk=job.pk).update(result=result, error=error, quarantine={})
