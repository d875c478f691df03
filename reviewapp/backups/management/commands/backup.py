from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from reviewapp.backups import archive
from reviewapp.journal import entries
from reviewapp.journal.models import Deed
from reviewapp.refusals import ProductCommand
from reviewapp.training import terminal


class Command(ProductCommand):
    help = "Write the database, the images and the models to one file. Walkaround may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        entries.record(Deed.EXPORT, "A backup of everything", by=None)
        with terminal.progress_bar() as progress:
            count = archive.write(file, progress)
        self.stdout.write(f"Wrote the database and {count:,} files to {file}")
