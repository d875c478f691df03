"""Says beforehand what undoing an import would take back, and what it would keep."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from reviewapp.base import etags
from reviewapp.erasure.erasing import counted
from reviewapp.imports.models import Import
from reviewapp.imports.undoer import LATER_IMPORT, ItemChange, Reason, undoer_of
from reviewapp.training.models import ModelVersion
from reviewapp.undoing import changes, marking

FILES_NAMED = 10


class Kept(TypedDict):
    what: str
    # The first few files.
    files: list[str]
    count: int


@dataclass(frozen=True)
class Forecast:
    counts: Mapping[str, int]
    takes_back: Sequence[str]
    keeps: Sequence[Kept]
    versions: Sequence[ModelVersion]
    etag: str


def of(record: Import) -> Forecast:
    found = changes.of_items(record)
    options, overwritten = changes.of_options(record)
    going = {change.group_id for change in found if change.takes_item}
    # The options of a group that goes need no mention.
    counts = count(found) + Counter(options=len(set(options.values_list("group", flat=True)) - going))
    more = undoer_of(record.project).summary(record, found)
    keeps = kept(found, overwritten.count()) + [Kept(what=line, files=[], count=0) for line in more.kept]
    takes_back = [*taken(counts), *more.taken]
    states = [(change.item_id, change.takes_image, change.takes_label) for change in found]
    return Forecast(
        counts={name: counts[name] for name in ("removed", "restored", "labels", "options")},
        takes_back=takes_back,
        keeps=keeps,
        versions=marking.Learners(record).of(found),
        etag=etags.of(states, takes_back, keeps),
    )


def count(found: Sequence[ItemChange]) -> Counter[str]:
    return Counter(
        removed=sum(change.takes_item for change in found),
        restored=sum(change.takes_image and not change.takes_item for change in found),
        labels=sum(change.takes_label for change in found),
    )


def taken(counts: Counter[str]) -> list[str]:
    lines = {
        "removed": f"{counted(counts['removed'], 'image')} that it added.",
        "restored": f"{counted(counts['restored'], 'image')} that replaced another. "
        "The earlier image comes back, with its label.",
        "labels": f"{counted(counts['labels'], 'label')}. Where another label stood before, that comes back.",
        "options": f"The options that it gave to {counted(counts['options'], 'group')}.",
    }
    return [line for name, line in lines.items() if counts[name]]


def kept(found: Sequence[ItemChange], options: int) -> list[Kept]:
    by_reason = defaultdict[tuple[str, Reason], list[str]](list)
    for change in found:
        if change.kept:
            by_reason["image" if change.revision else "label", change.kept].append(change.path)
    lines = []
    for (noun, reason), paths in by_reason.items():
        what = f"{counted(len(paths), noun)}, because {reason.text}."
        if not reason.keeps_label:
            what += " Labels from this import are still taken back."
        lines.append(Kept(what=what, files=sorted(paths)[:FILES_NAMED], count=len(paths)))
    if options:
        what = f"The options of {counted(options, 'group')}, because {LATER_IMPORT.text}."
        lines.append(Kept(what=what, files=[], count=0))
    return lines
