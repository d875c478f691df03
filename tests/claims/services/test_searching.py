from collections import Counter

import psycopg
import pytest
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from reviewapp.base import paging
from reviewapp.claims.models import Claim, ClaimCount
from reviewapp.claims.services import claim_state
from reviewapp.projects.models import Group, Project
from tests.claims import painted

PAGE = "/projects/cars/claims/"


def add(project, *names, **fields):
    groups = Group.objects.bulk_create(Group(project=project, name=name, held_out=False) for name in names)
    return Claim.objects.bulk_create(Claim(project=project, group=group, **fields) for group in groups)


def recounted(project):
    claims = list(project.claims.all())
    reasons = Counter(claim.reason for claim in claims if claim_state.status(claim) == "open")
    return Counter(map(claim_state.status, claims)), reasons


def found(project, **asked):
    return [str(claim) for claim in claim_state.full_rows(claim_state.search(project, **asked))]


def test_any_piece_of_a_reference_finds_it_in_any_case(project):
    add(project, "CL-2027/118", "cl-2026/118", "100%_sure")
    add(project, "CL-2025/118", outcome="escalated")
    add(Project.objects.create(slug="other", kind="claims"), "CL-2027/118")
    assert found(project, reference="/118") == ["CL-2025/118", "cl-2026/118", "CL-2027/118"]
    assert found(project, reference="l-2027") == ["CL-2027/118"]
    assert found(project, reference="Cl-", status="open") == ["cl-2026/118", "CL-2027/118"]
    assert found(project, reference="%_") == ["100%_sure"]


def test_a_search_goes_on_over_pages(project, bring, signed_in, reviewer, monkeypatch):
    monkeypatch.setattr(paging, "PAGE", 2)
    bring({f"{name}/a.png": painted.photo(n) for n, name in enumerate(["a1", "a2", "b1", "c-a"])})
    client = signed_in(reviewer)
    first = client.get(PAGE, {"reference": "A"}).context
    second = client.get(PAGE, {"reference": "A", "before": first["next"]}).context
    assert [[str(claim) for claim, _ in page["rows"]] for page in (first, second)] == [["c-a", "a2"], ["a1"]]


def test_counts_follow_every_kind_of_write(project):
    first, second, *_ = add(project, "a", "b", "c", "d")
    add(project, "e", route="automatic", reason="confident")
    writes = [
        lambda: Claim.objects.bulk_create([Claim(project=project, group=first.group)], ignore_conflicts=True),
        lambda: project.claims.filter(group__name__in="bc").update(reason="audit"),
        lambda: project.claims.filter(pk=second.pk).update(outcome="accepted"),
        lambda: project.claims.update(round=2),
        first.group.delete,
    ]
    for write in writes:
        write()
        assert claim_state.counts(project) == recounted(project)
    assert claim_state.counts(project)[0] == {"open": 2, "automatic": 1, "accepted": 1}
    project.delete()
    assert not ClaimCount.objects.exists()


def test_the_automation_page_shows_the_counts(project, signed_in, reviewer):
    add(project, "a", "b", reason="audit")
    add(project, "c", outcome="accepted")
    page = signed_in(reviewer).get(f"{PAGE}automation/").text
    for name, count in (("Need a person", 2), ("Accepted", 1), ("Escalated", 0)):
        assert f"<span>{name}</span><strong>{count}</strong>" in page
    assert 'random audit.</td><td class="number">2<' in page


@pytest.mark.django_db(transaction=True)
def test_two_writers_neither_wait_for_each_other_nor_lose_a_count(project):
    ours, theirs, _ = add(project, "a", "b", "c")
    with psycopg.connect(
        connection.connection.info.dsn, password=connection.settings_dict["PASSWORD"]
    ) as other:
        other.execute("SET lock_timeout = '5s'")
        with transaction.atomic():
            project.claims.filter(pk=ours.pk).update(outcome="accepted")
            other.execute("UPDATE claims_claim SET outcome = 'accepted' WHERE group_id = %s", [theirs.pk])
    assert claim_state.counts(project)[0] == {"open": 1, "accepted": 2}
    project.claims.update(outcome="escalated")
    assert list(ClaimCount.objects.values_list("outcome", "count")) == [("escalated", 3)]


def test_claims_from_before_the_counts_are_counted_and_found(project):
    add(project, "old-1", "old-2")
    add(project, "old-3", outcome="accepted")
    connection.check_constraints()
    executor = MigrationExecutor(connection)
    migration = executor.loader.get_migration("claims", "0004_counts_and_search")
    before = executor.loader.project_state(("claims", migration.name), at_end=False)
    executor.unapply_migration(before.clone(), migration)
    executor.apply_migration(before, migration)
    assert claim_state.counts(project)[0] == {"open": 2, "accepted": 1}
    assert found(project, reference="D-2") == ["old-2"]
