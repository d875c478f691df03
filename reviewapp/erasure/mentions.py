"""Removes an erased item from jobs, imports' reports and uploads, which refer to it without a foreign key."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q

from reviewapp.jobs import registry
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects.models import Item, Project

STRUCK = "(erased)"
# What only a dry run's report has. They show images, plates and drivers, and go with any erasure.
_PREVIEWS: dict[str, Any] = {"samples": [], "examples": [], "details": {}}

Quoted = Callable[[str], bool]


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
    """Take the lines that quote these names out of the reports of past jobs and imports."""
    spellings = set(words) - {""}
    if not spellings:
        return
    quoted = _quoting(spellings)
    _strike_jobs(project, quoted)
    _strike_imports(project, quoted)


def _quoting(words: set[str]) -> Quoted:
    """Whether a line has one of these as a whole word. One pattern of them all would try each in turn."""
    lengths = set(map(len, words))

    def quoted(line: str) -> bool:
        ends = {end.start() for end in re.finditer(r"(?!\w)", line)}
        starts = (start.start() for start in re.finditer(r"(?<!\w)", line))
        return any(at + n in ends and line[at : at + n] in words for at in starts for n in lengths)

    return quoted


def _strike_jobs(project: Project, quoted: Quoted) -> None:
    finished = project.jobs.exclude(state__in=OPEN)
    has_text = _names_files("result") | ~Q(error="") | Q(quarantine__has_key="culprits")
    for job in finished.filter(has_text).iterator(100):
        result = _struck(job.result, quoted)
        if job.quarantine and "lines" in result:
            # They name the photos that were set aside.
            result["lines"] = _unless(quoted, result["lines"])
        error = STRUCK if quoted(job.error) else job.error
        if (result, error) != (job.result, job.error):
            Job.objects.filter(pk=job.pk).update(result=result, error=error, quarantine={})
    # A zip or a dropped folder may be named after the claim or the vehicle that it holds.
    for pk, arguments in finished.filter(arguments__origin__gt="").values_list("pk", "arguments"):
        if quoted(arguments["origin"]):
            Job.objects.filter(pk=pk).update(arguments=arguments | {"origin": STRUCK})


def _strike_imports(project: Project, quoted: Quoted) -> None:
    reports = project.imports.filter(_names_files("report")).values_list("pk", "report")
    for pk, report in reports.iterator(100):
        if (struck := _struck(report, quoted)) != report:
            project.imports.filter(pk=pk).update(report=struck)
    for pk, sources in project.imports.values_list("pk", "sources").iterator():
        if (names := _unless(quoted, sources)) != sources:
            project.imports.filter(pk=pk).update(sources=names)


def _names_files(field: str) -> Q:
    # A JSON list has an index 0 unless it is empty.
    lists = (Q((f"{field}__{key}__0__isnull", False)) for key in ("problems", "notes", *_PREVIEWS))
    return reduce(or_, lists) | Q((f"{field}__formats__gt", {})) | Q((f"{field}__columns__gt", {}))


def _unless(quoted: Quoted, lines: Sequence[str]) -> list[str]:
    return [STRUCK if quoted(line) else line for line in lines]


def _struck(report: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    result = report | {key: empty for key, empty in _PREVIEWS.items() if key in report}
    if "problems" in result:
        struck = {"file": STRUCK, "reason": STRUCK}
        result["problems"] = [struck if any(map(quoted, p.values())) else p for p in result["problems"]]
    if "notes" in result:
        parts = (note.partition(": ") for note in result["notes"])
        result["notes"] = ["".join(_unless(quoted, note)) for note in parts]
    if "formats" in result:
        result["formats"] = {name: _unless(quoted, paths) for name, paths in result["formats"].items()}
    if "columns" in result:
        result["columns"] = {name: found for name, found in result["columns"].items() if not quoted(name)}
    return result
