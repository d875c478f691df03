from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from reviewapp.accounts import invitations, people, tokens
from reviewapp.base.refusals import ProductCommand
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Role


class Command(ProductCommand):
    help = "Add a person or a client system, or give an existing one a role or a token."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--project", help="where the role applies; an admin without one runs the site")
        parser.add_argument("--token", action="store_true", help="print a new API token as the last line")

    @transaction.atomic
    def handle(self, *, name: str, role: str, project: str | None, token: bool, **options: Any) -> None:
        user = people.named(name) or people.add(name=name)
        if project:
            lifecycle.set_role(project=lifecycle.named(project), user=user, role=role)
            self.stdout.write(f"{user.username} has the role {role} in “{project}”.")
        elif role == Role.ADMIN:
            people.update(user=user, is_admin=True, is_active=True)
            self.stdout.write(f"{user.username} is an admin of the whole site.")
        else:
            self.stdout.write(
                f"{user.username} has an account. Add --project SLUG to give it the role there."
            )
        if token:
            self.stdout.write(tokens.issue(user=user, name="Made by adduser"))
        elif not user.is_active:
            self.stdout.write("They are switched off. An admin can switch them on under People.")
        elif not user.has_usable_password() and not hasattr(user, "identity"):
            self.stdout.write("They choose a password at this path on the server; it works once:")
            # A role in a second project must not end the link that was passed on with the first.
            self.stdout.write(invitations.add(user=user))
