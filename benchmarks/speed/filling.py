"""Fills a project with scored items, far faster than importing and training would. Runs inside Django."""

import hashlib
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
import PIL.Image
from django.db import connection, transaction
from django.db.models import Max

from reviewapp.accounts import people, tokens
from reviewapp.images import decoding, files
from reviewapp.imports import intake
from reviewapp.imports.plan import Place
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Item, Project, Role, Scope
from reviewapp.renderings import audits, ordering, piling
from reviewapp.renderings.forms import DEFAULT_LEARNER
from reviewapp.renderings.labels import DEFECTIVE, OK
from reviewapp.review import decisions, ranking
from reviewapp.review.models import Source
from reviewapp.training import predictions
from reviewapp.training.models import ModelVersion, Prediction

MODELS, VIEWS = 5, 4
LABELLED_EVERY = 5
# Kinds of fault in each view, which become the piles of the inbox.
FAULTS = 8
THRESHOLD = 0.5
BATCH = 5000


def add_people(reviewers: int, password: str) -> None:
    """Prints a token for the admin, then one for each reviewer."""
    admin = people.add(name="admin")
    people.update(user=admin, is_admin=True, is_active=True)
    admin.set_password(password)
    admin.save()
    print(tokens.issue(user=admin, name="benchmark"))
    for number in range(reviewers):
        reviewer = people.add(name=f"reviewer{number}")
        for project in Project.objects.all():
            lifecycle.set_role(project=project, user=reviewer, role=Role.QA)
        print(tokens.issue(user=reviewer, name="benchmark"))


def fill(slug: str, size: int, folder: str) -> None:
    project = lifecycle.create(kind="renderings", slug=slug)
    _add_items(project, size, sorted(Path(folder).iterdir()))
    chance = np.random.default_rng(0)
    for scope in project.scopes.all():
        _score(project, scope, chance)
    # As after a finished training: the next one is due `retrain_every` labels from now.
    project.trained_through = project.decisions.aggregate(newest=Max("pk"))["newest"]
    project.save()
    with connection.cursor() as cursor:
        # Autovacuum would do this within a minute, in the middle of some measurement.
        cursor.execute("VACUUM ANALYZE")


def _add_items(project: Project, size: int, pictures: list[Path]) -> None:
    stored = []
    for data in map(Path.read_bytes, pictures):
        stored.append((hashlib.sha256(data).hexdigest(), decoding.inspect(data)))
        files.store(project, stored[-1][0], data)

    def arrival(number: int) -> intake.Arrival:
        configuration, view = divmod(number, VIEWS)
        place = Place(f"model{configuration % MODELS}", f"view{view}", f"C{configuration:06}")
        path = f"{place.family}/{place.scope}/{place.group}.jpg"
        # Each car model starts at another picture, and a view goes through its share before it repeats one.
        turn, model = divmod(configuration, MODELS)
        picture = (turn * VIEWS + view + model * len(stored) // MODELS) % len(stored)
        return intake.Arrival(path, place, "", *stored[picture])

    for start in range(0, size, BATCH):
        intake.admit(project, [arrival(number) for number in range(start, min(start + BATCH, size))])


@transaction.atomic
def _score(project: Project, scope: Scope, chance: np.random.Generator) -> None:
    """Random predictions by a version without weights, labels that agree with them, and their ranking."""
    scope.active_version = version = ModelVersion.objects.create(
        scope=scope,
        number=1,
        settings={"learner": DEFAULT_LEARNER},
        seed=0,
        thresholds={DEFECTIVE: THRESHOLD},
        label_count=0,
        metrics={},
    )
    scope.save()
    ids = list(scope.items.order_by("path").values_list("pk", flat=True))
    # The queue follows the paths, so that the browser is not handed pictures that it has cached.
    opinions = [_opinion(chance, margin=place / len(ids), fault=place % FAULTS) for place in range(len(ids))]
    said = dict(zip(ids, opinions, strict=True))
    decisions.apply(
        project,
        [
            (
                standing,
                standing.new(project, None, source=Source.IMPORTED, label=said[standing.item_id].label),
            )
            for standing in decisions.lock(project, ids[::LABELLED_EVERY])
        ],
    )
    items: list[Item] = list(scope.items.select_related("decision").order_by("path"))
    predictions.store(version, items, opinions)
    audits.keep_frame(project, version, items, opinions)
    piling.lay(scope, items, opinions)
    ranking.publish(scope=scope, ranking=ordering.by_predictions(project, items, opinions))


def _opinion(chance: np.random.Generator, *, margin: float, fault: int) -> Prediction:
    score = chance.random() ** 2
    return Prediction(
        label=DEFECTIVE if score >= THRESHOLD else OK,
        score=score,
        uncertainty=chance.random(),
        margin=margin,
        unfamiliar=False,
        details={"box": [0.4, 0.4, 0.6, 0.6], "nearest_ok": ""},
        # Rows about as wide as real ones.
        signature=(np.arange(64) == fault).astype(np.float16).tobytes(),
        heat=_heat(),
    )


@cache
def _heat() -> bytes:
    file = BytesIO()
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (21, 28), np.uint8)).save(file, "PNG")
    return file.getvalue()
