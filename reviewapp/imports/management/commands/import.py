import zipfile
from argparse import ArgumentParser
from io import BytesIO
from pathlib import Path
from typing import Any

from reviewapp.base.refusals import ProductCommand, Refused
from reviewapp.images.decoding import BadImage
from reviewapp.imports import importer, sources, tables
from reviewapp.imports.interface import importer_of
from reviewapp.imports.plan import Attachment, ImportOptions, Report
from reviewapp.jobs import terminal
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import lifecycle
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
        parser.add_argument("--labels", type=Path, metavar="FILE", help="; ".join(["CSV", *formats]))
        parser.add_argument("--options", type=Path, metavar="FILE", help="; ".join(options))
        parser.add_argument("--pattern", default="", help=f"how paths end, e.g. {example}")
        parser.add_argument(
            "--repeat-labels",
            action="store_true",
            help="also apply labels that repeat those of the image that a file replaces",
        )
        parser.add_argument("--dry-run", action="store_true", help="show what was found, and store nothing")

    def handle(self, *, kind: str, slug: str, path: Path, **given: Any) -> None:
        project, path = lifecycle.draft(kind=kind, slug=slug), path.resolve()
        root = path if path.is_dir() else path.parent
        attached = {part: given[part].resolve() for part in ("labels", "options") if given[part]}
        options = ImportOptions(
            origin=path.stem if path.suffix.lower() == ".zip" else root.name,
            labels=_attachment(attached.get("labels"), root),
            options=_attachment(attached.get("options"), root),
            pattern=given["pattern"],
            repeat_labels=given["repeat_labels"],
            dry_run=given["dry_run"],
        )
        own = tuple(f"{file.relative_to(root)}/" for file in attached.values() if file.is_relative_to(root))
        try:
            with sources.open_path(path) as found, terminal.progress_bar() as progress:
                entries = [entry for entry in found if not f"{entry.path}/".startswith(own)]
                if not entries and not attached:
                    raise Refused(f"There are no files in {path}.")
                report = importer.run(project=project, entries=entries, options=options, progress=progress)
        except sources.BadSource as error:
            raise Refused(str(error)) from error
        self._print(report)
        if entries and not (report.added or report.replaced or report.unchanged):
            raise Refused("None of the files could be imported.")
        if not options.dry_run:
            with lifecycle.refused_if_deleted(project), terminal.progress_bar() as progress:
                for job in project.jobs.filter(kind=Job.Kind.SCORE, state__in=OPEN).order_by("pk"):
                    self.stdout.write("\n".join(terminal.complete(job, progress)))

    def _print(self, report: Report) -> None:
        for file, reason in report.problems:
            self.stdout.write(f"Left out {file}: {reason}")
        for note in report.notes:
            self.stdout.write(note)
        for (family, name), count in sorted((+report.scopes).items()):
            self.stdout.write(f"{count:>9,}  {f'{family} / ' if family else ''}{name}")
        self.stdout.write(report.summary)


def _attachment(file: Path | None, root: Path) -> Attachment | None:
    if file is None:
        return None
    if file.is_dir():
        # A folder of masks travels as the zip that a browser would send.
        packed = BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            # Not by the rules for an item's path, since a mask's is longer than its photo's.
            for entry in sorted(sources.walk(file), key=lambda entry: entry.path):
                try:
                    archive.writestr(entry.path.encode(errors="replace").decode(), entry.read())
                except BadImage as error:
                    raise Refused(f"{file / entry.path}: {error}") from error
                if packed.tell() > tables.MAX_BYTES:
                    raise Refused(f"{file} holds more than {tables.MAX_BYTES // 10**6} MB. Split it.")
        return Attachment(file.name, packed.getvalue())
    with file.open("rb") as opened:
        return Attachment(file.name, opened.read(tables.MAX_BYTES + 1), str(file.parent), str(root))
