"""Runs inside Django. Adds to the demo projects whatever a screen needs in order to show something."""

import secrets

import numpy as np
from django.conf import settings
from django.db import transaction

from benchmarks.speed.server import patiently
from benchmarks.speed.tool import WrongResult
from reviewapp.accounts import tokens
from reviewapp.accounts.models import Identity, User
from reviewapp.claims.services import rle
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import demo, lifecycle
from reviewapp.projects.models import Item, Project, Split
from reviewapp.projects.workflow import all_workflows
from reviewapp.renderings.demo import synthetic
from reviewapp.renderings.services import inbox
from reviewapp.review import decisions, predictions, schedule, second_reviews
from reviewapp.review.models import Prediction
from reviewapp.watching import schedule as watching
from reviewapp.webhooks import events, subscriptions

ADMIN = "screens"
LABELLED = 100


def wait_for_jobs() -> None:
    for _ in patiently("the jobs"):
        if not Job.objects.filter(state__in=OPEN).exists():
            return


def _label(project: Project, reviewer: User) -> None:
    items = {item.path: item for item in project.items.filter(label="")}
    for car in synthetic.renderings(LABELLED, seed=0):
        if item := items.get(f"Synthetic/{car.view}/{car.configuration}.jpg"):
            label = "defective" if car.fault else "ok"
            decisions.record(item=item, reviewer=reviewer, label=label, duration_ms=1500)
    schedule.retrain(project=project)


def _unlabelled_ok(project: Project) -> Item:
    return project.items.filter(label="", prediction__label="ok", split=Split.TRAINING).earliest("pk")


def add_version(project: Project, reviewer: User) -> None:
    """Train a second version, since only an inactive one can be deleted."""
    decisions.record(item=_unlabelled_ok(project), reviewer=reviewer, label="ok")
    schedule.retrain(project=project)


def add_missed_defect(project: Project, reviewer: User) -> None:
    """The inbox lists it as found by hand, until the next scoring puts it into a cluster."""
    if not inbox.hand_found_items(list(project.scopes.all())).exists():
        decisions.record(item=_unlabelled_ok(project), reviewer=reviewer, label="defective")


def _masks(left: int) -> dict[str, object]:
    parts, damage = np.zeros((2, 48, 64), np.uint8)
    parts[16:36, 10:54], damage[22:28, left : left + 8] = 1, 1
    return {"masks": {"width": 64, "height": 48, "parts": rle.encode(parts), "damage": rle.encode(damage)}}


def _dispute(item: Item, first: User, second: User) -> None:
    said: dict[str, list[tuple[str, dict[str, object]]]] = {
        "renderings": [("ok", {}), ("defective", {})],
        "claims": [("reviewed", _masks(14)), ("reviewed", _masks(40))],
        "vehicles": [("approved", {}), ("rejected", {"reason": "plate_mismatch"})],
    }
    second_reviews.set_share(project=item.project, share=100)
    for reviewer, (label, more) in zip((first, second), said[item.project.kind], strict=True):
        # As if the queue had handed it to them.
        item.second_reviews.update(shown_to=[second.pk])
        decisions.record(item=item, reviewer=reviewer, label=label, more=more, note="See the front.")
    second_reviews.set_share(project=item.project, share=10)


def create(url: str) -> None:
    """Done once for a data folder. `url` is the server's own."""
    if Project.objects.exclude(slug__regex="^(demo|empty)-").exists():
        raise WrongResult("This data folder has projects of its own, and the check would add an admin to it.")
    if User.objects.filter(username=ADMIN).exists():
        return
    demo.add()
    wait_for_jobs()
    with transaction.atomic():
        admin = User.objects.create_user(ADMIN, password=secrets.token_urlsafe(), is_superuser=True)
        first, second = (User.objects.create_user(name) for name in ("first", "second"))
        Identity.objects.create(user=first, issuer=url, subject="1", known_as="first@example.com")
        tokens.issue(user=admin, name="Nightly import")
        for kind, workflow in all_workflows().items():
            lifecycle.create(kind=kind, slug=f"empty-{kind}")
            project = lifecycle.named(f"demo-{kind}")
            for user in (first, second):
                lifecycle.set_role(project=project, user=user, role=workflow.reviewer_role, by=admin)
            waiting = project.items.filter(label="").order_by("pk")
            flagged = waiting.filter(verification__verdict="review")
            _dispute(flagged.first() or waiting.latest("pk"), first, second)
        _label(lifecycle.named("demo-renderings"), first)
    wait_for_jobs()
    add_version(lifecycle.named("demo-renderings"), first)
    wait_for_jobs()
    _add_failures(lifecycle.named("demo-renderings"), admin, url)


@transaction.atomic
def _add_failures(project: Project, admin: User, url: str) -> None:
    # A private address, so that its delivery fails before anything is sent.
    webhook = project.webhooks.create(url=f"{url}/hook", events=[e.name for e in events.offered(project)])
    subscriptions.send_test(webhook=webhook)
    missing = str(settings.HOME.with_name(f"{settings.HOME.name}-renders"))
    watching.add(project=project, source=missing, pattern="", minutes=24 * 60, by=admin)
    last = list(project.items.filter(label="").order_by("-pk")[:8])
    project.images.filter(pk__in=[item.image_id for item in last[:2]]).update(set_aside=True)
    for prediction in Prediction.objects.filter(item__in=last[2:]):
        prediction.unfamiliar = True
        predictions.store(prediction.version_id, [prediction.item], [prediction])
