"""Keeps the record of an import, from which it can be listed and undone."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from reviewapp.accounts.models import User
from reviewapp.base import locks
from reviewapp.imports.models import Import
from reviewapp.imports.plan import ImportOptions, Plan, Report
from reviewapp.imports.sources import SourceFile, printable
from reviewapp.imports.undoer import undoer_of
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Project, Revision
from reviewapp.review.models import Decision

# The kind of `Change` that holds a group's options.
DETAILS = "details"
SOURCES_NAMED = 5


def no_import_running(project: Project) -> AbstractContextManager[bool]:
    """Whether no recorded import is running. If so, none starts until the block ends."""
    return locks.held(f"importing {project.pk}", wait=False)


@contextmanager
def recorded(
    project: Project, plan: Plan, report: Report, *, sources: list[str], by: User | None, job: Job | None
) -> Iterator[None]:
    """Sets `plan.record`. A job that runs again goes on with the record that it has begun."""
    undoer = undoer_of(project)
    with locks.held(f"importing {project.pk}", shared=True):
        record = job.imports.filter(undo_job=None).last() if job else None
        resumed = record is not None
        if record is None:
            record = project.imports.create(by=by, job=job, via=_via(job), sources=sources)
            undoer.begin(record)
        plan.record = record
        yield
        undoer.checkpoint(record)
        _save_report(record, _with_earlier_attempts(record, report) if resumed else report)


def close_scan(job: Job, problems: list[tuple[str, str]]) -> None:
    """A watched folder's scan imports in batches, under one record. It keeps none if it brought nothing."""
    for record in job.imports.filter(undo_job=None):
        report = _with_earlier_attempts(record, Report(problems=problems))
        if report.added or report.replaced or report.labelled:
            _save_report(record, report)
        else:
            record.delete()


def _save_report(record: Import, report: Report) -> None:
    Import.objects.filter(pk=record.pk).update(report=report.as_json(), summary=report.summary)


def _via(job: Job | None) -> Import.Via:
    if job is None:
        return Import.Via.COMMAND
    return Import.Via.UPLOAD if job.kind == Job.Kind.IMPORT else Import.Via.WATCH


def _with_earlier_attempts(record: Import, report: Report) -> Report:
    """The last attempt has found unchanged what the earlier ones stored."""
    revisions = Revision.objects.filter(origin=record)
    added, replaced = revisions.filter(number=1).count(), revisions.filter(number__gt=1).count()
    earlier = added + replaced - report.added - report.replaced
    return replace(
        report,
        added=added,
        replaced=replaced,
        unchanged=max(report.unchanged - earlier, 0),
        labelled=Decision.objects.filter(origin=record).count(),
        described=record.changes.filter(kind=DETAILS).count(),
    )


def sources_of(options: ImportOptions, entries: Sequence[SourceFile]) -> list[str]:
    """What the user would say that they imported."""
    tops = [options.origin] if options.origin else sorted({e.path.partition("/")[0] for e in entries})
    names = tops[:SOURCES_NAMED] + ["…"] * (len(tops) > SOURCES_NAMED)
    names += [attached.name for attached in (options.labels, options.options) if attached]
    return [printable(name)[:200] for name in names]
