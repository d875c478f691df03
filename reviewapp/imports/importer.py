"""An import from start to end. Command, page and API all come through `run`."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

from django.db import transaction

from ml import memory_budget
from ml.progress import Progress
from reviewapp.accounts.models import User
from reviewapp.base import outages
from reviewapp.base.batching import batched
from reviewapp.base.refusals import Refused
from reviewapp.images import decoding, files
from reviewapp.imports import intake, old_labels, recording
from reviewapp.imports.intake import IncomingFile
from reviewapp.imports.interface import importer_of
from reviewapp.imports.models import Change
from reviewapp.imports.plan import Attachment, ImportOptions, Place, Plan, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.imports.undoer import undoer_of
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Group, Item, Project
from reviewapp.review import decisions, schedule
from reviewapp.review.models import Decision, Source

BATCH = 500
# Content is worked out while its items are locked.
CONTENT_BATCH = 25
# Some threads spend their time waiting for the disk.
THREADS = min((os.cpu_count() or 1) + 2, 8)

# Called with the paths of each batch, in the transaction that stores them.
OnStored = Callable[[set[str]], None]


def run(
    *,
    project: Project,
    entries: Sequence[SourceFile],
    options: ImportOptions,
    progress: Progress,
    by: User | None = None,
    job: Job | None = None,
    on_stored: OnStored = lambda _: None,
) -> Report:
    """Import files, labels and options. A new project is saved only once the import has been planned."""
    with lifecycle.refused_if_deleted(project):
        report = Report(dry_run=options.dry_run)
        importer = importer_of(project.workflow)
        options, entries = importer.unwrapped(project, options, entries)
        plan = importer.plan(project, options, entries, report)
        if project.pk is None and not options.dry_run:
            lifecycle.save_draft(project)
        sources = recording.sources_of(options, entries)
        # Photos that are sent for one group are daily work, and not an import that anyone would undo.
        unrecorded = options.dry_run or options.group
        recorded = recording.recorded(project, plan, report, sources=sources, by=by, job=job)
        try:
            with nullcontext() if unrecorded else recorded:
                _bring(project, entries, options, plan, report, progress, on_stored)
        finally:
            if not options.dry_run:
                # Also after an interruption, so that what did arrive is scored.
                schedule.refresh(
                    scope for scope in project.scopes.all() if (scope.family, scope.name) in report.scopes
                )
        if report.labelled and not options.dry_run:
            schedule.retrain_if_due(project)
        return report


def _bring(
    project: Project,
    entries: Sequence[SourceFile],
    options: ImportOptions,
    plan: Plan,
    report: Report,
    progress: Progress,
    on_stored: OnStored,
) -> None:
    replacements = _bring_files(project, entries, plan, report, progress, on_stored)
    # The row may describe the image that was refused, not the older one that stands at its path.
    plan.withhold(path for path, _ in report.problems)
    if not options.repeat_labels:
        old_labels.hold_back(project, plan, replacements, report, progress)
    if options.dry_run:
        report.labelled, report.described = len(plan.labels), len(plan.group_details)
        return
    _bring_labels(project, plan, report, progress)
    _bring_details(project, plan, report)
    if plan.finish:
        plan.finish(progress)


def _bring_files(
    project: Project,
    entries: Sequence[SourceFile],
    plan: Plan,
    report: Report,
    progress: Progress,
    on_stored: OnStored,
) -> dict[str, str]:
    """Returns the hash of each image that replaces another, by path."""
    done, replacements = 0, dict[str, str]()
    kept_in_place: list[str] = []
    sizes: dict[str, tuple[int, int]] = {}
    container = {file.path: path for path, contents in plan.contents.items() for file in contents}
    entries = [file for e in entries for file in plan.contents.get(e.path, [e]) if file.path in plan.places]

    def bring(batch: Sequence[SourceFile], threads: ThreadPoolExecutor) -> None:
        nonlocal done
        present = Item.objects.filter(project_id=project.pk or 0, path__in=[e.path for e in batch])
        known = {item.path: item for item in present.select_related("image", "scope", "group")}
        read = partial(_read, project, known, plan, not report.dry_run)
        arrivals, refused = [], set()
        for entry, outcome in zip(batch, threads.map(read, batch), strict=True):
            progress("Checking and storing images", done := done + 1, len(entries))
            if isinstance(outcome, str):
                report.refuse(entry.path, outcome)
                refused.add(entry.path)
                continue
            item, place = known.get(entry.path), outcome.place
            if plan.files_read:
                image = outcome.facts or known[entry.path].image
                sizes[entry.path] = image.width, image.height
            if item and _elsewhere(item, place):
                kept_in_place.append(f"{item.path} in {_elsewhere(item, place)}")
            report.scopes[(item.scope.family, item.scope.name) if item else (place.family, place.scope)] += 1
            report.added += item is None
            if item and outcome.facts:
                report.replaced += 1
                replacements[item.path] = outcome.sha256
            report.unchanged += outcome.facts is None
            if item is None or outcome.facts or (outcome.stamp and outcome.stamp != item.stamp):
                arrivals.append(outcome)
        if not report.dry_run:
            files.settle(project, [arrival.sha256 for arrival in arrivals if arrival.facts])
            with transaction.atomic():
                if arrivals:
                    intake.admit(project, arrivals, plan.record)
                stored = {entry.path for entry in batch} - refused
                sent = {container.get(path, path) for path in stored}
                _tell_workflow(project, plan, stored | sent, refused)
                on_stored(sent)

    for batch in batched(entries, BATCH):
        # The threads end first, so that after an interruption none goes on writing.
        with (
            nullcontext() if report.dry_run else lifecycle.import_lock(project),
            ThreadPoolExecutor(THREADS, initializer=memory_budget.inherited()) as threads,
        ):
            bring(batch, threads)
    report.note("Files that stay where an earlier import put them", kept_in_place)
    if plan.files_read:
        plan.files_read(sizes)
    return replacements


def _tell_workflow(project: Project, plan: Plan, stored: set[str], refused: set[str]) -> None:
    if plan.batch_read:
        undoer = undoer_of(project)
        with undoer.reading(plan.record, plan, stored | refused) if plan.record else nullcontext():
            plan.batch_read(stored, refused)


def _elsewhere(item: Item, place: Place) -> str:
    """Where the item is, if that is not this place."""
    if (item.scope.family, item.scope.name) != (place.family, place.scope):
        return str(item.scope)
    return item.group.name if item.group.name != place.group else ""


@memory_budget.limited
def _read(
    project: Project, known: dict[str, Item], plan: Plan, keep: bool, entry: SourceFile
) -> IncomingFile | str:
    """The file as it arrives, or why it cannot."""
    item, place = known.get(entry.path), plan.places[entry.path]
    if item and entry.stamp and entry.stamp == item.stamp:
        return IncomingFile(entry.path, place, entry.stamp, item.image.sha256, None)
    try:
        data = entry.read_counted()
        sha256 = hashlib.sha256(data).hexdigest()
        if item and item.image.sha256 == sha256:
            return IncomingFile(entry.path, place, entry.stamp, sha256, None)
        if item and "/" not in entry.path and (elsewhere := _elsewhere(item, place)):
            # Folders imported one by one often repeat their file names, and must not replace each other.
            return f"a different image has this name in “{elsewhere}”: import the folder above instead"
        facts = decoding.inspect(data, quick=not keep)
    except decoding.BadImage as error:
        if outages.behind(error):
            raise
        return str(error)
    if keep:
        files.put(project, sha256, data)
    return IncomingFile(entry.path, place, entry.stamp, sha256, facts)


def _bring_labels(project: Project, plan: Plan, report: Report, progress: Progress) -> None:
    overruled: list[str] = []
    unusable: list[str] = []
    paths = list(plan.labels)
    size = CONTENT_BATCH if any(label.content for label in plan.labels.values()) else BATCH
    for number, batch in enumerate(batched(paths, size)):
        progress("Storing labels", number * size, len(paths))
        with transaction.atomic():
            listed = project.items.filter(path__in=batch)
            locked_items = decisions.lock(project, list(listed.values_list("pk", flat=True)))
            items = listed.select_related("image", "scope", "decision").in_bulk()
            changes: list[tuple[decisions.LockedItem, Decision]] = []
            for locked in locked_items:
                item, label = items[locked.item_id], plan.labels[locked.path]
                before = item.decision.content if item.decision else None
                try:
                    content = label.content(item, before) if label.content else None
                except Refused as error:
                    unusable.append(f"{item.path}, {error}")
                    continue
                if (locked.label, before) == (label.label, content):
                    continue
                if locked.decided_by:
                    overruled.append(locked.path)
                    continue
                fields = {"label": label.label, "note": label.note, "content": content, "origin": plan.record}
                changes.append((locked, locked.new(project, None, source=Source.IMPORTED, **fields)))
                report.scopes[item.scope.family, item.scope.name] += 0
            decisions.apply(project, changes)
            if plan.record:
                undoer_of(project).checkpoint(plan.record)
        report.labelled += len(changes)
    report.note("Files that keep the different label a person gave them", overruled)
    report.note("Files whose labels could not be used", unusable)


def _bring_details(project: Project, plan: Plan, report: Report) -> None:
    for batch in batched(list(plan.group_details), BATCH):
        changed, changes = [], []
        for group in project.groups.filter(name__in={name for _, name in batch}):
            details = group.details | plan.group_details.get((group.family, group.name), {})
            if details != group.details:
                fields = {"group": group, "before": group.details, "after": details}
                changes.append(Change(record=plan.record, kind=recording.DETAILS, **fields))
                group.details = details
                changed.append(group)
        with transaction.atomic():
            Group.objects.bulk_create(
                changed, update_conflicts=True, update_fields=["details"], unique_fields=["id"]
            )
            Change.objects.bulk_create(changes)
        report.described += len(changed)


def import_demo(
    project: Project,
    images: Mapping[str, Callable[[], bytes]],
    progress: Progress,
    *,
    labels: Attachment | None = None,
    options: Attachment | None = None,
) -> None:
    """Import a demo's images, which are drawn in memory: `images` has a function for each path."""
    entries = [SourceFile(path, 0, "", read) for path, read in images.items()]
    asked = ImportOptions(labels=labels, options=options)
    run(project=project, entries=entries, options=asked, progress=progress)
