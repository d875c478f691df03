"""Where jobs and uploads name an item without a foreign key."""

import re
from collections.abc import Sequence

from django.db.models import Q

from reviewapp.jobs import registry
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects.models import Item, Project

STRUCK = "(erased)"


def drop_clicks(project: Project, item_ids: Sequence[int]) -> None:
    """One that is running holds back the purge, and is soon forgotten like all its kind."""
    small = project.jobs.filter(kind__in=registry.ephemeral()).exclude(state=Job.State.RUNNING)
    small.filter(arguments__item__in=item_ids).delete()


def drop_uploads(project: Project, items: Sequence[Item]) -> list[str]:
    """Copies that wait to be imported would bring them back. Returns the stored files that are now spare."""
    waiting = project.staged_files.filter(path__in=[item.path for item in items])
    names = set(waiting.values_list("stored_as", flat=True))
    waiting.delete()
    # The files of one request share a stored file, which goes once the others are imported.
    return sorted(
        names.difference(project.staged_files.filter(stored_as__in=names).values_list("stored_as", flat=True))
    )


def strike_out(project: Project, words: Sequence[str]) -> None:
    """Take the lines that quote these names out of the reports of past jobs."""
    spellings = set(words) - {""}
    if not spellings:
        return
    quoted = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, spellings))})(?!\w)").search
    # An index of 0 is there unless the list is empty.
    talkative = Q(result__problems__0__isnull=False) | Q(result__notes__0__isnull=False) | ~Q(error="")
    finished = project.jobs.exclude(state__in=OPEN)
    for job in finished.filter(talkative | Q(quarantine__has_key="culprits")).iterator(100):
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
