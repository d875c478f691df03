"""A workflow's part in an import: where each file belongs, and what its labels are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reviewapp.base.refusals import Refused
from reviewapp.imports import matching, understanding
from reviewapp.imports.plan import Attachment, ClassChoice, ImportOptions, Label, Place, Plan, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Project
from reviewapp.projects.workflow import Workflow

_PAPERWORK = (".csv", ".xlsx", ".txt", ".md")


class Importer:
    """By default, all images share one scope, each is a group of its own, and labels come in a CSV."""

    # Explains the workflow's folders and files on the Import page.
    help_template = "imports/import_help.html"
    # For the command's help: the formats of labels besides CSV.
    label_formats = ""
    # What the page and the command's help call the options file. The page asks for one if it has a title.
    options_title = options_help = ""
    # The page asks for a pattern if there is an example of one.
    example_pattern = ""
    # If labels have classes, the layers that those can go into, with the words for a new class of each.
    layers: Mapping[str, str] = {}
    # How many of the folders above a file say something about it.
    telling_folders = 2

    def class_names(self, project: Project) -> list[ClassChoice]:
        """The project's classes, which those of the labels can join."""
        return []

    def unwrapped(
        self, project: Project, options: ImportOptions, files: Sequence[SourceFile]
    ) -> tuple[ImportOptions, Sequence[SourceFile]]:
        """A folder that was zipped or dropped whole gives the paths that importing the folder itself does."""
        tops = {file.path.partition("/")[:2] for file in files}
        if not options.packed or len(tops) != 1:
            return options, files
        ((top, slash),) = tops
        # Files that came under the folder's name before must find their items again.
        if not slash or (project.pk and project.items.filter(path__startswith=f"{top}/").exists()):
            return options, files
        inner = [replace(file, path=file.path.removeprefix(f"{top}/")) for file in files]
        if self.only_wraps(top, options, inner):
            return replace(options, origin=top), inner
        return options, files

    def only_wraps(self, folder: str, options: ImportOptions, files: Sequence[SourceFile]) -> bool:
        """Whether the one folder that holds these files says nothing about them."""
        depths = [file.path.count("/") for file in files if not file.path.lower().endswith(_PAPERWORK)]
        telling = max(self.telling_folders, options.pattern.count("/"))
        return folder == options.origin and min(depths, default=0) >= telling

    def plan(
        self, project: Project, options: ImportOptions, files: Sequence[SourceFile], report: Report
    ) -> Plan:
        """Store nothing here: this may be a dry run, and the project may not be saved yet."""
        if options.options or options.pattern:
            raise Refused(f"A {project.kind} project takes no options file and no pattern.")
        plan = Plan(places={file.path: Place(family="", scope="images", group=file.path) for file in files})
        if options.labels:
            plan.labels = _read_labels(project, options.labels, options, plan, report)
        return plan


def importer_of(workflow: Workflow) -> Importer:
    return workflow.importer or Importer()


def _read_labels(
    project: Project, csv: Attachment, options: ImportOptions, plan: Plan, report: Report
) -> dict[str, Label]:
    columns: dict[str, list[str]] = {"file": [], "label": []}
    rows = understanding.read_table(
        csv, options, report, columns=columns, required=[["file"], ["label"]]
    ).rows
    labels, unknown = defaultdict(set), []
    for row, path in matching.pair_rows(project, csv, rows, plan.places, report):
        if row.cells["label"] in project.workflow.labels:
            labels[path].add(row.cells["label"])
        elif row.cells["label"]:
            unknown.append(row.where())
    report.note(f"Rows of {csv.name} with an unknown label", unknown)
    report.note("Files left unlabelled because rows disagree", [p for p in labels if len(labels[p]) > 1])
    return {path: Label(found.pop()) for path, found in labels.items() if len(found) == 1}
