from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.backups import archive
from reviewapp.base.refusals import ProductCommand
from reviewapp.jobs import terminal


class Command(ProductCommand):
    help = "Write the database, the images and the models to one file. Walkaround may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        entries.record(AuditAction.EXPORT, "A backup of everything", by=None)
        with terminal.progress_bar() as progress:
            count = archive.write(file, progress)
        self.stdout.write(f"Wrote the database and {count:,} files to {file}")
