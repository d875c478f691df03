"""The events that webhooks can subscribe to. A workflow lists its own in `Workflow.events`."""

from dataclasses import dataclass

from reviewapp.projects.models import Project


@dataclass(frozen=True)
class Event:
    name: str
    title: str


MODEL_STORED = Event("model.stored", "A new model version has been trained")
MODEL_ACTIVATED = Event("model.activated", "A model version becomes active")
TEST = Event("webhook.test", "An admin sends a test")


def offered(project: Project) -> list[Event]:
    return [*project.workflow.events, MODEL_STORED, MODEL_ACTIVATED]
