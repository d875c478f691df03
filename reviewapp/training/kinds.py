"""The kinds of job, and how each is run."""

from dataclasses import dataclass
from functools import cache

from reviewapp.projects.workflow import all_workflows


@dataclass(frozen=True)
class Handling:
    title: str
    # Each lane has its own worker, so that a click never waits behind scoring, nor that behind training.
    lane: str
    function: str
    # Whether it stops, to go on later, when other work is waiting in its lane.
    gives_way: bool = False
    # Too small and too many to be listed or kept.
    fleeting: bool = False
    # Whether it gives way to every other kind, not only to the urgent ones.
    spare: bool = False


_CORE = {
    "import": Handling("Import", "quick", "reviewapp.imports.uploads.run"),
    "score": Handling("Scoring", "quick", "reviewapp.training.cycle.score", gives_way=True),
    "assist": Handling(
        "Helping to score",
        "quick",
        "reviewapp.training.scoring.assist",
        gives_way=True,
        fleeting=True,
        spare=True,
    ),
    "watch": Handling(
        "Import from a watched folder",
        "quick",
        "reviewapp.watching.scanning.run",
        gives_way=True,
        fleeting=True,
    ),
    "erase": Handling("Erasure", "quick", "reviewapp.erasure.purging.run"),
    "train": Handling("Training", "long", "reviewapp.training.cycle.train"),
    "survey": Handling(
        "Choosing the first images", "long", "reviewapp.training.cycle.survey", gives_way=True
    ),
}


@cache
def all_kinds() -> dict[str, Handling]:
    return _CORE | {kind: how for flow in all_workflows().values() for kind, how in flow.jobs.items()}


def fleeting() -> list[str]:
    return [kind for kind, handling in all_kinds().items() if handling.fleeting]


def urgent() -> list[str]:
    return [kind for kind, handling in all_kinds().items() if not handling.gives_way]


def spare() -> list[str]:
    return [kind for kind, handling in all_kinds().items() if handling.spare]
