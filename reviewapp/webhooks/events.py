"""What can be announced. Each workflow lists its own `EVENTS` in its module `announcements`."""

from dataclasses import dataclass
from importlib import import_module

from reviewapp.projects.models import Project


@dataclass(frozen=True)
class Event:
    name: str
    title: str


MODEL_STORED = Event("model.stored", "A new model version has been trained")
MODEL_ACTIVATED = Event("model.activated", "A model version becomes active")
TEST = Event("webhook.test", "An admin sends a test")


def offered(project: Project) -> list[Event]:
    own = import_module("..announcements", type(project.workflow).__module__).EVENTS
    return [*own, MODEL_STORED, MODEL_ACTIVATED]
