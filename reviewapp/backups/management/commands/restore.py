from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from reviewapp.backups import archive
from reviewapp.base.refusals import ProductCommand
from reviewapp.jobs import terminal


class Command(ProductCommand):
    help = "Fill an installation that has no projects from a backup. The backup's accounts replace its own."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        with terminal.progress_bar() as progress:
            count = archive.restore(file, progress)
        self.stdout.write(f"Restored the database and {count:,} files from {file}")
