from typing import Any

from django.conf import settings

from ml import weights
from reviewapp.base.refusals import ProductCommand, Refused
from reviewapp.jobs.terminal import progress_bar


class Command(ProductCommand):
    help = "Download every pretrained model with its licence, so that Walkaround works without the internet."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            with progress_bar() as progress:
                weights.fetch_all(settings.WEIGHTS_DIR, progress)
                if settings.DETECTOR:
                    weights.fetch_chosen(settings.DETECTOR, settings.WEIGHTS_DIR, progress)
        except weights.Unavailable as error:
            raise Refused(str(error)) from error
        for model in weights.CATALOGUE.values():
            self.stdout.write(f"{model.repo} ({model.licence})")
        self.stdout.write(f"The weights and their licences are in {settings.WEIGHTS_DIR}")
