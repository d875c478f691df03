"""Tallies, items and the queue are all derived from decisions, and must never drift from them."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from reviewapp.base.refusals import Refused
from reviewapp.projects import label_counts
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.review import bulk, decisions, queue, ranking
from reviewapp.review.models import Action, Lease, Source
from tests import pictures

LABELS = ["ok", "defective", "ambiguous"]


@pytest.mark.parametrize("seed", range(2))
def test_everything_agrees_after_random_work(project, stock, bring, owner, reviewer, teammate, seed):
    chance = random.Random(seed)
    stock(5)
    stock(5, folder="rear", start=5)

    def step():
        who, items = chance.choice([owner, reviewer, teammate]), list(project.items.order_by("path"))
        item, label = chance.choice(items), chance.choice(LABELS)
        project.allowed = project_for(who, project.slug, may=Permission.REVIEW).allowed
        stale = ranking.Ranking([(i.pk, Source.ACQUISITION) for i in items if i.scope == item.scope][1:], 0)
        many = {other.pk: other.revision for other in chance.sample(items, 3)}
        chance.choice(
            [
                lambda: queue.take(project=project, reviewer=who, count=2),
                lambda: decisions.record(item=item, reviewer=who, label=label),
                lambda: decisions.record(item=item, reviewer=who, label=label, revision=1),
                lambda: decisions.record(item=item, reviewer=who, label="skip"),
                lambda: decisions.undo(item=item, reviewer=who),
                lambda: decisions.undo(item=item, reviewer=who),
                lambda: bulk.record_many(
                    project=project, reviewer=who, revisions=many, label=label, source=Source.CHOSEN
                ),
                lambda: bring({item.path: pictures.tiny(chance.randrange(30))}),
                lambda: bring({}, labels=f"file,label\n{item.path},{label}"),
                lambda: stock(1, start=chance.randrange(20)),
                lambda: ranking.publish(scope=item.scope, ranking=stale),
            ]
        )()

    for _ in range(120):
        with suppress(Refused):
            step()

    items = list(project.items.select_related("decision"))
    counted = label_counts.by_scope(project)
    for scope in project.scopes.all():
        assert counted[scope.pk] == Counter(item.label for item in items if item.scope_id == scope.pk)
    for item in items:
        last = item.decisions.filter(revision=item.revision).exclude(action=Action.SKIP).last()
        assert item.label == getattr(last, "label", "") == getattr(item.decision, "label", "")
    Lease.objects.all().delete()
    offered = [held.item_id for held in queue.take(project=project, reviewer=owner, count=len(items))]
    assert sorted(offered) == sorted(item.pk for item in items if not item.label)
