from argparse import ArgumentParser
from typing import Any

from reviewapp.base.refusals import ProductCommand
from reviewapp.projects import lifecycle
from reviewapp.projects.workflow import all_workflows


class Command(ProductCommand):
    help = "Create an empty project."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=list(all_workflows()))
        parser.add_argument("slug", help="a short name for addresses and commands")
        parser.add_argument("--name", default="", help="the name that pages show (default: the slug)")

    def handle(self, *, kind: str, slug: str, name: str, **options: Any) -> None:
        lifecycle.create(kind=kind, slug=slug, name=name)
        self.stdout.write(f"Created the {kind} project “{slug}”.")
