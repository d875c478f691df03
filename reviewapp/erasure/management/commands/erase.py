from argparse import ArgumentParser
from typing import Any

from django.http import Http404

from reviewapp.base.refusals import ProductCommand, Refused
from reviewapp.erasure import erasing, help_texts
from reviewapp.jobs import terminal
from reviewapp.projects import lifecycle


class Command(ProductCommand):
    help = f"{help_texts.SUMMARY} for good, with its photos."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("noun", metavar="|".join(help_texts.NOUNS))
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("--name", help=help_texts.NAME)
        which.add_argument("--id", type=int, help="the number in the address of its page")

    def handle(self, *, slug: str, noun: str, name: str | None, id: int | None, **options: Any) -> None:
        project = lifecycle.named(slug)
        try:
            job = erasing.erase(project=project, kind=erasing.kind_of(project, noun), id=id, name=name or "")
        except Http404 as error:
            raise Refused(str(error)) from error
        with terminal.progress_bar() as progress:
            self.stdout.write("\n".join([f"The {noun} is erased.", *terminal.complete(job, progress)]))
