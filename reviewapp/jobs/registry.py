"""The types of job and the lanes that they run in. Each app registers its own in `AppConfig.ready`."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum


class Priority(IntEnum):
    """The order of a project's jobs in a lane. The numbers are stored."""

    # A person can do nothing until it is done. It also goes before other projects' jobs.
    FIRST = 0
    # A request is being held open for it.
    AWAITED = 1
    NORMAL = 2
    LOW = 3
    # It has been stopped for a shorter job. From here on, jobs also go after other projects'.
    DEFERRED = 4
    # Only for a worker that has nothing else to do.
    IDLE = 5


@dataclass(frozen=True)
class Lane:
    """A queue with worker processes of its own, so that a short job never waits behind a long one."""

    name: str
    # As for `nice`. The web server has 0, since people come first.
    niceness: int
    # How many workers a machine runs for it under load, if it has as many cores.
    max_workers: int = 1
    # Whether its jobs can be long. A second worker then takes those that would wait behind one.
    mixed: bool = False
    # The most cores that one job's arithmetic uses. None is all.
    threads: int | None = None
    # The only workflow that uses it, if so. Its workers start once there is such a project.
    workflow: str = ""
    # How often an idle worker asks the database's broker for a message. Each time costs a millisecond or two.
    polling_seconds: float = 0.2
    # Another lane. Naming that one to `walkaround worker` starts a worker for this one too.
    comes_with: str = ""
    # The dotted path of a function that requests jobs for this lane. Its workers call it twice a second.
    lookout: str = ""


@dataclass(frozen=True)
class JobType:
    # The name that is stored in `Job.kind`.
    kind: str
    title: str
    lane: Lane
    # The dotted path of a function that takes an `Attempt`. Only workers import it: it may load torch.
    handler: str
    # Whether it stops, to go on later, when other work is waiting in its lane.
    preemptible: bool = False
    # Too small and too many to be listed or kept.
    ephemeral: bool = False
    priority: Priority = Priority.NORMAL


QUICK = Lane("quick", niceness=6, mixed=True)
LONG = Lane("long", niceness=10, mixed=True)

_types: dict[str, JobType] = {}


def register(*types: JobType) -> None:
    _types.update({job_type.kind: job_type for job_type in types})


def job_types() -> Mapping[str, JobType]:
    return _types


def lanes() -> dict[str, Lane]:
    """By name, the most urgent first."""
    used = sorted((job_type.lane for job_type in _types.values()), key=lambda lane: lane.niceness)
    return {lane.name: lane for lane in used}


def in_lane(lane: str) -> list[str]:
    return [kind for kind, job_type in _types.items() if job_type.lane.name == lane]


def ephemeral() -> list[str]:
    return [kind for kind, job_type in _types.items() if job_type.ephemeral]


def urgent() -> list[str]:
    return [kind for kind, job_type in _types.items() if not job_type.preemptible]
