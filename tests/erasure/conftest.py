import hashlib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from reviewapp.erasure import purging
from reviewapp.projects import label_counts
from reviewapp.training.engine import resources


@pytest.fixture(autouse=True)
def own_folders(settings, tmp_path, monkeypatch):
    """So that a search of all storage finds only what this test has stored."""
    default = {**settings.STORAGES["default"], "OPTIONS": {"location": tmp_path / "files"}}
    settings.STORAGES = {**settings.STORAGES, "default": default}
    settings.FEATURE_CACHE_DIR = tmp_path / "cache"
    monkeypatch.setattr(purging, "GRACE_SECONDS", 0)
    resources.cache_clear()
    yield
    resources.cache_clear()


@pytest.fixture
def found(tmp_path):
    """found(*words or photos): the tables and files that hold any of them. A photo counts by its hash too."""

    def search(*things):
        needles = [thing.encode() if isinstance(thing, str) else thing for thing in things]
        needles += [hashlib.sha256(t).hexdigest().encode() for t in things if isinstance(t, bytes)]
        places = {
            str(path.relative_to(tmp_path)): bytes(path) + path.read_bytes()
            for path in Path(tmp_path).rglob("*")
            if path.is_file()
        }
        with connection.cursor() as cursor:
            tables = connection.introspection.table_names()
            cursor.execute("SELECT " + ", ".join(f"ARRAY(SELECT t::text FROM {t} t)::text" for t in tables))
            places |= {table: rows.encode() for table, rows in zip(tables, cursor.fetchone(), strict=True)}
        return sorted(place for place, content in places.items() if any(n in content for n in needles))

    return search


@pytest.fixture
def whole(project):
    """whole(): fails on a key that names no row, where PostgreSQL would not, or on a wrong count."""

    def check():
        for model in apps.get_models():
            for key in (f for f in model._meta.concrete_fields if f.is_relation and not f.db_constraint):
                named = model._base_manager.filter(**{f"{key.attname}__isnull": False})
                lost = named.exclude(**{f"{key.attname}__in": key.related_model._base_manager.values("pk")})
                assert not lost.exists(), key
        labels = list(project.items.values_list("label", flat=True))
        assert sorted(label_counts.total(project).elements()) == sorted(labels)
        assert all(
            count >= 0 for counts in label_counts.by_scope(project).values() for count in counts.values()
        )

    return check


@pytest.fixture
def erase(owner, api):
    """erase(noun, name= or id=): the API's response to an admin."""
    client = api(owner)
    return lambda noun, **which: client.delete(f"/api/v1/projects/cars/erase/{noun}/", query_params=which)


@pytest.fixture
def a_month_ago(monkeypatch):
    """What happens in this block is dated 31 days back."""

    @contextmanager
    def then():
        with monkeypatch.context() as patch:
            patch.setattr(timezone, "now", lambda: datetime.now(UTC) - timedelta(days=31))
            yield

    return then
