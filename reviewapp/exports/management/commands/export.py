from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base.refusals import ProductCommand, Refused
from reviewapp.exports import interface, text
from reviewapp.jobs import terminal
from reviewapp.projects import lifecycle
from reviewapp.projects.workflow import all_workflows


class Command(ProductCommand):
    help = "Write a project's labels and predictions to a file, or its pictures to a folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        others = {
            name for flow in all_workflows().values() for name in interface.exporter_of(flow).file_formats
        }
        parser.add_argument("slug")
        parser.add_argument("--format", default="csv", choices=[*text.CONTENT_TYPES, *sorted(others)])
        parser.add_argument("--out", required=True, type=Path, metavar="PATH")
        uses = (f"{each.source_help}, for {kind}" for kind, each in interface.with_sources().items())
        parser.add_argument("--source", choices=interface.all_sources(), help="; ".join(uses))

    def handle(self, *, slug: str, format: str, out: Path, source: str | None, **options: Any) -> None:
        project = lifecycle.named(slug)
        source = interface.source_for(project, source)
        entries.record(AuditAction.EXPORT, f"As {format}, to {out.resolve()}", by=None, project=project)
        out.parent.mkdir(parents=True, exist_ok=True)
        if format in text.CONTENT_TYPES:
            with out.open("w", encoding="utf-8", newline="") as file:
                file.writelines(text.export(project, project.items.all(), format, source))
        elif write := interface.exporter_of(project.workflow).file_formats.get(format):
            with lifecycle.refused_if_deleted(project), terminal.progress_bar() as progress:
                write(project, out, source, progress)
        else:
            raise Refused(f"A {project.kind} project has no {format} export.")
        self.stderr.write(f"Wrote {out}", style_func=str)
