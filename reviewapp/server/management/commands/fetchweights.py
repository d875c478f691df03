from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from ml import weights
from reviewapp.training.terminal import progress_bar


class Command(BaseCommand):
    help = "Download every pretrained model with its licence, so that Walkaround works without the internet."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            with progress_bar() as progress:
                weights.fetch_all(settings.WEIGHTS_DIR, progress)
        except weights.Unavailable as error:
            raise CommandError(error) from error
        for model in weights.CATALOGUE.values():
            self.stdout.write(f"{model.repo} ({model.licence})")
        self.stdout.write(f"The weights and their licences are in {settings.WEIGHTS_DIR}")
