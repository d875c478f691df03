"""Which devices the workers use. They say so in the database, since they may be on other machines."""

import os
import socket
from dataclasses import dataclass
from datetime import timedelta

from django.db.models.functions import Now
from django.utils.module_loading import import_string

from reviewapp.training.models import WorkerDevice

# Workers report every few seconds.
SILENCE = timedelta(seconds=20)


@dataclass(frozen=True)
class Devices:
    names: list[str]
    # One for each machine on which a worker has had to do without its GPU.
    problems: list[WorkerDevice]


def report() -> None:
    """Say what this worker uses."""
    # Imported here, since the web process reads this module and must not load torch.
    choice = import_string("ml.runtime.device.choice")()
    row = WorkerDevice(
        host=socket.gethostname(), pid=os.getpid(), name=choice.name, problem=choice.problem, seen_at=Now()
    )
    WorkerDevice.objects.bulk_create(
        [row],
        update_conflicts=True,
        unique_fields=["host", "pid"],
        update_fields=["name", "problem", "seen_at"],
    )
    WorkerDevice.objects.filter(seen_at__lt=Now() - SILENCE).delete()


def in_use() -> Devices:
    alive = list(WorkerDevice.objects.filter(seen_at__gte=Now() - SILENCE).order_by("host", "pid"))
    problems = {worker.host: worker for worker in alive if worker.problem}
    return Devices(sorted({worker.name for worker in alive}), list(problems.values()))
