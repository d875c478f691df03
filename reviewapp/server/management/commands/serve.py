import fcntl
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import connections

from reviewapp.accounts import invitations
from reviewapp.base import home
from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import database
from reviewapp.base.refusals import ProductCommand
from reviewapp.projects import demo
from reviewapp.server import supervisor, web_processes, worker_processes
from reviewapp.server.address import Address


class Command(ProductCommand):
    help = "Run Walkaround: its database, web server and workers. Ctrl-C stops them all."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host", default="127.0.0.1", help="default: %(default)s; 0.0.0.0 lets colleagues in"
        )
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--demo", action="store_true", help="add small projects of synthetic cars")

    def handle(self, *args: Any, **options: Any) -> None:
        supervisor.stop_on_signals()
        with suppress(KeyboardInterrupt), _only_server():
            self._serve(Address.free(options["host"], options["port"]), with_demo=options["demo"])
        self._say("Stopped.")

    def _serve(self, address: Address, *, with_demo: bool) -> None:
        self._say(f"Starting Walkaround with its data in {home.location()}")
        with database.available() as cluster:
            database.migrate()
            web = web_processes.web(address, connections=database.connection_limit())
            workers = worker_processes.pool()
            try:
                # The web server goes first and alone, so that it has the processor to itself.
                web.start()
                while not address.answers():
                    if not web.alive():
                        raise SetupError("The web server did not start, for the reason above.")
                    time.sleep(0.02)
                workers.start()
                self._say(_welcome(address))
                if with_demo and demo.add():
                    self._say("The demo projects are ready.")
                connections.close_all()
                services = {"PostgreSQL": cluster, "The web server": web, "The pool of workers": workers}
                supervisor.keep({name: each for name, each in services.items() if each}, self._say)
            finally:
                supervisor.stop([web, workers])

    def _say(self, text: str) -> None:
        self.stdout.write(f"{text}\n")
        self.stdout.flush()


def _welcome(address: Address) -> str:
    text = f"Walkaround is running at {address.url}/ (Ctrl-C stops it)"
    if urls := address.network_urls():
        text += f"\nOn the network: {' or '.join(urls)}"
    if path := invitations.first_admin_path():
        text += f"\n\nOpen this link to create the admin account. It works once.\n  {address.url}{path}\n"
    return text


@contextmanager
def _only_server() -> Iterator[None]:
    folder = home.prepare()
    with (folder / "serve.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise SetupError(
                f"Walkaround is already running on the data in {folder}. "
                "Stop that one, or set WALKAROUND_HOME to another folder."
            ) from error
        yield
