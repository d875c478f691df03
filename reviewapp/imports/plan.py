"""What an import is asked to do, what the workflow makes of that, and what came of it."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from ml.progress import Progress
from reviewapp.base.refusals import Refused
from reviewapp.images.models import Image
from reviewapp.imports.models import Import
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Item

MAX_PROBLEMS_LISTED = 10_000


@dataclass(frozen=True)
class Attachment:
    """A labels or options file."""

    name: str
    data: bytes
    # How to get from the imported folder to this file's, and the imported folder itself, where known.
    folder: str | None = None
    root: str | None = None
    # Where a folder was given in place of a file, there is no data, and these are its files.
    files: Sequence[SourceFile] | None = None


@dataclass(frozen=True)
class ClassChoice:
    """Where a class of a labels file goes: into this layer, under this name. Without a layer, nowhere."""

    layer: str = ""
    name: str = ""


@dataclass(frozen=True)
class ImportOptions:
    # Name of the imported folder or archive, for files that lie directly in it.
    origin: str = ""
    # The files came as a zip or a dropped folder, so their paths may start with the name of that folder.
    packed: bool = False
    labels: Attachment | None = None
    options: Attachment | None = None
    pattern: str = ""
    # The one group that all the files belong to, where the sender has named it.
    group: str = ""
    # The sender says that the labels describe the new images, even where they repeat the old ones'.
    repeat_labels: bool = False
    # If not, label files among the images are left unread.
    may_label: bool = True
    # The layer of all the labels' classes, but for those in `classes`, which is by their names in the file.
    layer: str = ""
    classes: Mapping[str, ClassChoice] = field(default_factory=dict)
    # Of text that is not UTF-8 and has no byte order mark, and of such names in a zip.
    encoding: str = ""
    dry_run: bool = False

    def __post_init__(self) -> None:
        # Paths are composed, while macOS names folders with their accents apart.
        object.__setattr__(self, "origin", unicodedata.normalize("NFC", self.origin))


@dataclass(frozen=True)
class Place:
    family: str
    scope: str
    group: str


@dataclass(frozen=True)
class Label:
    label: str
    note: str = ""
    # The decision's content for the item, given the content that stands. It may refuse.
    content: Callable[[Item, Any], Any] | None = None
    # Where the label alone cannot tell: whether a decision with this content, on this image, says the same.
    matches: Callable[[Image, Any], bool] | None = None
    # The item's revision that it describes, where its row says so.
    revision: int | None = None
    # If not, it follows from where the file lies, and holds for any image at that path.
    judges_image: bool = True


@dataclass
class Plan:
    # By path. A file without a place is left out; the report says why.
    places: dict[str, Place] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)
    # By (family, group name).
    group_details: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    # By path, the files that are imported in place of one, such as a PDF's photos. They have places too.
    contents: dict[str, list[SourceFile]] = field(default_factory=dict)
    # Called in the transaction that stores each batch of files, with those stored and those refused.
    batch_read: Callable[[set[str], set[str]], None] | None = None
    # Called once all files are read, with the upright (width, height) of each good one. It may add labels.
    files_read: Callable[[Mapping[str, tuple[int, int]]], None] | None = None
    # Whatever else the workflow has to store, once the files are in.
    finish: Callable[[Progress], None] | None = None
    # The record of a real import, once it has begun.
    record: Import | None = None

    def withhold(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.labels.pop(path, None)


class ClassRow(TypedDict):
    """A class of the labels, and where it goes."""

    name: str
    count: int
    # Empty for nowhere, and None while nobody has said.
    layer: str | None
    goes_to: str
    new: bool
    colour: str


class Sample(TypedDict):
    """An image with its labels drawn. `classes` are their numbers in the report's list, from 1."""

    file: str
    classes: list[int]
    jpeg: str  # In base64.


class UnknownLayers(Refused):
    """The user has to say where these classes go."""

    def __init__(self, classes: Sequence[ClassRow]) -> None:
        self.classes = classes
        names = ", ".join(f"“{row['name']}”" for row in classes[:10]) + ", …" * (len(classes) > 10)
        super().__init__(
            f"Nothing was imported, because the layer of {names} cannot be told from the name. Choose it in "
            "the preview, or add --layer for all classes or --classes FILE for each (in the API, `layer` or "
            "`classes`)."
        )


@dataclass
class Report:
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    labelled: int = 0
    held_back: int = 0
    described: int = 0
    # Every file that was left out, with the reason.
    problems: list[tuple[str, str]] = field(default_factory=list)
    # Sentences that the workflow adds to the summary.
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # In a dry run, all the cases of each note that names only the first few.
    details: dict[str, list[str]] = field(default_factory=dict)
    scopes: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Each table's headings and what they were taken to mean ("" for nothing), by the table's name.
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    # How a few files were understood: rows of a table, whose keys are its headings. Only a dry run has them.
    examples: list[dict[str, str]] = field(default_factory=list)
    # The labels' files or folders, by their format.
    formats: dict[str, list[str]] = field(default_factory=dict)
    # The workflow's own counts, by their titles.
    counts: dict[str, int] = field(default_factory=dict)
    classes: list[ClassRow] = field(default_factory=list)
    # Only a dry run has them.
    samples: list[Sample] = field(default_factory=list)
    dry_run: bool = False

    def refuse(self, path: str, reason: str) -> None:
        self.problems.append((path, reason))

    @property
    def refused(self) -> int:
        return len(self.problems)

    def note(self, what: str, cases: list[str]) -> None:
        """One line for many cases of one kind, naming the first few."""
        if cases:
            more = f"; and {len(cases) - 5:,} more" if len(cases) > 5 else ""
            self.notes.append(f"{what} ({len(cases):,}): {'; '.join(cases[:5])}{more}")
            if more and self.dry_run:
                self.details[what] = cases[:MAX_PROBLEMS_LISTED]

    @property
    def summary(self) -> str:
        counts = [
            (self.added, "new"),
            (self.replaced, "replaced by a newer image"),
            (self.unchanged, "unchanged"),
            (self.refused, "left out"),
        ]
        files = ", ".join(f"{count:,} {words}" for count, words in counts if count) or "none"
        parts = [f"Files: {files}.", *self.findings]
        if self.labelled:
            parts.append(f"Labels: {self.labelled:,}.")
        if self.held_back:
            parts.append(f"Labels held back: {self.held_back:,}.")
        if self.described:
            parts.append(f"Groups with options: {self.described:,}.")
        return " ".join(["Dry run, nothing was stored.", *parts] if self.dry_run else parts)

    def as_json(self) -> dict[str, Any]:
        listed = self.problems[:MAX_PROBLEMS_LISTED]
        return {
            **vars(self),
            "refused": self.refused,
            "lines": [self.summary],
            # Lists, because PostgreSQL does not keep the order of an object's keys.
            "counts": list(self.counts.items()),
            "examples": [list(example.items()) for example in self.examples],
            "columns": {table: list(columns.items()) for table, columns in self.columns.items()},
            "problems": [{"file": path, "reason": reason} for path, reason in listed],
            "scopes": [
                {"model": family, "view": name, "files": count}
                for (family, name), count in sorted(self.scopes.items())
            ],
        }
