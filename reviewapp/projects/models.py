import secrets
from enum import StrEnum
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import MD5

from reviewapp.projects import workflow


class Permission(StrEnum):
    SEE = "see"
    SUBMIT = "submit"
    REVIEW = "review"
    MANAGE = "manage"


class Role(models.TextChoices):
    ADMIN = "admin", "Admin"
    QA = "qa", "QA manager"
    MODERATOR = "moderator", "Moderator"
    CLIENT = "client", "Client"


class Project(models.Model):
    slug = models.SlugField(max_length=60, unique=True)
    name = models.CharField(max_length=120)
    kind = models.CharField(max_length=20)
    retrain_every = models.PositiveIntegerField(default=50, validators=[MaxValueValidator(100_000)])
    # The workflow's own settings, as its settings form cleans them.
    options = models.JSONField(default=dict, blank=True)
    # Fixes which groups are held out and the order in which they are audited.
    salt = models.CharField(max_length=64, default=secrets.token_hex)
    # The newest decision that existed when training last started.
    trained_through = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    # What the person it was fetched for may do; set by `access`.
    allowed: frozenset[Permission] = frozenset()

    def __str__(self) -> str:
        return self.name

    @property
    def workflow(self) -> workflow.Workflow:
        return workflow.all_workflows()[self.kind]

    def option(self, name: str) -> Any:
        """One of the workflow's settings, or its default where none is saved."""
        value = self.options.get(name)
        return self.workflow.settings_form.base_fields[name].initial if value in (None, "") else value

    @property
    def folder(self) -> str:
        """Where all of this project's files are in storage."""
        return f"projects/{self.pk}"


class DeletedProject(models.Model):
    """The id of a project whose files are still in storage. Written in the transaction that deletes it."""

    id = models.BigIntegerField(primary_key=True)


class Member(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint("project", "user", name="one_role_a_project")]


class Scope(models.Model):
    """The part of a project that one model serves. The API calls `family` `model`, and `name` `view`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="scopes")
    family = models.CharField(max_length=500, blank=True)
    name = models.CharField(max_length=500)
    active_version = models.ForeignKey("training.ModelVersion", models.SET_NULL, null=True, related_name="+")
    pinned = models.BooleanField(default=False)
    # The ranking that the queue reads.
    generation = models.BigIntegerField(default=0)

    class Meta:
        ordering = ["family", "name"]
        constraints = [models.UniqueConstraint("project", "family", "name", name="one_scope_a_name")]

    def __str__(self) -> str:
        return f"{self.family} / {self.name}" if self.family else self.name


class Group(models.Model):
    """Items that show the same thing, and are therefore held out together."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="groups", db_index=False)
    family = models.CharField(max_length=500, blank=True)
    name = models.CharField(max_length=500)
    held_out = models.BooleanField()
    details = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint("project", "name", "family", name="one_group_a_name")]
        # A random sample of the groups that have details, without sorting them all.
        indexes = [
            models.Index("project", "family", MD5("name"), condition=~Q(details={}), name="group_by_lot")
        ]

    def __str__(self) -> str:
        return self.name


class Split(models.TextChoices):
    TRAINING = "training"
    HELD_OUT = "held_out"
    # Its group is in one split and an identical image in the other, so either use would leak.
    NEITHER = "neither"


class Item(models.Model):
    """A path in a project. Everything but the path describes its newest revision."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="items", db_index=False)
    path = models.CharField(max_length=500)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="items", db_index=False)
    group = models.ForeignKey(Group, models.CASCADE, related_name="items")
    image = models.ForeignKey("images.Image", models.DO_NOTHING, related_name="items")
    revision = models.PositiveIntegerField(default=1)
    # The highest revision that undoing an import took back. A page may still show it, so no image reuses it.
    undone_revision = models.PositiveIntegerField(default=0, db_default=0)
    split = models.CharField(max_length=10, choices=Split, db_column="side")
    # Size and times of the file it was read from, so that a second import need not read it.
    stamp = models.CharField(max_length=100, blank=True)
    # The current decision, and its label.
    decision = models.ForeignKey("review.Decision", models.DO_NOTHING, null=True, related_name="+")
    label = models.CharField(max_length=30, blank=True)
    skipped = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint("project", "path", name="one_item_a_path")]
        indexes = [
            models.Index(fields=["scope", "path"], name="item_by_scope"),
            models.Index(fields=["project", "label", "path"], condition=~Q(label=""), name="item_by_label"),
            models.Index(
                fields=["scope", "label", "path"], condition=~Q(label=""), name="item_by_scope_label"
            ),
        ]

    def __str__(self) -> str:
        return self.path


class Revision(models.Model):
    """One of the images that an item's path has had, numbered from 1."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    image = models.ForeignKey("images.Image", models.DO_NOTHING, related_name="+")
    # The import that brought it. That goes only with the project, so imports are spared the key's check.
    origin = models.ForeignKey(
        "imports.Import", models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("item", "number", name="one_revision_a_number")]
        indexes = [
            models.Index(fields=["origin"], condition=Q(origin__isnull=False), name="revision_by_origin")
        ]


class LabelCount(models.Model):
    """How many of a scope's items carry a label ("" for none), so that no page has to count them."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="label_counts", db_index=False)
    label = models.CharField(max_length=30, blank=True)
    count = models.BigIntegerField()

    class Meta:
        db_table = "projects_tally"
        constraints = [models.UniqueConstraint("scope", "label", name="one_tally_a_label")]
