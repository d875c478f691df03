from argparse import ArgumentParser
from typing import Any

from reviewapp.base.refusals import ProductCommand
from reviewapp.server import standalone, web_processes
from reviewapp.server.address import Address


class Command(ProductCommand):
    help = "Run only the web server, on a database and storage that other machines share."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        web_processes.web(Address.free(host, port), connections=standalone.join()).take_over()
