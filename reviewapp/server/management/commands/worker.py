from argparse import ArgumentParser
from typing import Any

from reviewapp.refusals import ProductCommand
from reviewapp.server import apart, children


class Command(ProductCommand):
    help = "Run only one worker, on a database and storage that other machines share. Every lane needs one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("lane", choices=list(children.NICENESS))

    def handle(self, *, lane: str, **options: Any) -> None:
        apart.become(children.worker(lane))
