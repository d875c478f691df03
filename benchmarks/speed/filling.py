"""Fills a project with scored items, far faster than importing and training would. Runs inside Django."""

import hashlib
import json
from collections import namedtuple
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.db.models import Max, Model
from psycopg import sql

from reviewapp.accounts import people, tokens
from reviewapp.accounts.models import User
from reviewapp.images import decoding, files
from reviewapp.images.models import Image
from reviewapp.projects import heldout, lifecycle
from reviewapp.projects.models import Group, Item, Project, Role, Scope
from reviewapp.renderings.labels import DEFECTIVE, OK
from reviewapp.renderings.models import DefectCluster
from reviewapp.renderings.services import audits
from reviewapp.renderings.web.forms import DEFAULT_LEARNER
from reviewapp.review.models import Decision, Source
from reviewapp.training.models import ModelVersion

VERSIONS = 4
# Kinds of fault in each view, which become the piles of the inbox, and the signatures of each kind.
FAULTS, VARIANTS = 8, 31
THRESHOLD = 0.5
# Decisions still ask whether training is due, but no run labels this many: most images have no file.
RETRAIN_EVERY = 100_000
SHARES = {"labelled": 0.2, "disagreeing": 0.02, "unfamiliar": 0.04, "held_out": heldout.SHARE}
NUMBERED: dict[str, type[Model]] = {
    "item0": Item,
    "image0": Image,
    "group0": Group,
    "decision0": Decision,
    "pile0": DefectCluster,
}

# What an audit frame reads of items and predictions; a million model instances would take a minute.
_Item = namedtuple("_Item", "pk revision path split decision")
_Opinion = namedtuple("_Opinion", "score label unfamiliar")


def _reviewers(count: int) -> list[User]:
    names = [f"reviewer{number}" for number in range(count)]
    return [User.objects.filter(username=name).first() or people.add(name=name) for name in names]


def add_people(reviewers: int, password: str) -> None:
    """Prints a token for the admin, then one for each reviewer."""
    admin = people.add(name="admin")
    people.update(user=admin, is_admin=True, is_active=True)
    admin.set_password(password)
    admin.save()
    print(tokens.issue(user=admin, name="benchmark"))
    for reviewer in _reviewers(reviewers):
        for project in Project.objects.all():
            lifecycle.set_role(project=project, user=reviewer, role=Role.QA)
        print(tokens.issue(user=reviewer, name="benchmark"))


def fill(sizes: dict[str, int], shape: tuple[int, int], reviewers: int, folder: str) -> None:
    """Adds the projects that are missing. `sizes` is by slug; `shape` is (car models, views)."""
    missing = {slug: size for slug, size in sizes.items() if not Project.objects.filter(slug=slug).exists()}
    if missing:
        with _checked_afterwards():
            for slug, size in missing.items():
                _add_project(slug, size, shape, _reviewers(reviewers), sorted(Path(folder).iterdir()))
    with connection.cursor() as cursor:
        # Autovacuum would do this within a minute, in the middle of some measurement.
        cursor.execute("VACUUM ANALYZE")


@contextmanager
def _checked_afterwards() -> Iterator[None]:
    """One transaction, whose foreign keys are checked by a join each at the end, and not row by row."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL work_mem = '128MB'")
        cursor.execute(
            """SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid)
               FROM pg_constraint WHERE contype = 'f' AND connamespace = 'public'::regnamespace"""
        )
        keys = cursor.fetchall()
        for table, name, _ in keys:
            cursor.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        yield
        for table, name, definition in keys:
            cursor.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def _add_project(
    slug: str, size: int, shape: tuple[int, int], reviewers: list[User], pictures: list[Path]
) -> None:
    project, (models, views) = lifecycle.create(kind="renderings", slug=slug), shape
    scopes = [
        project.scopes.create(family=f"model{model}", name=f"view{view}")
        for model in range(models)
        for view in range(views)
    ]
    versions = [_add_versions(scope, int(size * SHARES["labelled"]) // len(scopes)) for scope in scopes]
    for number, picture in enumerate(pictures):
        files.store(
            project, hashlib.sha256(number.to_bytes(8)).hexdigest(), ContentFile(picture.read_bytes())
        )
    _run_script(
        **SHARES,
        **{name: model.objects.aggregate(last=Max("pk"))["last"] or 0 for name, model in NUMBERED.items()},  # type: ignore[attr-defined]
        **vars(decoding.inspect(pictures[0].read_bytes())),
        **{"project": project.pk, "slug": slug, "size": size, "models": models, "views": views},
        **{"faults": FAULTS, "confirmed": 2, "variants": VARIANTS, "threshold": THRESHOLD},
        scopes=[scope.pk for scope in scopes],
        versions=[scope.active_version_id for scope in scopes],
        reviewers=[reviewer.pk for reviewer in reviewers],
        box=json.dumps([0.4286, 0.4286, 0.5714, 0.5714]),
        signatures=_signatures(),
        heat=_heat(),
    )
    for scope, its_versions in zip(scopes, versions, strict=True):
        _keep_frames(project, scope, its_versions)
    project.trained_through = project.decisions.aggregate(newest=Max("pk"))["newest"]
    project.retrain_every = RETRAIN_EVERY
    project.save()


def _run_script(**values: Any) -> None:
    script = sql.SQL(Path(__file__).with_suffix(".sql").read_text()).format(**values)
    with connection.cursor() as cursor:
        cursor.execute(script.as_string(connection.connection))
        for table in (model._meta.db_table for model in NUMBERED.values()):
            cursor.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")


def _add_versions(scope: Scope, labels: int) -> list[ModelVersion]:
    """They have no weights. The last is active."""
    versions = [
        scope.versions.create(
            number=number,
            settings={"learner": DEFAULT_LEARNER},
            seed=0,
            thresholds={DEFECTIVE: THRESHOLD},
            label_count=labels * number // VERSIONS,
            metrics={},
        )
        for number in range(1, VERSIONS + 1)
    ]
    scope.active_version = versions[-1]
    scope.save()
    return versions


def _keep_frames(project: Project, scope: Scope, versions: list[ModelVersion]) -> None:
    """Older versions saw the same scores through more noise."""
    fields = "pk", "path", "split", "label", "prediction__score", "prediction__unfamiliar"
    rows, imported = list(scope.items.order_by("path").values_list(*fields)), Decision(source=Source.IMPORTED)
    items: Any = [
        _Item(pk, 1, path, split, imported if label else None) for pk, path, split, label, *_ in rows
    ]
    for age, version in enumerate(reversed(versions)):
        scores = [row[4] for row in rows] + np.random.default_rng(age).normal(0, age / 20, len(rows))
        opinions: Any = [
            _Opinion(score, DEFECTIVE if score >= THRESHOLD else OK, row[5])
            for score, row in zip(scores.tolist(), rows, strict=True)
        ]
        audits.save_frame(version, items, opinions, {})


def _signatures() -> list[bytes]:
    points = np.eye(FAULTS, 64).repeat(VARIANTS, axis=0)
    points += np.random.default_rng(0).normal(0, 0.04, points.shape)
    return [(point / np.linalg.norm(point)).astype(np.float16).tobytes() for point in points]


def _heat() -> bytes:
    """About 440 bytes, like the default learner's."""
    file = BytesIO()
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 20, (21, 28), np.uint8)).save(file, "PNG")
    return file.getvalue()
