from argparse import ArgumentParser
from typing import Any

from reviewapp.base.refusals import ProductCommand, Refused
from reviewapp.jobs import registry
from reviewapp.server import standalone, worker_processes

LANES = ", ".join(registry.lanes())


class Command(ProductCommand):
    help = "Run only workers, on a database and storage that other machines share. Every lane needs one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        # Not `choices`, with which Python 3.11 refuses an empty list.
        parser.add_argument("lanes", nargs="*", metavar="lane", help=f"{LANES}; a process each. Default: all")

    def handle(self, *, lanes: list[str], **options: Any) -> None:
        if unknown := [lane for lane in lanes if lane not in registry.lanes()]:
            raise Refused(f"There is no lane “{unknown[0]}”. Choose from: {LANES}.")
        standalone.join()
        worker_processes.pool(lanes).take_over()
