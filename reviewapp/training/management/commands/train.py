from argparse import ArgumentParser
from typing import Any

from reviewapp.base.refusals import ProductCommand
from reviewapp.jobs import terminal
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.review import schedule
from reviewapp.training import pruning


class Command(ProductCommand):
    help = "Train on the project's labels, and return when the new versions have scored it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")

    def handle(self, *, slug: str, **options: Any) -> None:
        project = lifecycle.named(slug)
        with lifecycle.refused_if_deleted(project), terminal.progress_bar() as progress:
            # Training that is under way may have started before the newest labels came in.
            for earlier in project.jobs.filter(kind=Job.Kind.TRAIN, state=Job.State.RUNNING):
                terminal.run_or_follow(earlier, progress)
            lines = terminal.complete(schedule.retrain(project=project), progress)
        self.stdout.write("\n".join(lines))
        # No worker may be running to do it.
        pruning.delete_files()
