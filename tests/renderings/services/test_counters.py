"""What triggers keep, so that pages need not go through a project, is what going through it would give."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from reviewapp.projects.models import Permission
from reviewapp.renderings.models import ClusterMember, Finding, HeldOutLabel
from reviewapp.renderings.services import faults, inbox, metrics, progress
from reviewapp.renderings.services.grids import Ticked
from reviewapp.renderings.worker import clustering
from reviewapp.review import decisions, listing, predictions
from reviewapp.review.models import Prediction
from tests import pictures


@pytest.fixture
def worked(project, stock, retrain, bring, owner):
    """Two scored views and one without a model, after labels, skips, undos, a fault and new renders."""
    project.allowed, chance = frozenset(Permission), random.Random(0)
    stock(45, labelled=20), stock(30, labelled=20, folder="front", start=100)
    retrain()
    stock(4, folder="rear", start=200)
    for prediction in Prediction.objects.order_by("pk"):
        prediction.uncertainty, prediction.unfamiliar = chance.choice([0.1, 0.2, 0.3]), chance.random() < 0.1
        predictions.store(prediction.version_id, [prediction.item], [prediction])
    for item in chance.choices(list(project.items.order_by("pk")), k=50):
        item.project = project
        label = chance.choice(["ok", "defective", "ambiguous", "skip"])
        decisions.record(item=item, reviewer=owner, label=label, duration_ms=chance.choice([900, 10**6]))
        if label != "skip" and chance.random() < 0.2:
            decisions.undo(item=item, reviewer=owner)
    first, second, third = inbox.waiting(project.scopes.all())[:3]
    faults.confirm(project=project, reviewer=owner, ticked=Ticked({first.pk: 1}), name="Dent", note="")
    bring({second.item.path: pictures.tiny(900), third.item.path: pictures.tiny(901)})


def plainly_waiting():
    confirmed = set(Finding.objects.values_list("item", "revision"))
    return Counter(
        member.pile_id
        for member in ClusterMember.objects.select_related("item")
        if member.item.label in ("", "defective")
        and member.revision == member.item.revision
        and (member.pk, member.revision) not in confirmed
    )


def check_counts(project, user):
    scopes, scored = list(project.scopes.all()), list(Prediction.objects.select_related("item"))
    assert inbox.by_cluster(scopes) == plainly_waiting()
    assert inbox.waiting(scopes).count() == plainly_waiting().total() < ClusterMember.objects.count()
    said = {
        (scope, label): n
        for scope, own in predictions.counts_by_scope(project).items()
        for label, n in own.items()
    }
    assert said == Counter((p.scope_id, p.label) for p in scored)
    strange = Counter(p.scope_id for p in scored if p.unfamiliar and not p.item.label)
    assert {scope.pk: count for scope, count in inbox.drift(project, scopes)} == strange
    doubted = {
        p.pk
        for p in scored
        if p.item.split == "training"
        and (
            (p.item.label == "ok" and p.score >= 0.85 and not p.unfamiliar)
            or (p.item.label == "defective" and p.score <= 0.15)
        )
    }
    assert {item.pk for item in inbox.disputed(project, project.items.all(), user)} == doubted != set()


def listed(project, order, size, **filters):
    found, after, filters = [], "", listing.Filters.from_request(filters)
    while after is not None:
        items = listing.filtered(project, filters)
        page = listing.page(project, items, filters, order=order, after=after, size=size)
        found, after = found + [item.pk for item in page.items], page.next
    return found


def plainly_listed(items, order, view=None, label="", prediction=""):
    def key(item):
        return item.path if order == "file" else (getattr(item.prediction, order.lstrip("-")), item.pk)

    matching = (
        item
        for item in items
        if view in (None, item.scope.name)
        and label in ("", item.label or "none")
        and prediction in ("", getattr(predictions.of(item), "label", "none"))
        and (order == "file" or predictions.of(item))
    )
    return [item.pk for item in sorted(matching, key=key, reverse=order.startswith("-"))]


def test_lists_hold_the_same_items_whichever_index_finds_them(project, worked, monkeypatch):
    items = list(listing.with_relations(project.items.all()))
    wishes = product(listing.ORDERS, [None, "front"], ["", "none", "defective"], ["", "none", "ok"])
    for number, (order, view, label, prediction) in enumerate(wishes):
        filters = {"view": view, "label": label, "prediction": prediction}
        expected = plainly_listed(items, order, **filters)
        # Each filter meets both limits, in one order or another.
        monkeypatch.setattr(listing, "FEW", 1000 if (number + number // 18) % 3 == 0 else 0)
        assert listed(project, order, len(expected) // 2 + 1, **filters) == expected, (order, filters)


def test_counts_hold_and_are_rebuilt_for_a_database_from_before_them(project, worked, owner):
    def kept():
        labels = sorted(HeldOutLabel.objects.values_list("item", "revision", "label", "checked"))
        versions = [scope.active_version for scope in project.scopes.exclude(active_version=None)]
        return labels, metrics.samples(versions), progress.by_car_model(project)[0].time

    check_counts(project, owner)
    before = kept()
    spent = sum(min(decision.duration_ms or 0, 120_000) for decision in project.decisions.all())
    assert before[2] == f"{round(spent / 60_000)} min"
    with transaction.atomic():
        MigrationExecutor(connection).migrate(
            [("renderings", "0001_initial"), ("training", "0003_screening")]
        )
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())
        check_counts(project, owner)
        assert kept() == before
        transaction.set_rollback(True)


def test_a_decision_during_scoring_does_not_wait_and_is_not_missed(
    project, stock, retrain, owner, monkeypatch
):
    def decide(item):
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '5s'")
        decisions.record(item=item, reviewer=owner, label="ok")
        connection.close()

    stock(45, labelled=20)
    retrain()
    project.allowed, scope = frozenset(Permission), project.scopes.get()
    items = list(scope.items.select_related("prediction").order_by("path"))
    earlier, meanwhile, *_ = (i for i in items if not i.label and "bad" in i.path and i.split == "training")
    opinions = [item.prediction for item in items]
    meanwhile.prediction.score = 0.999
    decisions.record(item=earlier, reviewer=owner, label="ok")
    with transaction.atomic(), ThreadPoolExecutor(1) as reviewer:
        predictions.store(scope.active_version_id, items, opinions)
        clustering.rebuild(scope, items, opinions)
        reviewer.submit(decide, meanwhile).result()
    check_counts(project, owner)
    monkeypatch.setattr(listing, "FEW", 0)
    assert listed(project, "-score", 3, label="ok")[:2] == [meanwhile.pk, earlier.pk]
