from argparse import ArgumentParser
from typing import Any

from reviewapp.base.refusals import ProductCommand
from reviewapp.server import worker_pool, worker_processes


class Command(ProductCommand):
    help = "The process that workers are forked from. `serve` and `worker` start it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("lanes", nargs="*")

    def handle(self, *, lanes: list[str], **options: Any) -> None:
        worker_pool.run(worker_processes.staffing(lanes))
