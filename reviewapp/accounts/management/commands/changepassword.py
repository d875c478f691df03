"""Takes the place of Django's command, which writes no audit entry and saves the whole account."""

import getpass
from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.forms import SetPasswordForm

from reviewapp.accounts import people
from reviewapp.base.refusals import ProductCommand, Refused

TRIES = 3


class Command(ProductCommand):
    help = "Set someone's password, and sign their browsers out."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", help="whose (default: the name that you have on this machine)")

    def handle(self, *, name: str | None, **options: Any) -> None:
        name = name or getpass.getuser()
        if (user := people.named(name)) is None:
            raise Refused(f"There is no account “{name}”.")
        for _ in range(TRIES):
            first, second = getpass.getpass("Password: "), getpass.getpass("Password (again): ")
            form = SetPasswordForm(user, {"new_password1": first, "new_password2": second})
            if form.is_valid():
                people.change_password(user=form.save(commit=False), by=None)
                self.stdout.write(f"The password of {user.username} is changed.")
                return
            self.stderr.write(" ".join(map(str, form.errors.get("new_password2") or ["Type it twice."])))
        raise Refused(f"The password of {user.username} is unchanged.")
