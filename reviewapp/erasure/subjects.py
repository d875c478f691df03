"""What a workflow says about each kind of thing that it can erase."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from reviewapp.projects.models import Item, Project, Revision
from reviewapp.review.models import Decision


@dataclass(frozen=True)
class Traces:
    """What the core cannot find by following relations."""

    # Names that import reports may quote, beyond those of the items and their groups.
    words: Sequence[str] = ()
    # Ids of images that belong to it without being an item's.
    images: Sequence[int] = ()


@dataclass(frozen=True)
class Wording:
    noun: str
    # What erasing one takes with it.
    takes: str
    # On the Retention page: the row's title, when one ages, and when it waits for a person.
    title: str
    ages: str
    waits: str
    # What is left, if anything that someone might expect to go.
    leaves: str = ""


class Erasable(ABC):
    wording: Wording
    # The lookup that holds the name by which other systems know it.
    name_field: str
    # URL names of its own page, and of the list to show once it is gone.
    page: str
    list_page: str

    @abstractmethod
    def rows(self, project: Project) -> QuerySet[Any]: ...

    @abstractmethod
    def items(self, project: Project, ids: Sequence[int]) -> QuerySet[Item]:
        """The items that go with these rows."""

    @abstractmethod
    def release(self, project: Project, ids: Sequence[int], item_ids: Sequence[int], *, aged: bool) -> Traces:
        """Detach what must outlive these rows and items: whatever still refers to them is deleted."""

    @abstractmethod
    def idle(self, project: Project, since: datetime) -> QuerySet[Any]:
        """The rows that retention may erase, since nothing has happened to them."""

    @abstractmethod
    def undecided(self) -> Q:
        """Which rows wait for a person."""


def untouched(since: datetime, **which: Any) -> Q:
    """Whether none of these items has had a new image or a decision since then. Lookups start at `item`."""
    recent = (rows.filter(created_at__gte=since, **which) for rows in (Revision.objects, Decision.objects))
    # With NOT EXISTS, PostgreSQL would read all recent rows again for each batch.
    return Q(*(IsNull(Subquery(rows.values("pk")[:1]), True) for rows in recent))
