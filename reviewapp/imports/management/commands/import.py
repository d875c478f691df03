import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reviewapp.base.refusals import ProductCommand, Refused
from reviewapp.imports import choices, importer, printing, sources, tables
from reviewapp.imports.interface import Importer, importer_of
from reviewapp.imports.plan import Attachment, ClassChoice, ClassRow, ImportOptions, Report, UnknownLayers
from reviewapp.imports.sources import SourceFile
from reviewapp.jobs import terminal
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.projects.workflow import all_workflows


class Command(ProductCommand):
    help = "Add a folder or zip of images to a project, which is created if need be. Safe to repeat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=list(all_workflows()))
        parser.add_argument("slug")
        parser.add_argument("path", type=Path, help="a folder, a zip or one image")
        importers = {kind: importer_of(workflow) for kind, workflow in all_workflows().items()}
        formats = [f"for {kind}, also {i.label_formats}" for kind, i in importers.items() if i.label_formats]
        options = [each.options_help for each in importers.values() if each.options_help]
        example = next((each.example_pattern for each in importers.values() if each.example_pattern), "")
        parser.add_argument("--labels", type=Path, metavar="FILE", help="; ".join(["CSV or .xlsx", *formats]))
        parser.add_argument("--options", type=Path, metavar="FILE", help="; ".join(options))
        parser.add_argument("--pattern", default="", help=f"how paths end, e.g. {example}")
        layers = [layer for each in importers.values() for layer in each.layers]
        parser.add_argument("--layer", choices=layers, help="for every class of the labels")
        parser.add_argument(
            "--classes", type=Path, metavar="FILE", help="CSV with class, layer (or none) and optionally name"
        )
        parser.add_argument(
            "--encoding", default="", metavar="NAME", help="of text or zip names not in UTF-8"
        )
        parser.add_argument(
            "--repeat-labels",
            action="store_true",
            help="also apply labels that repeat those of the image that a file replaces",
        )
        parser.add_argument("--dry-run", action="store_true", help="show what was found, and store nothing")

    def handle(self, *, kind: str, slug: str, path: Path, **given: Any) -> None:
        project, path = lifecycle.draft(kind=kind, slug=slug), path.resolve()
        root, is_zip = path if path.is_dir() else path.parent, path.suffix.lower() == ".zip"
        attached = {part: given[part].resolve() for part in ("labels", "options", "classes") if given[part]}
        workflow_importer, encoding = importer_of(project.workflow), choices.encoding(given["encoding"])
        classes = _attachment(attached.get("classes"), root)
        try:
            options = ImportOptions(
                origin=path.stem if is_zip else root.name,
                packed=is_zip,
                labels=_attachment(attached.get("labels"), root),
                options=_attachment(attached.get("options"), root),
                pattern=given["pattern"],
                repeat_labels=given["repeat_labels"],
                layer=choices.layer(workflow_importer, given["layer"] or ""),
                classes=choices.read_classes(workflow_importer, classes, encoding) if classes else {},
                encoding=encoding,
                dry_run=given["dry_run"],
            )
            with sources.open_path(path, encoding) as found:
                own = {str(file.relative_to(root)) for file in attached.values() if file.is_relative_to(root)}
                entries = [entry for entry in found if entry.path not in own]
                if not entries and not attached:
                    raise Refused(f"There are no files in {path}.")
                report = self._run(project, entries, options)
        except sources.BadSource as error:
            raise Refused(str(error)) from error
        self.stdout.write("\n".join(printing.lines(report)))
        if report.problems and not (report.added or report.replaced or report.unchanged or report.labelled):
            raise Refused("None of the files could be imported.")
        if not options.dry_run:
            with lifecycle.refused_if_deleted(project), terminal.progress_bar() as progress:
                for job in project.jobs.filter(kind=Job.Kind.SCORE, state__in=OPEN).order_by("pk"):
                    self.stdout.write("\n".join(terminal.complete(job, progress)))

    def _run(self, project: Project, entries: Sequence[SourceFile], options: ImportOptions) -> Report:
        try:
            with terminal.progress_bar() as progress:
                return importer.run(project=project, entries=entries, options=options, progress=progress)
        except UnknownLayers as unknown:
            if not sys.stdin.isatty():
                raise
            answers = {row["name"]: self._ask(importer_of(project.workflow), row) for row in unknown.classes}
        return self._run(project, entries, replace(options, classes={**options.classes, **answers}))

    def _ask(self, workflow_importer: Importer, row: ClassRow) -> ClassChoice:
        answers = [*workflow_importer.layers, choices.NOWHERE]
        while True:
            try:
                typed = input(f"Where does “{row['name']}” ({row['count']:,}) go? {' / '.join(answers)}: ")
            except EOFError:
                raise UnknownLayers([row]) from None
            if len(meant := [each for each in answers if each.startswith(typed.strip().lower())]) == 1:
                return choices.class_choice(workflow_importer, meant[0])


def _attachment(file: Path | None, root: Path) -> Attachment | None:
    if file is None:
        return None
    if file.is_dir():
        # Not by the rules for an item's path, since a mask's is longer than its photo's.
        files = sorted(sources.walk(file), key=lambda entry: entry.path)
        return Attachment(file.name, b"", str(file), str(root), files)
    with file.open("rb") as opened:
        return Attachment(file.name, opened.read(tables.MAX_BYTES + 1), str(file.parent), str(root))
